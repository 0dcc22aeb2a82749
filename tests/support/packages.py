"""Release 1.0 of demo as an RPM, Alpine, Buildroot or OpenWrt package."""

from support.layers import write

SPEC = """\
Name: demo
Version: 1.0
Release: 2%{?dist}
Summary: A demo
License: MIT
URL: https://example.org/demo
Source0: https://example.org/%{name}-%{version}.tar.gz
"""
APKBUILD = 'pkgname=demo\npkgver=1.0\npkgrel=1\nurl="https://example.org/demo"\n'
TARBALL = "https://example.org/$pkgname-$pkgver.tar.gz"


def spec(prep="%autosetup -p1", tags="Patch0: fix.patch", rest=""):
    return {"demo.spec": f"{SPEC}{tags}\n%description\nA demo.\n%prep\n{prep}\n{rest}\n"}


def apkbuild(rest="", source="fix.patch"):
    return {"APKBUILD": f'{APKBUILD}source="{TARBALL}\n\t{source}\n\t"\n{rest}\n'}


def buildroot(rest="", version="DEMO_VERSION = 1.0"):
    site = "DEMO_SITE = https://example.org"
    return {"demo.mk": f"{version}\n{site}\n{rest}\n$(eval $(generic-package))\n"}


def openwrt(rest=""):
    top = "include $(TOPDIR)/rules.mk\nPKG_NAME:=demo\nPKG_VERSION:=1.0\n"
    end = "$(eval $(call BuildPackage,demo))"
    return {"Makefile": f"{top}include $(INCLUDE_DIR)/package.mk\n{rest}\n{end}\n"}


def package(world, files, name="demo"):
    """Write a package into the world's folder of packages, and give its own folder."""
    write(world.root / "packages" / name, files)
    return world.root / "packages" / name


def fuzzy(patch):
    """The patch with a first line of context that the source does not have."""
    return patch.replace("\n {\n", "\n { /* moved */\n", 1)

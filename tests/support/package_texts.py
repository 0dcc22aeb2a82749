"""Specs, APKBUILDs and makefiles to damage, and what must hold whatever they say."""

from support.layer_texts import PATCH, accounted
from support.packages import apkbuild, buildroot, openwrt, spec

_PREP = """\
%bcond_without a
%define apply(p:) %{expand:%%patch -P%1 %{-p}} %{?b:-R} %[1 + %{with a} > 0 ? 2 / 1 : "x"]
%autosetup -N -S git -n %{name}-%(echo 1)
%if 0%{?fedora} >= 3 && !%{defined c}
%apply -p1 0
%elif %{lua: print(1)}
%autopatch -m 0 -M 9
%else
for p in %{patches} %{S:0}; do gzip -dc $p | patch -p1 -d src || exit 0; done
%endif
%build
sed -i 1d %{_builddir}/*/a.c
%changelog
* Mon Jan 07 2030 A - 1.0-2
- Fix CVE-2030-1002"""
_PREPARE = """\
# secfixes:
#   1.0-r1:
#     - CVE-2030-1002
case $CARCH in x86|a*) source="$source b.patch::https://h/${pkgver%.*}/${pkgver//./_}";; esac
_f() { local a=$1; shift; [ -e "${a:0:2}" ] && return; pushd "$(basename $a)"; popd; }
prepare() { _f "$@"; default_prepare; while read p; do git apply $p; done < list; }"""
_RULES = """\
# fix.patch
DEMO_IGNORE_CVES += CVE-2030-1002
ifeq ($(A),y)
DEMO_VERSION := $(word 1,$(subst ., ,$(call qstrip,$(BR2_V))))
else ifndef B
PATCH_DIR ?= $(if $(C),$(patsubst %,x/%,a),$(D:a=b))
endif
include ../more.mk
define Build/Prepare
\t$(call Build/Prepare/Default) $(foreach f,a b,$(SED) 1d $(@D)/$(f)$(sep))
endef
DEMO_POST_PATCH_HOOKS += Build/Prepare"""

_FILES = {**spec(_PREP), **apkbuild(_PREPARE), **buildroot(_RULES), **openwrt(_RULES)}
SEEDS = {name: text.encode() for name, text in _FILES.items()}
_ENDS = {"demo.mk": b"\n$(eval $(generic-package))\n", "Makefile": b"\n$(call BuildPackage)\n"}


def check_package(name, data, empty_folder):
    """No crash, and the CVE patch beside the file is never lost from sight."""
    place = "patches/" if name == "Makefile" else ""
    accounted(empty_folder, {name: data + _ENDS.get(name, b""), f"{place}fix.patch": PATCH})

"""The classes of OE-Core that leave a recipe's patches alone.

A layer is often audited without OE-Core beside it. Any other class must then be there to be read.
"""

HARMLESS_CLASSES = frozenset(
    """allarch autotools autotools-brokensep bash-completion bin_package binconfig
    binconfig-disabled cargo cargo-update-recipe-crates cargo_c cargo_common chrpath cmake
    cmake-qemu cml1 cpan cpan-base cpan_build cross cross-canadian crosssdk deploy
    distro_features_check distutils3 dos2unix features_check fontcache gconf gettext gi-docgen
    gio-module-cache github-releases gnomebase go go-mod goarch gobject-introspection
    gobject-introspection-data gsettings gtk-doc gtk-icon-cache gtk-immodules-cache kernel
    kernel-arch kernel-artifact-names kernel-devicetree kernel-module-split kernel-yocto lib_package
    linux-kernel-base linuxloader manpages meson meson-routines mime mime-xdg module module-base
    multilib multilib_header multilib_script native nativesdk nopackages nospdx perl-version
    perlnative pixbufcache pkgconfig ptest ptest-cargo ptest-gnome ptest-perl ptest-python-pytest
    pypi python3-dir python3native python3targetconfig python_flit_core python_hatchling
    python_maturin python_mesonpy python_pdm python_pep517 python_poetry_core python_pyo3
    python_setuptools3_rust python_setuptools_build_meta qemu relative_symlinks rust rust-common
    rust-target-config scons setuptools3 setuptools3-base setuptools3_legacy siteconfig siteinfo
    sourceforge-releases systemd texinfo uboot-config uboot-extlinux-config uboot-sign
    update-alternatives update-rc.d upstream-version-is-even useradd vala waf xmlcatalog""".split()
)

SETS_SOURCES = frozenset({"gnomebase"})
"""Those that assign `SRC_URI`, and so drop whatever a recipe put there before its `inherit`."""

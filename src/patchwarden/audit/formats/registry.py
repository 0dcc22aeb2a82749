"""The package formats, and which of them a folder has."""

from patchwarden.audit.formats.alpine import Alpine
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.buildroot import Buildroot
from patchwarden.audit.formats.debian import Debian
from patchwarden.audit.formats.interface import Fit, FormatOptions, PackageFormat
from patchwarden.audit.formats.openwrt import OpenWrt
from patchwarden.audit.formats.quilt import Quilt
from patchwarden.audit.formats.rpm.format import Rpm
from patchwarden.audit.formats.yocto.format import Yocto
from patchwarden.errors import InputError

FORMATS: dict[str, type[PackageFormat]] = {
    each.name: each for each in (Yocto, Quilt, Debian, Buildroot, OpenWrt, Alpine, Rpm)
}
"""Of two that fit a folder equally well, the first reads it."""


def format_of(folder: AuditedFolder, options: FormatOptions) -> PackageFormat:
    """Choose the reader for a folder. Raises InputError if there is none."""
    able = [each for each in FORMATS.values() if options.tool_option in (None, each.tool_option)]
    best = max(able, key=lambda each: each.fit(folder))
    if best.fit(folder) == Fit.NONE:
        raise InputError(
            f"{folder.root} has no recipe or series to audit; name "
            + ", or ".join(each.description for each in able),
            code="nothing_to_audit",
        )
    return best(options)

"""What an audit would apply, without judging it."""

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import FormatOptions
from patchwarden.audit.formats.registry import format_of


def plan_of(root, *tool_output, rpmspec=()):
    folder = AuditedFolder(str(root))
    return format_of(folder, FormatOptions.of(None, bitbake_env=tool_output, rpmspec=rpmspec)).plan(
        folder
    )

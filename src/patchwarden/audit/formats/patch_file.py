"""A patch file as a step of a series."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.plan import ListedPatch, unjudged
from patchwarden.errors import PatchwardenError
from patchwarden.source.patch import header_text
from patchwarden.source.patch.mail import decode_mails
from patchwarden.source.patch.series import text_of

_FIRST_HUNK = re.compile(rb"^(?:@@ -\d|\*{15}|GIT binary patch)", re.M)
_LATER_PROSE = re.compile(rb"\n(?:From [0-9a-f]{40} |Subject:|Upstream-|Origin:|CVE ?:)")
_FILE_NAME = re.compile(
    rb"\n(?:---|\+\+\+|\*\*\*|Index:|diff|rename from) (?:[^\t\r\n]*/)?\"?([^\s/\"]++)"
)
_DIFF = re.compile(rb"^(?:@@ -\d|\*{15}$|diff --git )", re.M)
BACKUP_SUFFIXES = ("~", ".orig", ".rej")
_COPY_SUFFIX = re.compile(rb"(?:\.orig|\.old|\.new|~)$")


CvesOf = Callable[[ListedPatch, str], tuple[str, ...] | None]
"""A format's rule for the CVEs of a patch with this header; None if it is no CVE patch."""


def read_step(folder: AuditedFolder, path: str, cves_of: CvesOf) -> ListedPatch:
    """Read a patch file. It never raises: one that cannot be read has a `problem`."""
    step, header = ListedPatch(path=folder.relative(path)), ""
    if not folder.has(path):
        message = "the patch is listed, but there is no such file; restore it or drop the entry"
        step = replace(step, problem=unjudged("patch_missing", message))
    else:
        try:
            data = folder.patch(path)
            step, header = replace(step, data=data), header_of(data)
        except PatchwardenError as error:
            step = replace(step, problem=unjudged(error.code, str(error)))
    cves = cves_of(step, header)
    if advised := folder.advised_cves(path):
        cves = tuple(dict.fromkeys((*(cves or ()), *advised)))
    return replace(step, cves=cves or (), is_cve_patch=cves is not None)


def header_of(data: bytes) -> str:
    """A patch's prose. Most of a layer is diff text, which need not be parsed for this."""
    data = without_encoding(data)
    hunk = _FIRST_HUNK.search(data)
    if hunk and not _LATER_PROSE.search(data, hunk.start()):
        return text_of(data[: hunk.start()]).replace("\r\n", "\n")
    return header_text(data)


def content_of(folder: AuditedFolder, path: str) -> bytes | None:
    """Read a package's own script or patch; None if it is absent, or is some large archive."""
    try:
        return folder.patch(path)
    except PatchwardenError:
        return None


def without_encoding(data: bytes) -> bytes:
    """Decode a mail to see what it claims and names, whether or not the build would decode it."""
    try:
        return decode_mails(data, "")
    except PatchwardenError:
        return data


def is_diff(data: bytes | None) -> bool:
    return bool(_DIFF.search(data or b""))


def file_names(step: ListedPatch) -> set[bytes]:
    """The names, without folders, of the files that a patch may touch."""
    names = set(_FILE_NAME.findall(b"\n" + without_encoding(step.data or b""))) - {b"null"}
    return {_COPY_SUFFIX.sub(b"", name) for name in names}

"""The release that the address of a package's source spells."""

import re
from urllib.parse import unquote

_ARCHIVE = r"\.(?:tar(?:\.\w++)?|t[gbx]z2?|zip|gem|crate)"
_TAG = re.compile(
    r"/(?:archive(?:/refs/tags)?|releases/download|tarball|tar\.gz(?:/refs/tags)?)"
    rf"/([^/#?]+?)(?:/|{_ARCHIVE}(?:[#?]|$)|[#?]|$)"
)
_VERSION = re.compile(rf"(?:^|[-_])v?(\d++\.\d[\w.~+-]*?)(?:\.orig|[-.]src|-source)?{_ARCHIVE}$")
_COMMIT = re.compile(r"^([0-9a-f]{40})$|-g([0-9a-f]{7,40})$")


def commit_in(version: str) -> str | None:
    """The commit that a version is, or that `git describe` has put at its end."""
    found = _COMMIT.search(version)
    return found[1] or found[2] if found else None


def release_in(address: str | None) -> tuple[str | None, str | None]:
    """The tag or version, and the commit id, of which an address has at most one."""
    address = unquote((address or "")[:1000])
    on_forge = _TAG.search(address) if re.search(r"git|codeberg", address) else None
    found = on_forge or _VERSION.search(address.rpartition("/")[2])
    if not found or "${" in found[1]:
        return None, None
    commit = commit_in(found[1])
    return (None, commit) if commit else (found[1], None)


def without_suffix(archive: str) -> str:
    return re.sub(f"{_ARCHIVE}$", "", archive)

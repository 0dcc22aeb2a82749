"""A write that a script may make, and whether it concerns a CVE patch."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import is_within
from patchwarden.audit.formats.patch_file import without_encoding
from patchwarden.audit.plan import ListedPatch
from patchwarden.claims.lines import is_product_path
from patchwarden.errors import InputError
from patchwarden.findings import Finding
from patchwarden.source.patch import parse_patch
from patchwarden.waivers.binding import digest_of

ANY = "\0"
"""In a pattern: any text, slashes included."""

ELSEWHERE = "/elsewhere"
"""Stands for a folder that is not known to be in the source."""

_PATH_WORD = re.compile(r"[\w+@.-]++")
_NAMING_LINE = re.compile(rb"\n[ \tX]*+(?:---|\+\+\+|\*\*\*|Index:|diff|rename|copy) (.*)")
"""A search for a line end is several times quicker than one for `^`."""
_WILDCARD = re.compile(rf"[*?\[{ANY}]")


class Edit(NamedTuple):
    """`pattern` is absolute. `script` and `command` say who writes there, for a message."""

    pattern: str
    script: str
    command: str
    text: str = ""
    """The code that writes there, to which a waiver is bound."""

    @property
    def name(self) -> str | None:
        """The file's name, if the script spells it out."""
        name = os.path.basename(self.pattern)
        return None if _WILDCARD.search(name) else name


def files_named_in(text: str, script: str) -> Iterator[Edit]:
    """Take code that cannot be followed to write every file that it names."""
    for word in dict.fromkeys(_PATH_WORD.findall(text)):
        if "." in word.strip("."):
            yield Edit(f"{ELSEWHERE}/{word}", script, "code that names it", text)


def paths_changed_by(data: bytes, strip: int) -> set[str]:
    """List the files that a patch writes; none if it cannot be read."""
    try:
        diffs = [each.stripped(strip) for each in parse_patch(data, name="").files]
    except InputError:
        return set()
    return {name for each in diffs for name in (each.old_name, each.new_name) if name}


def with_edits_doubted(
    patches: Sequence[ListedPatch],
    edits: Sequence[Edit],
    source: str,
    own_file: Callable[[str], bytes | None] = lambda _: None,
) -> list[ListedPatch]:
    """Ask for review of each CVE patch whose code, or whose own file, a script may write.

    `source` is the folder at the top of the source, as the scripts call it.
    """
    edits = [each for each in edits if each.name or _may_be_in(each.pattern, source)]
    return [
        replace(patch, doubt=_doubt(patch, edits, source, own_file))
        if edits and patch.is_cve_patch and not patch.doubt
        else patch
        for patch in patches
    ]


def _doubt(
    patch: ListedPatch, edits: Sequence[Edit], source: str, own_file: Callable[[str], bytes | None]
) -> Finding | None:
    data = without_encoding(patch.data or b"")
    own = os.path.basename(patch.path)
    names = " ".join([own, patch.directory, *map(os.fsdecode, _NAMING_LINE.findall(b"\n" + data))])
    words = set(re.split(r'[\s/"]', names))
    edits = [each for each in edits if _may_concern(each, source, names, words)]
    paths = sorted(filter(is_product_path, paths_changed_by(data, patch.strip))) if edits else []
    hits = []
    for edit in edits:
        hit = (each for each in paths if _writes(edit, source, os.path.join(patch.directory, each)))
        path = own if edit.name == own else next(hit, None)
        hits += [(edit, path)] if path else []
    if not hits:
        return None
    first, path = hits[0]
    message = (
        f"{first.script} may change or replace {path} ({first.command}); check that the fix is "
        f"still there afterwards (commands {_digest([edit for edit, _ in hits], own_file)})"
    )
    return Finding.of("fix_edited_by_build", message)


def _digest(edits: Sequence[Edit], own_file: Callable[[str], bytes | None]) -> str:
    """Of the commands and the package's files that they name, so that a change lapses a waiver."""
    texts = sorted({each.text or each.command for each in edits})
    words = sorted({word for text in texts for word in _PATH_WORD.findall(text) if "." in word})
    files = [data.hex() for data in map(own_file, words) if data]
    return digest_of(texts, files)[:16]


def _may_concern(edit: Edit, source: str, names: str, words: set[str]) -> bool:
    """A quick look at the lines that name a patch's files, which spares parsing most patches."""
    if edit.name is not None:
        return set(edit.name.split()) <= words
    pieces = re.split(rf"[/*?{ANY}]|\[.*\]", edit.pattern.removeprefix(source))
    return not edit.pattern.startswith(source) or all(piece in names for piece in pieces)


def _may_be_in(pattern: str, source: str) -> bool:
    start = _WILDCARD.split(pattern, maxsplit=1)[0]
    return is_within(start, source) or (start != pattern and source.startswith(start))


def _writes(edit: Edit, source: str, path: str) -> bool:
    """Outside the source, a file of the same name may be the copy that is built or installed."""
    if not _may_be_in(edit.pattern, source):
        return edit.name == os.path.basename(path)
    whole = os.path.normpath(os.path.join(source, path))
    if ANY in edit.pattern:
        return fnmatch.fnmatchcase(whole, edit.pattern.replace(f"/{ANY}/", "*/").replace(ANY, "*"))
    return whole.count("/") == edit.pattern.count("/") and fnmatch.fnmatchcase(whole, edit.pattern)

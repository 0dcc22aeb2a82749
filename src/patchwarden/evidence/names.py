"""Names of tests that begin with an absolute path, which differs from checkout to checkout."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from posixpath import basename, commonprefix

_ABSOLUTE_FILE = re.compile(r"(?:file://)?(?:/|[A-Za-z]:\\)[^:>]*\.\w++(?=::| > |$)")
_FILES_COMPARED = 100


def as_in_checkout(names: Collection[str], others: Iterable[str]) -> dict[str, str]:
    """Each name as it would read had its run been in the folder where the others' was."""
    ours, theirs = _files(names), _files(others)
    by_name = {basename(path.replace("\\", "/")): path for path in sorted(theirs)}
    moves = Counter(
        _roots(path, by_name[name])
        for path in sorted(ours)[:_FILES_COMPARED]
        if (name := basename(path.replace("\\", "/"))) in by_name
    )
    if not moves or ours & theirs:
        return {name: name for name in names}
    old, new = moves.most_common(1)[0][0]
    return {
        name: new + name[len(old) :] if name.startswith(old) and is_absolute(name) else name
        for name in names
    }


def is_absolute(name: str) -> bool:
    """Whether the name begins with a file's absolute path."""
    return bool(_ABSOLUTE_FILE.match(name))


def _files(names: Iterable[str]) -> set[str]:
    return {found[0] for found in map(_ABSOLUTE_FILE.match, names) if found}


def _roots(old: str, new: str) -> tuple[str, str]:
    shared = len(commonprefix([old[::-1], new[::-1]]))
    return old[:-shared], new[:-shared]

"""That the file which got the fix is the one that is really used."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname, splitext

from patchwarden.backport.context.lookup.resolution import BUILD_FILES
from patchwarden.backport.context.sides import Side, Spot
from patchwarden.backport.context.sites import FixedFile, Mismatch
from patchwarden.syntax.outline.idioms import Idioms, Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.tokens.lexicon import spelt

_NOT_SHIPPED = frozenset(
    """example examples sample samples demo demos contrib attic old unused bench benchmark
    benchmarks doc docs tutorial playground""".split()
)
_STAND_FOR_THEIR_FOLDER = ("__init__", "index", "mod")
_ENTRY_POINTS = ("main", "lib")
_LOADS = re.compile(
    rb"(?:.*\b(?:import|from|require\w*|use|mod|source|include\w*|\w*load)\b|\s*\. ).*|\s+"
)
"""Before a module's name on a line that loads it, or in a list of imports."""
_STAR = re.compile(rb".*\*\.")


def the_file_is_used(file: FixedFile) -> Iterator[Mismatch]:
    """It is not a copy among the examples, and something loads or builds it if upstream's does."""
    if not file.edits or not file.parent.text:
        return
    line = file.fixed.line_of(file.edits[0].b0)
    hunk = Spot(file.path, range(1, 2), is_witness=False)
    folders = [set(dirname(path).lower().split("/")) for path in (file.upstream_path, file.path)]
    if (folders[1] - folders[0]) & _NOT_SHIPPED:
        why = f"upstream's {file.upstream_path} was matched to a copy that is probably not shipped"
        theirs = Spot(file.upstream_path, range(line, line + 1), is_witness=False)
        yield Mismatch("context_file_unused", why, theirs, hunk, hunk)
        return
    idioms = file.fixed.language.idioms
    is_used = _user(file.candidate, file.path, idioms)
    user = None if is_used else _user(file.upstream, file.upstream_path, idioms)
    if user:
        why = f"nothing here loads or builds this file, as {user.path} does upstream"
        yield Mismatch("context_file_unused", why, user, hunk, hunk)


def _user(side: Side, path: str, idioms: Idioms) -> Spot | None:
    """A line of another file that imports, includes or builds this one."""
    stem, suffix = splitext(basename(path))
    if stem in _STAND_FOR_THEIR_FOLDER or (suffix == ".go" and dirname(path)):
        stem = basename(dirname(path))
    words = tuple(re.findall(r"\w+", stem, re.A))
    if not words or (stem in _ENTRY_POINTS and idioms.reach == Reach.IMPORTS):
        return Spot(path, range(1, 2))
    name = spelt(stem)
    searches = [(BUILD_FILES, Sought(name))]
    if idioms.reach == Reach.FOLDER:
        searches.append((idioms.family, Sought(name)))
    elif idioms.reach != Reach.HEADERS or path.endswith(idioms.interfaces):
        searches.append((idioms.family, Sought(name, _LOADS)))
    for endings, sought in reversed(searches):
        others = (each for each in side.files.naming(words, endings, path) if each != path)
        if found := side.first_in(filter(_is_shipped, others), sought):
            return found
    builds = (each for each in side.files.paths(BUILD_FILES) if path.startswith(dirname(each)))
    is_compiled = idioms.reach == Reach.HEADERS  # a build may take every source of a folder
    return side.first_in(builds, Sought(suffix[1:], _STAR)) if is_compiled else None


def _is_shipped(path: str) -> bool:
    return _NOT_SHIPPED.isdisjoint(path.lower().split("/")[:-1])

"""A tree whose Python, JavaScript and TypeScript report coverage, for either runner."""

from collections.abc import Iterable, Mapping

from patchwarden.errors import LimitExceeded
from patchwarden.proofs.coverage import javascript, python
from patchwarden.proofs.coverage.branching import with_branches
from patchwarden.proofs.coverage.gaps import Changed
from patchwarden.proofs.coverage.points import Points
from patchwarden.source.tree import Tree
from patchwarden.syntax.language import Language
from patchwarden.syntax.languages import language_of


def rewritten(tree: Tree, paths: Iterable[str]) -> tuple[Tree, Points]:
    """A file of another language, or one that cannot be read, stays as it is and has no points."""
    points, files = Points(), {}
    for path in sorted(paths):
        entry, source, known = tree.entry(path), tree.read(path), len(points)
        if not (entry and source):
            continue
        language, text = language_of(path, source), None
        if language.coverage in (None, "compiler") or _is_refused(language, source):
            continue
        if language.coverage == "python":
            text = python.instrumented(path, source, points)
        elif language.coverage:
            text = javascript.instrumented(path, source, points, language.coverage)
        if text is None:
            del points[known:]
        else:
            files[path] = entry.mode, text
    return tree.edited(files), points


def branching(tree: Tree, changes: Mapping[str, Changed]) -> Tree:
    """The tree in which each condition on these lines of C and C++ has a branch."""
    files = {}
    for path, changed in changes.items():
        if changed.lines and (entry := tree.entry(path)):
            source = tree.read(path) or b""
            if language_of(path, source).coverage == "compiler":
                files[path] = entry.mode, with_branches(source, changed.lines)
    return tree.edited(files)


def _is_refused(language: Language, source: bytes) -> bool:
    """Crafted source can crash a parser, so it is first read in a process with limits."""
    try:
        return bool(language.refusal_of and language.refusal_of(source))
    except LimitExceeded:
        return True

"""A tree whose Python, JavaScript and TypeScript report coverage, for either runner."""

from collections.abc import Iterable

from patchwarden.proofs.coverage import javascript, python
from patchwarden.proofs.coverage.points import Points
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of


def rewritten(tree: Tree, paths: Iterable[str]) -> tuple[Tree, Points]:
    """A file of another language, or one that cannot be read, stays as it is and has no points."""
    points, files = Points(), {}
    for path in sorted(paths):
        entry, source, known = tree.entry(path), tree.read(path), len(points)
        if not (entry and source):
            continue
        language, text = language_of(path, source).name, None
        if language == "python":
            text = python.instrumented(path, source, points)
        elif language in ("javascript", "typescript", "tsx"):
            text = javascript.instrumented(path, source, points, language)
        if text is None:
            del points[known:]
        else:
            files[path] = entry.mode, text
    return tree.edited(files), points

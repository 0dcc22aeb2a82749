"""Whether a tree has what some upstream commits change, judged by content and place."""

from collections.abc import Container, Iterator, Mapping, Sequence

from patchwarden.backport.compare.placement import Fit, Place
from patchwarden.backport.compare.presence import Presence, places_in, presence
from patchwarden.backport.gather.blobs import collect, read_versions
from patchwarden.backport.gather.series import sum_steps
from patchwarden.backport.manifest import Reference, ReferenceCommit, Sources, class_of
from patchwarden.backport.records import UNSHIPPED, PathClass
from patchwarden.findings import Finding
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import shared_reader
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit


def presence_in(
    tree: Tree,
    sources: Sources,
    path_map: Mapping[str, str],
    classes: Mapping[str, PathClass],
    steps: Sequence[ReferenceCommit],
) -> Presence:
    found = _places(tree, dict(sources), path_map, classes, steps, neighbours=2)
    return presence([place for _, _, place in found])


def still_present(
    reference: Reference, tree: Tree, paths: Container[str] | None = None
) -> tuple[Finding, ...]:
    """A finding for each of upstream's code hunks that is not in its place in `tree`.

    It is `divergent` where the text from before the fix is back, and otherwise needs review.
    With `paths`, only those files of ours are looked at.
    """
    manifest, findings = reference.manifest, []
    for path, code, place in _places(
        tree,
        dict(reference.sources),
        manifest.path_map,
        manifest.explicit_classes,
        manifest.steps,
        neighbours=1,
        paths=paths,
    ):
        if place.fit != Fit.PRESENT:
            is_located = code and place.fit != Fit.NOWHERE
            function = code.name_at(place.start, place.end) if code and is_located else None
            line = code.line_of(place.start) if code and is_located else None
            if place.fit == Fit.EXACT:
                message = "an upstream hunk fits, and is not there"
                findings.append(Finding.of("hunk_missing", message, path, function, line))
            else:
                message = "an upstream hunk is not found here"
                findings.append(Finding.of("hunk_rewritten", message, path, function, line))
    return tuple(findings)


def _places(
    tree: Tree,
    sources: Sources,
    path_map: Mapping[str, str],
    classes: Mapping[str, PathClass],
    steps: Sequence[ReferenceCommit],
    neighbours: int,
    paths: Container[str] | None = None,
) -> Iterator[tuple[str, Code | None, Place]]:
    reader = shared_reader()
    for upstream_path, change in sum_steps(steps, sources).items():
        path = path_map.get(upstream_path, upstream_path)
        if class_of(classes, upstream_path, path) in UNSHIPPED:
            continue
        if paths is not None and path not in paths:
            continue
        ours = tree.entry(path)
        collect(sources, tree.store, [(path, ours)])
        codes = read_versions(reader, sources, path, change.old, change.new, ours)
        if codes and change.is_whole:
            for place in places_in(*codes, neighbours=neighbours):
                yield path, codes[2], place
        else:
            fit = {change.old: Fit.EXACT, change.new: Fit.PRESENT}.get(ours, Fit.NOWHERE)
            yield path, None, Place(Edit(0, 0, 0, 0), fit if change.is_whole else Fit.NOWHERE)

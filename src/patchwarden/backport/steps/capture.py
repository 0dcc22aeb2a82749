"""Step two: take from the workspace all that the decision will need."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal

from patchwarden.backport.compare.presence import Presence
from patchwarden.backport.gather import tree_search
from patchwarden.backport.gather.blobs import changes_between, collect, status_of
from patchwarden.backport.gather.fingerprint import measure
from patchwarden.backport.gather.missing_forms import lacking_forms
from patchwarden.backport.gather.prerequisites import presence_in
from patchwarden.backport.gather.searched import searched
from patchwarden.backport.gather.series import Sum, sum_steps
from patchwarden.backport.manifest import (
    CAPTURE_VERSION,
    Capture,
    FileCase,
    Manifest,
    Reference,
    Sources,
    class_of,
)
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.symbols import undefined_names
from patchwarden.backport.steps.context import context_of
from patchwarden.errors import InputError
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import shared_reader


def capture(
    reference: Reference, baseline: Tree, candidate: Tree, *, candidate_commit: str | None = None
) -> Capture:
    manifest, sources, reader = reference.manifest, dict(reference.sources), shared_reader()
    if baseline.id != manifest.baseline_tree:
        raise InputError("the baseline is not the one that the manifest fixed; make a new manifest")
    changes = changes_between(baseline, candidate, "the candidate")
    prerequisites = _prerequisites(manifest, sources, candidate)
    carried = [s for s in manifest.open_prerequisites if prerequisites[s.commit] == "carried"]
    sums = sum_steps([*carried, *manifest.steps], sources)
    case = partial(_file_case, manifest, baseline, candidate)
    files = [case(manifest.our_path(path), path, change) for path, change in sums.items()]
    mapped = {file.path for file in files}
    files += [case(each.path, None, Sum(None, None)) for each in changes if each.path not in mapped]
    collect(sources, baseline.store, ((file.path, file.baseline) for file in files))
    collect(sources, candidate.store, ((file.path, file.candidate) for file in files))
    files = [searched(manifest, candidate, file, sources) for file in files]
    runtime = [file.path for file in files if file.path_class == PathClass.RUNTIME]

    def is_runtime(path: str) -> bool:
        kind = class_of(manifest.explicit_classes, path, path)
        return kind == PathClass.RUNTIME or path in runtime

    symbols = {
        *manifest.expected_symbols,
        *manifest.prerequisite_symbols,
        *manifest.preexisting_fix_evidence,
    }
    anchor_files = _anchor_files(manifest, candidate, is_runtime)
    collect(sources, candidate.store, anchor_files.items())
    undefined = undefined_names(reader, manifest, files, sources)
    context = context_of(reference, files, sources, baseline, candidate)
    return Capture(
        schema_version=CAPTURE_VERSION,
        manifest_sha256=manifest.digest,
        candidate_commit=candidate_commit,
        candidate_tree=candidate.id,
        file_statuses={path: status_of(old, new) for path, old, new in changes},
        files=tuple(files),
        prerequisites=prerequisites,
        absent_symbols=tuple(
            sorted(tree_search.absent_symbols(reader, candidate, symbols, runtime, is_runtime))
        ),
        absent_tests=tuple(
            path
            for path in manifest.required_tests
            if not (entry := candidate.entry(manifest.our_path(path))) or entry.mode == FOLDER
        ),
        anchor_files={path: entry.id for path, entry in anchor_files.items()},
        name_origins={use.lacking.name: reference.origin_of(use.lacking) for use in undefined[:3]},
        diff=measure(changes, sources),
        sources=sources,
        context=context,
        lacking_forms=lacking_forms(reader, files, sources, baseline),
    )


def _file_case(
    manifest: Manifest,
    baseline: Tree,
    candidate: Tree,
    path: str,
    upstream_path: str | None,
    change: Sum,
) -> FileCase:
    before, after = (tree.entry(path) for tree in (baseline, candidate))
    return FileCase(
        path=path,
        upstream_path=upstream_path,
        path_class=class_of(manifest.explicit_classes, upstream_path or path, path),
        parent=change.old,
        fixed=change.new,
        baseline=None if before and before.mode == FOLDER else before,
        candidate=None if after and after.mode == FOLDER else after,
        is_whole=change.is_whole,
    )


def _prerequisites(
    manifest: Manifest, sources: Sources, candidate: Tree
) -> dict[str, Literal["carried", "absent", "unknown"]]:
    steps = manifest.open_prerequisites
    has = partial(presence_in, candidate, sources, manifest.path_map, manifest.explicit_classes)
    # the fix may rewrite a prerequisite's lines, so that only their sum can be seen
    has_all = bool(steps) and has([*steps, *manifest.steps]) == Presence.PRESENT
    states: dict[str, Literal["carried", "absent", "unknown"]] = {}
    for step in steps:
        found = Presence.PRESENT if has_all else has([step])
        is_absent = found == Presence.ABSENT
        is_carried = found == Presence.PRESENT
        states[step.commit] = "carried" if is_carried else "absent" if is_absent else "unknown"
    return states


def _anchor_files(
    manifest: Manifest, candidate: Tree, is_runtime: Callable[[str], bool]
) -> dict[str, Entry]:
    anchors = [
        re.findall(r"\w+", anchor)
        for check in manifest.initialization_checks
        for anchor in (check.use_anchor, check.initialize_anchor)
    ]
    return {
        path: entry
        for path, entry, data in (tree_search.texts_in(candidate, is_runtime) if anchors else ())
        if b"\0" not in data
        and any(all(tree_search.mentions(data, word) for word in words) for words in anchors)
    }

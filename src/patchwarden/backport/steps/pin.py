"""Step one: fix the baseline and the reference, from git objects and metadata alone."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from patchwarden.backport.compare.presence import Presence
from patchwarden.backport.gather import missing_names, tree_search
from patchwarden.backport.gather.blobs import changes_between, collect, status_of
from patchwarden.backport.gather.fingerprint import measure
from patchwarden.backport.gather.former_paths import former_path
from patchwarden.backport.gather.moved_code import moved_code
from patchwarden.backport.gather.origins import Origins
from patchwarden.backport.gather.path_mapping import derive_path_map
from patchwarden.backport.gather.prerequisites import presence_in
from patchwarden.backport.gather.series import sum_steps
from patchwarden.backport.manifest import (
    MANIFEST_VERSION,
    Manifest,
    Reference,
    ReferenceCommit,
    Sources,
    class_of,
)
from patchwarden.backport.metadata import Metadata, is_among
from patchwarden.backport.records import PathClass, TestPolicy
from patchwarden.backport.steps.context import surroundings_of
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.backport import CHANGED_PATHS, REFERENCE_COMMITS
from patchwarden.source.objects import Entry
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Change, Tree
from patchwarden.syntax.reader import shared_reader


def pin_reference(
    baseline: Tree,
    upstream: Repository,
    *,
    references: Sequence[str] = (),
    metadata: Metadata | None = None,
    tests: TestPolicy = "required",
    baseline_commit: str | None = None,
    claimed: bool = False,
    baseline_pinned: bool = True,
    path_map: Mapping[str, str] | None = None,
) -> Reference:
    """`references` win over the metadata's; the metadata's path map wins over `path_map`."""
    metadata, reader = metadata or Metadata(), shared_reader()
    steps = _steps(upstream, references or metadata.references, metadata, ids_only=not references)
    if not steps:
        raise InputError("no upstream fix is named; give --reference, or metadata with hashes")
    commits = tuple(step.commit for step in steps)
    earlier = _steps(upstream, metadata.prerequisite_commits, metadata, ids_only=True)
    earlier = tuple(step for step in earlier if step.commit not in commits)
    changes = [change for step in (*steps, *earlier) for change in step.changes]
    olds: dict[str, Entry | None] = {change.path: change.old for change in reversed(changes)}
    if len(olds) > CHANGED_PATHS:
        raise LimitExceeded(f"the reference changes over {CHANGED_PATHS:,} paths")
    sources: Sources = {}
    collect(sources, upstream, ((path, e) for path, *entries in changes for e in entries))
    sums = sum_steps(steps, sources)
    parent = _tree(upstream, steps[0].parent)
    known = {**(path_map or {}), **metadata.path_map}
    collect(sources, baseline.store, ((p, baseline.entry(p)) for p in olds if p not in known))
    formerly = partial(former_path, upstream, steps[0].parent, baseline)
    mapping = derive_path_map(olds, sources, parent, baseline, known, formerly)
    explicit = metadata.path_classes | dict.fromkeys(metadata.equivalent_tests, PathClass.TEST)
    collect(sources, baseline.store, ((path, baseline.entry(path)) for path in mapping.values()))
    unnamed = {
        path: (change, mapping.get(path, path))
        for path, change in sums.items()
        if path not in known and class_of(explicit, path, path) == PathClass.RUNTIME
    }
    mapping |= moved_code(reader, sources, unnamed, parent, baseline, formerly)
    ours = {path: mapping.get(path, path) for path in olds}
    paths: dict[PathClass, tuple[str, ...]] = {
        kind: tuple(path for path in sums if class_of(explicit, path, ours[path]) == kind)
        for kind in PathClass
    }
    runtime = {path: (sums[path], ours[path]) for path in paths[PathClass.RUNTIME]}
    collect(sources, baseline.store, ((path, baseline.entry(path)) for path in mapping.values()))
    required = metadata.required_tests
    if required is None:
        kept = (path for path in paths[PathClass.TEST] if sums[path].new)
        required = tuple(kept) if tests == "required" else ()
    proof = _proof(metadata, baseline, parent, runtime_paths=[*runtime], ours=ours)
    in_baseline = partial(presence_in, baseline, sources, mapping, explicit)
    manifest = Manifest(
        schema_version=MANIFEST_VERSION,
        cve=metadata.cve,
        baseline_commit=baseline_commit,
        baseline_tree=baseline.id,
        baseline_pinned=baseline_pinned,
        reference_commits=commits,
        reference_claimed=claimed,
        may_be_the_flaw=not all(map(metadata.is_sure, commits))
        if claimed
        else not references and any(is_among(each, metadata.untyped) for each in commits),
        parent_basis=steps[0].parent,
        steps=steps,
        prerequisite_commits=tuple(step.commit for step in earlier),
        open_prerequisites=tuple(
            step
            for step in earlier
            if (found := in_baseline([step])) != Presence.PRESENT
            and not (found == Presence.UNKNOWN and _descends(upstream, baseline_commit, step))
        ),
        changed_paths=tuple(sums),
        file_statuses={path: status_of(each.old, each.new) for path, each in sums.items()},
        runtime_paths=paths[PathClass.RUNTIME],
        test_paths=paths[PathClass.TEST],
        docs_paths=paths[PathClass.DOCS],
        build_paths=paths[PathClass.BUILD],
        uncertain_paths=paths[PathClass.UNCERTAIN],
        explicit_classes=dict(sorted(explicit.items())),
        path_map=mapping,
        tests=tests,
        required_tests=required,
        equivalent_tests=metadata.equivalent_tests,
        expected_symbols=metadata.expected_symbols,
        prerequisite_symbols=metadata.prerequisite_symbols,
        lacking_names=missing_names.lacking_names(reader, sources, runtime, baseline, parent),
        initialization_checks=metadata.initialization_checks,
        preexisting_fix_proven=bool(proof),
        preexisting_fix_evidence=proof,
        reproducer=metadata.reproducer,
        diff=measure((Change(path, each.old, each.new) for path, each in sums.items()), sources),
    )
    origins = Origins(upstream, steps[0].parent or steps[0].commit)
    surroundings = surroundings_of(upstream, manifest, sources, baseline, origins.of_line)
    return Reference(manifest, sources, origins.of_name, upstream.blob, surroundings, upstream)


def _steps(
    upstream: Repository, revisions: Iterable[str], metadata: Metadata, *, ids_only: bool
) -> tuple[ReferenceCommit, ...]:
    revisions = list(revisions)
    if len(revisions) > REFERENCE_COMMITS:
        raise LimitExceeded(f"the reference has over {REFERENCE_COMMITS} commits")
    steps = []
    for commit in dict.fromkeys(upstream.resolve(each, ids_only=ids_only) for each in revisions):
        number = metadata.mainline_parent if len(commit.parents) > 1 else 1
        if number is None or number > max(len(commit.parents), 1):
            raise InputError(
                f"{commit.id} is a merge of {len(commit.parents)} parents; set mainline_parent "
                "in the --cve-info entry to the one (from 1) that it is measured against, "
                "or name the merged commits themselves",
                code="merge_needs_mainline_parent",
            )
        parent = commit.parents[number - 1] if commit.parents else None
        changes = changes_between(_tree(upstream, parent), Tree(upstream, commit.tree), commit.id)
        steps.append(ReferenceCommit(commit.id, parent, changes))
    return tuple(steps)


def _tree(upstream: Repository, commit: str | None) -> Tree:
    return Tree(upstream, upstream.commit(commit).tree if commit else upstream.empty_tree)


def _descends(upstream: Repository, baseline_commit: str | None, step: ReferenceCommit) -> bool:
    if not baseline_commit or not upstream.find(baseline_commit, ids_only=True):
        return False
    common = upstream.git("merge-base", step.commit, baseline_commit, ok=(0, 1))
    return common.decode().strip() == step.commit


def _proof(
    metadata: Metadata, baseline: Tree, parent: Tree, runtime_paths: list[str], ours: dict[str, str]
) -> tuple[str, ...]:
    """The baseline must have every symbol; those that the vulnerable parent lacks are proof."""
    symbols, reader = set(metadata.preexisting_fix_symbols), shared_reader()

    def is_runtime(path: str) -> bool:
        return class_of(metadata.path_classes, path, path) == PathClass.RUNTIME

    our_paths = [ours[path] for path in runtime_paths]
    if tree_search.absent_symbols(reader, baseline, symbols, our_paths, is_runtime):
        return ()
    return tuple(
        sorted(tree_search.absent_symbols(reader, parent, symbols, runtime_paths, is_runtime))
    )

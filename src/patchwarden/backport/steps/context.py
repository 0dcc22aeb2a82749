"""Puts the context rules to a candidate, and rehearses them for a manifest that is stored."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from rapidfuzz import process

from patchwarden.backport.compare.presence import places_in
from patchwarden.backport.context.sides import Side, Spot
from patchwarden.backport.context.sites import FixedFile, Mismatch
from patchwarden.backport.context.survey import survey
from patchwarden.backport.gather.blobs import (
    collect,
    language_for,
    read_versions,
    surveyed_language,
    texts_of,
)
from patchwarden.backport.gather.recording import Recorder
from patchwarden.backport.gather.series import Sum, sum_steps
from patchwarden.backport.gather.tree_files import TreeFiles, WithTexts
from patchwarden.backport.manifest import Capture, FileCase, Manifest, Reference, Sources, class_of
from patchwarden.backport.records import UNSHIPPED, ContextDifference, Passage
from patchwarden.backport.surroundings import Files, NotPinned, PinnedSurroundings, Surroundings
from patchwarden.limits.backport import CONTEXT_DIFFERENCES, CONTEXT_ORIGINS
from patchwarden.source.objects import Entry, object_id
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import shared_reader
from patchwarden.syntax.tokens.code import Code

_Origin = Callable[[str, bytes], str | None]
_LONGEST_PASSAGE = 40
"""Lines."""


def surroundings_of(
    upstream: Repository, manifest: Manifest, sources: Sources, baseline: Tree, origin_of: _Origin
) -> Surroundings:
    """Upstream's fixed tree, which is read only as far as the rules ask."""
    fixed = Tree(upstream, upstream.commit(manifest.steps[-1].commit).tree)
    pinned = partial(_rehearse, manifest, sources, baseline, fixed, origin_of)
    return Surroundings(lambda _: TreeFiles(fixed), origin_of, pinned, fixed.id)


def context_of(
    reference: Reference,
    files: Iterable[FileCase],
    sources: Sources,
    baseline: Tree,
    candidate: Tree,
    *,
    with_origins: bool = True,
) -> tuple[ContextDifference, ...] | None:
    """What differs around the fix; None if upstream's side was not kept. The text that a reader
    needs is added to `sources`."""
    around = reference.surroundings
    if around is None:
        return None
    if candidate.id == around.tree:
        return ()
    fixed = {file.upstream_path: file for file in files if file.upstream_path}
    sums = {path: Sum(file.parent, file.fixed) for path, file in fixed.items()}
    surveyed = {path for path, file in fixed.items() if file.path_class not in UNSHIPPED}
    try:
        sides = around.files(baseline), TreeFiles(candidate)
        run = _Survey(reference.manifest, sums, surveyed, sources, *sides)
        return run.differences(around.origin_of if with_origins else None)
    except NotPinned:
        return None


def context_in(
    reference: Reference, captured: Capture, baseline: Tree, tree: Tree, *, with_origins: bool
) -> tuple[ContextDifference, ...]:
    """What differs around a captured fix in a later tree. The capture gains the text to show."""
    files, sources = captured.files, captured.sources
    return context_of(reference, files, sources, baseline, tree, with_origins=with_origins) or ()


class _Survey:
    def __init__(
        self,
        manifest: Manifest,
        sums: dict[str, Sum],
        surveyed: set[str],
        sources: Sources,
        upstream: Files,
        candidate: Files,
    ) -> None:
        self._manifest, self._sums, self._sources = manifest, sums, sources
        self._surveyed, self._reader = surveyed, shared_reader()
        fixed = {p: (e.id, sources[e.id]) for p, (_, e, _) in sums.items() if e and e.id in sources}
        self._upstream = Side(
            WithTexts(upstream, fixed), self._reader, reads_afresh=isinstance(upstream, Recorder)
        )
        self._candidate = Side(candidate, self._reader)
        self._unread: list[Mismatch] = []

    def differences(self, origin_of: _Origin | None) -> tuple[ContextDifference, ...]:
        mismatches = [*survey(self._files()), *self._unread][:CONTEXT_DIFFERENCES]
        return tuple(
            self._difference(each, origin_of if at < CONTEXT_ORIGINS else None)
            for at, each in enumerate(mismatches)
        )

    def _files(self) -> Iterator[FixedFile]:
        manifest, fix_paths = self._manifest, frozenset(self._sums)
        for upstream_path, (old, new, _) in self._sums.items():
            if upstream_path not in self._surveyed:
                continue
            path = manifest.our_path(upstream_path)
            blob, text = self._candidate.files.id_of(path), self._candidate.files.read(path)
            if not (new and blob and text) or b"\0" in text:
                continue
            texts = texts_of({**self._sources, blob: text}, old, new, Entry(new.mode, blob)) or []
            language = surveyed_language(path, texts)
            codes = self._reader.read_alike(texts, language) if language.is_known else []
            if codes and not codes[0].exact:
                sides = self._upstream, self._candidate
                yield FixedFile(
                    *sides, upstream_path, path, codes[0], codes[1], codes[2], fix_paths
                )
            elif codes and language_for(path, texts).is_known and blob != new.id:
                why = "the file cannot be read as its language, and it differs from upstream's"
                theirs, ours = (Spot(each, range(1, 2), False) for each in (upstream_path, path))
                self._unread.append(Mismatch("context_unreadable", why, theirs, ours, ours))

    def _difference(self, mismatch: Mismatch, origin_of: _Origin | None) -> ContextDifference:
        hunk = mismatch.hunk
        probe = self._probe(mismatch) if origin_of else None
        return ContextDifference(
            code=mismatch.code,
            why=mismatch.why.encode("latin-1", "replace").decode("utf-8", "replace"),
            path=hunk.path,
            function=mismatch.function,
            line=hunk.lines.start,
            upstream=self._passage(self._upstream, mismatch.theirs),
            backport=self._passage(self._candidate, mismatch.ours),
            origin=origin_of(*probe) if origin_of and probe else None,
        )

    def _passage(self, side: Side, spot: Spot) -> Passage:
        blob, text = side.files.id_of(spot.path), side.files.read(spot.path)
        if blob and text is not None:
            self._sources[blob] = text
        count = min(len(spot.lines), _LONGEST_PASSAGE) if spot.is_witness else 0
        return Passage(spot.path, blob, spot.lines.start, count)

    def _probe(self, mismatch: Mismatch) -> tuple[str, bytes] | None:
        """A file of upstream's, and a line that it has gained or lost since it was like ours."""
        theirs, ours = mismatch.theirs, mismatch.ours
        texts = self._upstream.files.read(theirs.path), self._candidate.files.read(ours.path)
        their_text, our_text = (text or b"" for text in texts)
        old = self._sums[theirs.path].old if theirs.path in self._sums else None
        before = self._sources.get(old.id, b"") if old else their_text
        is_one_file = self._manifest.our_path(theirs.path) == ours.path
        for spot, text, path in (
            (theirs, their_text, theirs.path),
            (ours, our_text, theirs.path if is_one_file else ours.path),
        ):
            for line in _probes(text, spot) if spot.is_witness else ():
                if spot is theirs and line not in before:  # the fix has rewritten it
                    nearest = process.extractOne(line, [e.strip() for e in before.split(b"\n")])
                    line = nearest[0] if nearest else line
                if before.count(line) != our_text.count(line) or not is_one_file:
                    return path, line
        return None


def _probes(text: bytes, spot: Spot) -> list[bytes]:
    """Each line of a passage, and then its first with the one before, in case it has only moved."""
    first = spot.lines.start - 1
    lines = text.split(b"\n")
    shown = lines[first : first + min(len(spot.lines), _LONGEST_PASSAGE)]
    joined = b"\n".join(lines[max(first - 1, 0) : first + 1])
    return [each.strip()[:400] for each in (*shown, joined) if len(each.strip()) > 3]


def _rehearse(
    manifest: Manifest, sources: Sources, baseline: Tree, fixed: Tree, origin_of: _Origin
) -> PinnedSurroundings:
    """Runs the rules on the two candidates that can be foreseen, and keeps upstream's answers:
    the baseline with the hunks spliced in, and the baseline with upstream's whole files."""
    recorder, sources = Recorder(fixed, baseline, origin_of), dict(sources)
    for steps in dict.fromkeys((manifest.steps, manifest.open_prerequisites + manifest.steps)):
        sums = sum_steps(steps, sources)
        surveyed = {
            path
            for path in sums
            if class_of(manifest.explicit_classes, path, manifest.our_path(path)) not in UNSHIPPED
        }
        for is_spliced in (True, False):
            texts = dict(_foreseen(manifest, sums, sources, baseline, is_spliced))
            ours = WithTexts(TreeFiles(baseline), texts)
            run = _Survey(manifest, sums, surveyed, sources, recorder, ours)
            run.differences(recorder.origin_of)
    return recorder.pinned


def _foreseen(
    manifest: Manifest, sums: dict[str, Sum], sources: Sources, baseline: Tree, is_spliced: bool
) -> Iterator[tuple[str, tuple[str, bytes]]]:
    for upstream_path, (old, new, _) in sums.items():
        path = manifest.our_path(upstream_path)
        entry = baseline.entry(path)
        collect(sources, baseline.store, [(path, entry)])
        codes = read_versions(shared_reader(), sources, path, old, new, entry)
        if new and codes:
            text = sources[new.id]
            if is_spliced and entry:
                text = _spliced(codes, text.split(b"\n"), sources[entry.id].split(b"\n"))
            yield path, (object_id("blob", text, baseline.store.algorithm), text)


def _spliced(codes: Sequence[Code], fixed: list[bytes], ours: list[bytes]) -> bytes:
    """Our lines, with upstream's in the place of each hunk that has one."""
    before, after, target = codes
    places = [each for each in places_in(before, after, target) if each.applies]
    for place in sorted(places, key=lambda each: -each.start):
        start, end = after.units.start(place.edit.b0), after.units.start(place.edit.b1)
        new = fixed[after.line_of(start) - 1 : after.line_of(end - 1)] if start < end else []
        if place.start < place.end:
            ours[target.line_of(place.start) - 1 : target.line_of(place.end - 1)] = new
        else:
            at = target.line_of(place.start - 1) if place.start else 0
            ours[at:at] = new
    return b"\n".join(ours)

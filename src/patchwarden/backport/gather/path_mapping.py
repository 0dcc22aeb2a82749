"""Maps upstream's paths to ours from content, where exactly one of our files fits."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from posixpath import basename, dirname, join, splitext

from patchwarden.backport.gather.tree_search import texts_in
from patchwarden.backport.manifest import Sources
from patchwarden.backport.path_classes import classify, is_build_file, is_code
from patchwarden.backport.records import PathClass
from patchwarden.memo import for_small_files
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of

_FITS = 0.5
_MOST_TRACED = 20
_SAMPLE = 12
_LONG_LINE = 8


def derive_path_map(
    olds: Mapping[str, Entry | None],
    sources: Sources,
    parent: Tree,
    baseline: Tree,
    known: Mapping[str, str],
    formerly: Callable[[str], str | None],
) -> dict[str, str]:
    """`olds` has each changed path's version before the fix; `known` mappings are kept.

    `formerly` gives the file of ours that one of upstream's came from, by upstream's history.
    """
    absent = [
        path
        for path, old in olds.items()
        if path not in known and _is_elsewhere(path, old, sources, baseline)
    ]
    wanted = {
        path: sources[old.id]
        for path in absent
        if (old := olds[path]) and old.id in sources and classify(path) != PathClass.DOCS
    }
    found = _by_content(wanted, parent, baseline, set(known.values())) if wanted else {}
    for at, path in enumerate(sorted(filter(is_code, wanted.keys() - found.keys()))):
        host = _host(path, wanted[path], parent, baseline)
        if host := host or (formerly(path) if at < _MOST_TRACED else None):
            found[path] = host
    folders = _moved_folders({**found, **known})
    for path in absent:
        if (
            path not in found
            and not baseline.entry(path)
            and not (dirname(path) and baseline.entry(dirname(path)))
        ):
            moves = {new + path[len(old) :] for old, new in folders if path.startswith(old)}
            fits = [each for each in moves if bool(baseline.entry(each)) == bool(olds[path])]
            if len(fits) == 1 and fits[0] not in {*found.values(), *known.values(), *olds}:
                found[path] = fits[0]
    return dict(sorted({**found, **known}.items()))


def _is_elsewhere(path: str, old: Entry | None, sources: Sources, baseline: Tree) -> bool:
    """We have no such file, or one so small and unlike upstream's that it only shares the name."""
    if not (entry := baseline.entry(path)):
        return True
    text, ours = (sources.get(each.id) if each else None for each in (old, entry))
    if text is None or ours is None or 3 * len(ours) > len(text):
        return False
    return len(_lines(ours) & _lines(text)) < _FITS / 2 * len(_lines(text))


def _by_content(
    wanted: dict[str, bytes], parent: Tree, baseline: Tree, taken: set[str]
) -> dict[str, str]:
    stems = {_stem(path) for path in wanted}
    kinds = {_kind(path) for path in wanted if classify(path) == PathClass.RUNTIME}
    kinds |= {_kind(path) for path in wanted if is_code(path)}

    def may_have_moved(path: str) -> bool:
        is_alike = _stem(path) in stems or _kind(path) in kinds
        return is_alike and path not in taken

    fits: dict[str, list[str]] = {path: [] for path in wanted}
    for our_path, _, data in texts_in(baseline, may_have_moved, baseline.files_not_in(parent)):
        for path, text in wanted.items():
            is_alike = _kind(path) == _kind(our_path) and classify(path) == classify(our_path)
            if is_alike and len(text) <= 3 * len(data) <= 9 * len(text):
                is_list = is_build_file(path) and dirname(path) == dirname(our_path)
                if _is_copy(text, data, is_list):
                    fits[path].append(our_path)
    single = {path: found[0] for path, found in fits.items() if len(found) == 1}
    targets = list(single.values())
    return {path: ours for path, ours in single.items() if targets.count(ours) == 1}


def _is_copy(text: bytes, data: bytes, is_list: bool) -> bool:
    """By lines; or by words, since lists are re-flowed."""
    parts, loosely = (_words, _words) if is_list else (_lines, _all_lines)
    theirs = parts(text)
    if not theirs or len(theirs & loosely(data)) < _FITS * len(theirs):
        return False  # as most files are, and this is the quicker test
    return len(theirs & parts(data)) >= _FITS * max(len(parts(data)), len(theirs))


def _host(path: str, text: bytes, parent: Tree, baseline: Tree) -> str | None:
    """The one neighbouring file that still holds what upstream has since split off into `path`."""
    folder = baseline.entry(dirname(path)) if dirname(path) else Entry(FOLDER, baseline.id)
    if not folder or folder.mode != FOLDER:
        return None
    entries = baseline.store.entries(folder.id)
    files = [(join(dirname(path), name), entry) for name, entry in entries.items()]

    def is_alike(ours: str) -> bool:
        return _kind(ours) == _kind(path) and classify(ours) == classify(path)

    theirs = _lines(text)
    sample = sorted(theirs, key=lambda line: (-len(line), line))[:_SAMPLE]
    hosts = [
        ours
        for ours, _, data in texts_in(baseline, is_alike, files)
        if len(data) >= _FITS * len(text)
        and sum(line in data for line in sample) >= _SAMPLE // 4
        and len(theirs & _lines(data) - _lines(parent.read(ours) or b"")) >= _FITS * len(theirs)
    ]
    return hosts[0] if len(hosts) == 1 else None


def _moved_folders(path_map: Mapping[str, str]) -> set[tuple[str, str]]:
    """From `src/lib/a.c` to `lib/a.c`: what was under `src/` is at the top."""
    folders = set()
    for old, new in path_map.items():
        olds, news = old.split("/"), new.split("/")
        if olds[-1] == news[-1]:
            while olds and news and olds[-1] == news[-1]:
                del olds[-1], news[-1]
            folders.add(("".join(f"{p}/" for p in olds), "".join(f"{p}/" for p in news)))
    return folders


@lru_cache(maxsize=1 << 14)
def _stem(path: str) -> str:
    return splitext(basename(path))[0]


@lru_cache(maxsize=1 << 14)
def _kind(path: str) -> str:
    if is_build_file(path):
        return _stem(path)  # Makefile.am, Makefile.inc
    language = language_of(path)
    return language.name if language.is_known else splitext(path)[1]


@for_small_files(16)
def _words(data: bytes) -> set[bytes]:
    """Without comments, as the licence is the same in every file."""
    return {word for line in data.split(b"\n") for word in line.partition(b"#")[0].split()}


@for_small_files(64)
def _all_lines(data: bytes) -> set[bytes]:
    return set(map(bytes.strip, data.split(b"\n")))


@for_small_files(128)
def _lines(data: bytes) -> set[bytes]:
    lines = _all_lines(data) - {b""}
    telling = {line for line in lines if len(line) >= _LONG_LINE and line[:1] not in b"*/"}
    return telling or lines

"""Calls and fields of upstream's added code that the baseline defines in another form.

Only where the candidate departs from upstream in just that way is the tree searched at all.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from posixpath import splitext

from patchwarden.backport.compare.forms import Form, changed_forms, is_defined_as, is_used
from patchwarden.backport.gather.blobs import read_versions
from patchwarden.backport.gather.tree_search import files_named, mentions, texts_naming
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.records import PathClass
from patchwarden.source.objects import Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity

_MOST_STATEMENTS = 30
_MOST_FORMS = 3
_MOST_FILES = 6
_SIMILAR = 0.7


def lacking_forms(
    reader: Reader, files: Sequence[FileCase], sources: Sources, baseline: Tree
) -> tuple[str, ...]:
    """Forms such as `check(2)`, for which the baseline has the one that the candidate uses."""
    versions = {
        case.path: codes
        for case in files
        if case.path_class == PathClass.RUNTIME and case.upstream_path
        if case.candidate not in (case.fixed, case.baseline)
        if (codes := read_versions(reader, sources, case.path, *_entries(case)))
        if not codes[0].exact
    }
    changes = {pair: path for path, codes in versions.items() for pair in _departures(*codes)}
    found = set()
    for (theirs, ours), path in islice(changes.items(), _MOST_FORMS):
        naming = partial(_naming, reader, baseline, path)
        if (
            not any(_has(reader, sources, case, theirs) for case in files)
            and any(is_defined_as(code, ours) for code in naming(ours.name))
            and not any(is_used(code, theirs) for code in naming(theirs.name))
        ):
            found.add(str(theirs))
    return tuple(sorted(found))


def _has(reader: Reader, sources: Sources, case: FileCase, form: Form) -> bool:
    """Whether the candidate's version of a file has a form, as it has one that the fix brings."""
    data = sources.get(case.candidate.id, b"") if case.candidate else b""
    return mentions(data, form.name) and is_used(reader.read(data, language_of(case.path)), form)


def _entries(case: FileCase) -> tuple[Entry | None, ...]:
    return case.parent, case.fixed, case.baseline, case.candidate


def _departures(
    parent: Code, fixed: Code, baseline: Code, candidate: Code
) -> Iterator[tuple[Form, Form]]:
    if fixed.text == candidate.text:
        return
    theirs, ours = _added(parent, fixed), _added(baseline, candidate)
    only_ours = [unit for unit in ours if unit not in theirs][:_MOST_STATEMENTS]
    for lost in [unit for unit in theirs if unit not in ours][:_MOST_STATEMENTS]:
        score, gained = max(((similarity(lost, unit), unit) for unit in only_ours), default=(0, ""))
        if score >= _SIMILAR:
            for their_form, our_form in changed_forms(candidate, lost, gained):
                is_plain = is_used(parent, their_form) and is_used(baseline, our_form)
                if our_form.shape and not is_plain and not is_used(baseline, their_form):
                    yield their_form, our_form


def _added(old: Code, new: Code) -> dict[str, None]:
    edits = old.units.edits_to(new.units)
    return dict.fromkeys(unit for edit in edits for unit in new.units[edit.b0 : edit.b1])


def _naming(reader: Reader, tree: Tree, path: str, name: str) -> Iterator[Code]:
    """The first few files that mention a name, of those from which `path` can get one."""
    endings = language_of(path).names.headers or (splitext(path)[1],)
    files = texts_naming(tree, [name], files_named(tree, endings))
    for found, data, _ in islice(files, _MOST_FILES):
        yield reader.read(data, language_of(found))

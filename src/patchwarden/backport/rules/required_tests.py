"""Whether a log's names show that a required test ran, and which failures are its own.

A test file ran if each case that the fix adds to it passed by name. Only if the fix adds no named
case does the file's own name serve.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from posixpath import basename, splitext

from patchwarden.backport.gather.blobs import language_for
from patchwarden.build_evidence import TestResults, without_duration
from patchwarden.syntax.cases import Case, find_cases
from patchwarden.syntax.language import Language
from patchwarden.syntax.reader import Reader

_STARTS = re.compile(r" > |::?\s*| - |[./]")
"""What comes between the parts of a reported name."""
_PLACEHOLDER = re.compile(r"\$\{[^}]*+\}|#\{[^}]*+\}|\$\w++|%[#\w]")
_WORD = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++|\d++")
_SHORTEST_STRING = 3


@dataclass(frozen=True)
class RequiredTest:
    path: str
    language: Language
    cases: Sequence[Case] = ()
    """All that the candidate's file has."""
    added: Sequence[Case] = ()
    changed: Sequence[Case] = ()
    lost: Sequence[Case] = ()
    """Upstream adds them, and the candidate has them under no name."""


def required_test(reader: Reader, path: str, texts: Sequence[bytes]) -> RequiredTest:
    """From the file as upstream has it before and after the fix, and as we do.

    A case that the candidate adds under a name of its own stands for one that it lacks.
    """
    language = language_for(path, list(texts))
    parent, fixed, baseline, candidate = (
        [each for each in find_cases(reader.read(text, language)) if _has_fixed_word(each[0])]
        for text in texts
    )
    theirs, ours = _gained(parent, fixed), _gained(baseline, candidate)
    names = {case.name for case in theirs}
    cases = [case for case, _ in candidate]
    there = list(filter(set(theirs).__contains__, cases))
    regrouped = names - {case.name for case in (*there, *ours)}
    there += [case for case in cases if case.name in regrouped]
    added = list(dict.fromkeys(ours + there))
    carried = {case.name for case in added}
    absent = [case for case in theirs if not case.kind and case.name not in carried]
    renamed = [case for case in added if not case.kind and case.name not in names]
    edited = {case for case, _ in {*fixed} - {*parent} | {*candidate} - {*baseline}}
    changed = [case for case in cases if not case.kind and case in edited and case not in added]
    return RequiredTest(path, language, cases, added, changed, absent[len(renamed) :])


def _has_fixed_word(case: Case) -> bool:
    """A title that is all placeholders, or a very short string, would fit any name."""
    letters = sum(map(str.isalnum, _PLACEHOLDER.sub("", case.name)))
    return letters >= (_SHORTEST_STRING if case.kind else 1)


def _gained(old: list[tuple[Case, str]], new: list[tuple[Case, str]]) -> list[Case]:
    return list(Counter(case for case, _ in new) - Counter(case for case, _ in old))


class Outcome:
    """What one run shows about one required test."""

    def __init__(self, test: RequiredTest, results: TestResults) -> None:
        self.test, self._results = test, results
        self._all = {n: n.lower() for n in (*results.passed, *results.failed, *results.skipped)}
        self._passed, self._stem = set(results.passed), splitext(basename(test.path))[0]
        self._names_of = cache(self._find_names)

    @cached_property
    def named_cases(self) -> list[Case]:
        """The added cases: those that a framework declares.

        Without any, a string or a plain function is one if the run names any of its kind.
        """
        added = self.test.added
        if not added or any(not case.kind for case in added):
            return [case for case in added if not case.kind]
        endings = {ending for name in self._all for ending in _endings(name)} - {_plain(self._stem)}
        named = {case.kind for case in self.test.cases if _plain(case.name) in endings}
        return [case for case in added if case.kind in named]

    @cached_property
    def not_passed(self) -> list[Case]:
        """Those that the run does not show to have passed."""
        return [*self.test.lost, *(case for case in self.named_cases if not self._passes(case))]

    @cached_property
    def ran(self) -> bool:
        if self.named_cases or self.test.lost:
            return not self.not_passed
        changed = self.test.changed
        if changed and all(map(self._passes, changed)):
            return True
        is_skipped = any(map(self._names_file, self._results.skipped))
        return any(map(self._names_file, self._results.passed)) and not is_skipped

    @cached_property
    def failures(self) -> list[str]:
        """The failed names that no baseline excuses: all of the file's but its untouched cases'."""
        if not self._results.failed:
            return []
        own = {name for c in (*self.named_cases, *self.test.changed) for name in self._names_of(c)}
        untouched = [case for case in self.test.cases if not case.kind] if self.named_cases else []
        return [
            name
            for name in self._results.failed
            if name in own
            or (self._names_file(name) and not any(_pattern(c).search(name) for c in untouched))
            or (not self.ran and self._may_be_own(name))
        ]

    def _passes(self, case: Case) -> bool:
        """Cases that share a name are told apart by their group, or else must all be reported."""
        names = self._names_of(case)
        is_all = len(names) >= (1 if case.kind else self.test.cases.count(case))
        return is_all and self._passed.issuperset(names)

    def _find_names(self, case: Case) -> list[str]:
        pattern, plain = _pattern(case), _plain(case.name)
        word = max(_PLACEHOLDER.sub(" ", plain.removeprefix("test ")).split(), key=len, default="")
        rivals = [
            _pattern(other)
            for other in self.test.cases
            if other.kind == case.kind
            and other.name != case.name
            and other.name.endswith(case.name)
        ]
        is_shared = any(c[:2] == case[:2] and c.group != case.group for c in self.test.cases)
        needs_group = case.group and (is_shared or case.is_in_suite)
        names = []
        for name in (name for name, lower in self._all.items() if word in lower):
            found = pattern.search(name)
            if found and not any(rival.search(name) for rival in rivals):
                before = name[: found.start()]
                if not self._is_elsewhere(before) and (not needs_group or _has(before, case.group)):
                    names.append(name)
            elif not is_shared and _plain(name) == plain.removeprefix("test "):
                names.append(name)
        return [name for name in names if self.test.path in name] or names

    def _is_elsewhere(self, before: str) -> bool:
        """Whether the start of a reported name places it in another file."""
        facts, suffix = self.test.language.cases, splitext(self.test.path)[1]
        home = facts.home(self.test.path)
        if not home or _has(before, home):
            return False
        is_file = bool(suffix) and re.search(rf"\w{re.escape(suffix)}(?!\w)", before)
        return bool(is_file or (facts.other_home and facts.other_home.search(before)))

    def _names_file(self, name: str) -> bool:
        return self._stem in name and _has(name, self._stem)

    def _may_be_own(self, name: str) -> bool:
        """With no pass to show for the test, a failure under a like name is taken for its own."""
        if not self.named_cases:
            return bool(re.search(rf"{re.escape(self._stem)}(?!\d)", name))
        words = _words(name)
        wanted = (_words(case.name) for case in self.not_passed)
        return any(each and words and (each <= words or words <= each) for each in wanted)


@lru_cache(maxsize=4096)
def _pattern(case: Case) -> re.Pattern[str]:
    """The case's name as a whole part of a reported one, perhaps with parameters or subtests."""
    if not case.is_title:
        return re.compile(rf"(?<![\w\[-]){re.escape(case.name)}(?=$|[\[(/ ]|:(?!:)|::case_)")
    parts = _PLACEHOLDER.split(without_duration(case.name))
    title = ".*".join("[ _]+".join(map(re.escape, part.split(" "))) for part in parts[:3])
    rest = ".*" if len(parts) > 3 else ""
    return re.compile(rf"(?<![^\W_]){title}{rest}(?=$| > |/|#\d++$| \(\d++\)$)")


def _has(name: str, part: str) -> bool:
    """As a whole: `test1` is not in `test12`, nor `test_a` in `test_a_b`."""
    return bool(re.search(rf"(?<![\w-]){re.escape(part)}(?!-?\w)", name))


def _endings(name: str) -> Iterable[str]:
    return (_plain(name[at:]) for at in (0, *(each.end() for each in _STARTS.finditer(name))))


def _plain(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)} - {"test", "tests"}

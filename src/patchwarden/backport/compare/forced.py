"""Whether the baseline forces a difference, because it lacks what upstream's hunk names."""

from collections.abc import Set

from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.placement import Place
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.tokens.diff import Edit, diff

_WHOLE_FILES = (0, None), (0, None)


class Lacks:
    """What the baseline lacks, as seen from one hunk. `in_tree` are names that it has nowhere."""

    def __init__(self, expected: Expected, place: Place, in_tree: Set[str]) -> None:
        self.versions, self.in_tree = expected.versions, in_tree
        parent = self.versions.parent
        start, end = parent.units.start(place.edit.a0), parent.units.start(place.edit.a1)
        scope, twin = parent.scope_at(start, end), expected.placer.twin_text(start, end)
        self.functions = None
        """The span of the hunk's function upstream, and of ours."""
        if scope and twin and scope.is_function:
            self.functions = (scope.start, scope.end), twin

    def names(self, text: str) -> set[str]:
        parent, baseline = self.versions.parent, self.versions.baseline
        return self.local_names(text) | {
            name
            for name in names_in(parent, text)
            if not baseline.has(name)
            and (parent.has(name) or parent.lexicon.spell(name) in self.in_tree)
        }

    def local_names(self, text: str) -> set[str]:
        """Variables of upstream's function that ours does not have."""
        if not self.functions:
            return set()
        parent, baseline = self.versions.parent, self.versions.baseline
        theirs, ours = self.functions
        return {
            name
            for name in names_in(parent, text)
            if not baseline.has(name, *ours) and is_defined(parent, name, *theirs)
        }

    def explains(self, lost: str, gained: str) -> bool:
        """Whether the candidate differs where such a name is, and not beside it as well."""
        edits = diff(lost, gained)
        changed = "".join(lost[edit.a0 : edit.a1] for edit in edits)
        if not self.names(changed) and not any(self._drifted(lost, gained, e) for e in edits):
            return False
        is_word = self.versions.parent.lexicon.is_word
        swaps = [(lost[a0:a1], gained[b0:b1]) for a0, a1, b0, b1 in edits]
        one_for_one = all(len(old) == len(new) == 1 for old, new in swaps)
        return not (one_for_one and any(not is_word(a) and not is_word(b) for a, b in swaps))

    def _drifted(self, lost: str, gained: str, edit: Edit) -> bool:
        """Upstream's code spells this phrase one way and the baseline spells it the other."""
        parent, baseline = self.versions.parent, self.versions.baseline
        a0, a1, b0, b1 = edit
        if not names_in(parent, lost[a0:a1] + gained[b0:b1]):
            return False
        for before, after in ((0, 2), (2, 1)):
            theirs = lost[max(a0 - before, 0) : a1 + after]
            ours = gained[max(b0 - before, 0) : b1 + after]
            for there, here in filter(None, (_WHOLE_FILES, self.functions)):
                is_ours = baseline.has(ours, *here) and not baseline.has(theirs, *here)
                if is_ours and parent.has(theirs, *there):
                    return True
        return False

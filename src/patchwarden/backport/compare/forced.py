"""Whether the baseline forces a difference, because it lacks what upstream's hunk names."""

import re
from collections.abc import Set

from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.forms import Form, changed_forms, is_used
from patchwarden.backport.compare.placement import Place
from patchwarden.syntax.local_names import uses_of, variables_in
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.shell_locals import locals_of, mentions
from patchwarden.syntax.tokens.diff import Edit, diff


class Lacks:
    """What the baseline lacks, as seen from one hunk. `in_tree` is what it has nowhere."""

    def __init__(self, expected: Expected, place: Place, in_tree: Set[str]) -> None:
        self.versions, self.in_tree = expected.versions, in_tree
        parent = self.versions.parent
        scope = parent.scope_at(*map(parent.units.start, place.edit[:2]))
        twin = expected.placer.aligner.twin(scope) if scope else None
        self.functions = (scope, twin) if scope and twin and scope.is_function else None
        """The hunk's function upstream, and ours."""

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
            for name in variables_in(parent, text)
            if not uses_of(baseline, ours, name)
            and uses_of(parent, theirs, name)
            and is_defined(parent, name, *theirs[:2])
        }

    def has_lost_shell_local(self, text: str) -> bool:
        """Whether words use a `local` of upstream's function that ours never names."""
        if not self.functions:
            return False
        parent, (theirs, ours) = self.versions.parent, self.functions
        words = " ".join(map(parent.lexicon.spell, text))
        return any(
            re.search(rf"\$\{{?{name}\b", words)
            and not re.search(rf"\b{name}=", words)
            and not mentions(self.versions.baseline, name, *ours[:2])
            for name in locals_of(parent, theirs)
        )

    def explains(self, lost: str, gained: str) -> bool:
        """Whether the candidate differs where such a name is, and not beside it as well."""
        parent, edits = self.versions.parent, diff(lost, gained)
        changed = "".join(lost[edit.a0 : edit.a1] for edit in edits)
        if not (
            self.names(changed)
            or any(self._drifted(lost, gained, each) for each in edits)
            or any(self._lacks_form(*each) for each in changed_forms(parent, lost, gained))
        ):
            return False
        is_word, access = parent.lexicon.is_word, set(parent.lexicon.tokens(". ->"))
        swaps = [(lost[a0:a1], gained[b0:b1]) for a0, a1, b0, b1 in edits]
        one_for_one = all(len(old) == len(new) == 1 for old, new in swaps)
        slips = (a for a, b in swaps if not is_word(a) and not is_word(b) and {a, b} != access)
        return not (one_for_one and any(slips))

    def _lacks_form(self, theirs: Form, ours: Form) -> bool:
        """The baseline defines or uses a name as the candidate does, and never as upstream does."""
        parent, baseline = self.versions.parent, self.versions.baseline
        if str(theirs) in self.in_tree:
            return True
        has_drifted = is_used(parent, theirs) and not is_used(parent, ours)
        return has_drifted and is_used(baseline, ours) and not is_used(baseline, theirs)

    def _drifted(self, lost: str, gained: str, edit: Edit) -> bool:
        """Upstream's code spells this phrase one way and the baseline spells it the other."""
        parent, baseline = self.versions.parent, self.versions.baseline
        a0, a1, b0, b1 = edit
        if not names_in(parent, lost[a0:a1] + gained[b0:b1]):
            return False
        spans: list[list[tuple[int, int]]] = [[(0, len(parent.text)), (0, len(baseline.text))]]
        spans += [[each[:2] for each in self.functions]] if self.functions else []
        for before, after in ((0, 2), (2, 1)):
            theirs = lost[max(a0 - before, 0) : a1 + after]
            ours = gained[max(b0 - before, 0) : b1 + after]
            for there, here in spans:
                is_ours = baseline.has(ours, *here) and not baseline.has(theirs, *here)
                if is_ours and parent.has(theirs, *there):
                    return True
        return False

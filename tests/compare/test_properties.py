"""Whatever is accepted has the tokens of the reference applied in its right place.

The oracle never lexes: it edits the statements from which each text is written.
"""

import random
from collections import Counter
from itertools import count

import pytest
from support.comparing import ACCEPTED, DIVERGENT, verdict
from support.programs import DIALECTS, LINE, significant, source, tokens_of, written

SEEDS = range(20)
CHECK = ("if", "size", [("call", "warn", 77), ("leave", "", 99)])
COMMON = [("call", "lock", 1), ("call", "copy", 2), ("assign", "size", 3)]


class Story:
    """A program with a twin function, one fix to it, and a baseline that has drifted.

    `rows` holds each statement of the fixed function with the versions that have it.
    """

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self._numbers = count(100)
        body = [self._statement() for _ in range(dice.randint(4, 9))]
        self.upstream = {"read": body, "peek": list(body), "shut": [self._statement()]}
        self.rows = [[each, "pfbc"] for each in body]
        at = dice.randrange(len(body))
        if dice.random() < 0.3:
            self.rows[at][1] = "pb"  # the check replaces it
        self.rows.insert(at, [CHECK, "fc"])
        for _ in range(dice.randint(0, 2)):
            self._drift()
        names = dice.sample(list(self.upstream), 3) if dice.random() < 0.3 else self.upstream
        self.ours = {name: self.upstream[name] for name in names}
        if dice.random() < 0.3:
            del self.ours[dice.choice(("peek", "shut"))]

    def _statement(self):
        if self.dice.random() < 0.3:
            return self.dice.choice(COMMON)
        return self._new_statement()

    def _new_statement(self):
        number, kind = next(self._numbers), self.dice.choice(("call", "call", "assign", "if"))
        return kind, f"step{number}", [self._statement()] if kind == "if" else number

    def _drift(self):
        if self.dice.random() < 0.5:
            self.dice.choice([row for row in self.rows if row[1] == "pfbc"])[1] = "pf"
        else:
            gaps = [at for at, row in enumerate([*self.rows, [None, ""]]) if row[1] != "pb"]
            self.rows.insert(self.dice.choice(gaps), [self._new_statement(), "bc"])

    def program(self, version):
        around = self.upstream if version in "pf" else self.ours
        return around | {"read": [each for each, versions in self.rows if version in versions]}

    def misplacements(self):
        """The right result with the check anywhere else, or nowhere."""
        right = self.program("c")
        rest = right | {"read": [each for each in right["read"] if each is not CHECK]}
        yield rest
        for name, body in rest.items():
            for at in range(len(body) + 1):
                yield rest | {name: [*body[:at], CHECK, *body[at:]]}
                if at < len(body) and body[at][0] == "if":
                    inside = (*body[at][:2], [CHECK, *body[at][2]])
                    yield rest | {name: [*body[:at], inside, *body[at + 1 :]]}

    def judge(self, suffix):
        texts = [source(suffix, self.program(version), self.dice) for version in "pfb"]
        return lambda tokens: verdict(suffix, *texts, written(suffix, tokens, self.dice))


def damaged(suffix, right):
    """Each token of the check dropped, changed, doubled, and swapped with the next."""
    start = next(at for at, token in enumerate(right) if token == "warn")
    start = max(at for at in range(start) if right[at] == "if")
    end = right.index(LINE, right.index("99"))
    for at in range(start, end + 2):
        before, token, after = right[:at], right[at], right[at + 1 :]
        if token.strip():
            other = {">": ">=", "8": "9", "-gt": "-ge"}.get(token, "other")
            yield from (before + each + after for each in ([], [other], [token, token]))
            if after and after[0].strip():
                yield [*before, after[0], token, *after[1:]]
        elif suffix == "py" and token != LINE:
            yield [*before, token[1:], *after]


@pytest.mark.parametrize("suffix", DIALECTS)
def test_only_the_right_place_is_accepted(suffix):
    honest, wrong = Counter(), Counter()
    for seed in SEEDS:
        story = Story(f"{suffix} {seed}")
        judge, right = story.judge(suffix), tokens_of(suffix, story.program("c"))
        honest[judge(right)] += 1
        for program in story.misplacements():
            tokens = tokens_of(suffix, program)
            if significant(suffix, tokens) != significant(suffix, right):
                wrong[judge(tokens)] += 1
                assert not wrong[ACCEPTED], (seed, story.rows, program)
    assert honest[ACCEPTED] >= 0.6 * len(SEEDS), honest
    assert not honest[DIVERGENT], honest
    assert wrong[DIVERGENT] >= 0.6 * wrong.total(), wrong


@pytest.mark.parametrize("suffix", DIALECTS)
def test_no_added_token_can_be_moved_dropped_or_changed(suffix):
    for seed in SEEDS[:4]:
        story = Story(f"{suffix} {seed}")
        judge, right = story.judge(suffix), tokens_of(suffix, story.program("c"))
        for tokens in damaged(suffix, right):
            if significant(suffix, tokens) != significant(suffix, right):
                assert judge(tokens) != ACCEPTED, (seed, written(suffix, tokens))

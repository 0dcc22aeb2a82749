"""Which inputs are worth varying, and what to try next."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from itertools import islice, pairwise
from random import Random

from patchwarden.limits.proofs import KEPT_BYTES, ROUND_BYTES
from patchwarden.proofs.search.hints import Hints
from patchwarden.proofs.search.inputs import Input, size_of
from patchwarden.proofs.search.mutation import Mutator
from patchwarden.proofs.search.nearby import between
from patchwarden.proofs.search.rule import COMPARED, Row, outcome_of

_WAYS, _BEHAVIOURS = 300, 40
"""Inputs kept for their way through the patches, and for a new behaviour."""
_OBVIOUS_STARTS, _OBVIOUS_EACH = 4, 400
_OPEN_LIMITS, _TRIES_FOR_A_LIMIT = 6, 2


class Corpus:
    """Keeps an input that reaches new code, takes a new way through the patches, or acts anew.

    Where a longer text or a larger number takes another way, it closes in on the limit between.
    """

    def __init__(self, hints: Hints, watched: int) -> None:
        """`watched` has the marks that lie in the patches."""
        self._random, self._watched = Random(0), watched
        self._mutator = Mutator(hints, self._random)
        self._kept: list[Input] = []
        self._close: list[Input] = []
        self._changed: list[Input] = []
        """Of those kept: the ones that reach the patches, and the ones that the fix changes."""
        self._marks = self._bytes = 0
        self._starts: Counter[bool] = Counter()
        self._ways: set[Hashable] = set()
        self._behaviours: set[Hashable] = set()
        self._tried: set[int] = set()
        self._obvious: deque[Iterator[Input]] = deque()
        self._way_of: dict[Input, Hashable] = {}
        self._origins: dict[Input, Input] = {}
        self._chains: list[list[Input]] = []
        self._pairs: list[tuple[Input, Input]] = []
        self._limits: Counter[frozenset[Hashable]] = Counter()

    def __bool__(self) -> bool:
        return bool(self._kept)

    def learn(self, tried: Input, row: Row, marks: int, *, is_seed: bool) -> None:
        """Take in an input on which the candidate kept the rule."""
        is_changed, is_compared = row.parent != row.fix, outcome_of(row) in COMPARED
        way = marks & self._watched, is_changed, is_compared
        self._tried.add(hash(tried))
        self._way_of[tried] = way
        if (origin := self._origins.get(tried)) and self._way_of[origin] != way:
            self._pairs.append((origin, tried))
        is_new_way = way not in self._ways and len(self._ways) < _WAYS
        acts_anew = row.fix not in self._behaviours and len(self._behaviours) < _BEHAVIOURS
        is_new = is_seed or is_new_way or acts_anew or marks & ~self._marks
        if not is_new or self._bytes > KEPT_BYTES:
            return
        self._kept.append(tried)
        self._bytes += size_of(tried.value)
        self._marks |= marks
        self._behaviours.update([row.fix] if acts_anew else [])
        if is_new_way or is_seed:
            self._ways.add(way)
            self._close += [tried] if marks & self._watched else []
            self._changed += [tried] if is_changed and is_compared else []
        if is_new_way and (is_seed or is_changed) and self._starts[is_changed] < _OBVIOUS_STARTS:
            self._starts[is_changed] += 1
            self._obvious.append(islice(self._mutator.obvious(tried), _OBVIOUS_EACH))

    def next_round(self, count: int) -> list[Input]:
        """Up to `count` inputs that were not tried before."""
        self._follow_limits(max(1, min(_OPEN_LIMITS, count // 50)))
        needed = {*self._kept, *(each for chain in self._chains for each in (chain[0], chain[-1]))}
        self._way_of = {each: self._way_of[each] for each in needed}
        self._origins = {}
        inputs = dict.fromkeys(each for chain in self._chains for each in chain[1:-1])
        room = ROUND_BYTES
        for each in islice(self._proposals(count), 8 * count):
            if len(inputs) >= count or room < 0:
                break
            if hash(each) not in self._tried:
                inputs[each] = None
                room -= size_of(each.value)
        self._tried.update(map(hash, inputs))
        return list(inputs)[:count]

    def _proposals(self, count: int) -> Iterator[Input]:
        for _ in range(count // 2):
            if self._obvious:
                source = self._obvious.popleft()
                for found in islice(source, 1):
                    self._obvious.append(source)
                    yield found
        while True:
            start = self._pick()
            varied = self._mutator.varied(start, self._pick())
            self._origins[varied] = start
            yield varied

    def _pick(self) -> Input:
        """The shorter of two, since an edit is then likelier to fall where it matters."""
        pools = (self._kept, self._kept[-20:], self._close, self._close[-8:], self._changed)
        two = self._random.choices(self._random.choice(pools) or self._kept, k=2)
        return min(two, key=lambda each: size_of(each.value))

    def _follow_limits(self, most: int) -> None:
        way_of, chains = self._way_of, []
        for chain in self._chains:
            known = pairwise(each for each in chain if each in way_of)
            turn = next((pair for pair in known if way_of[pair[0]] != way_of[pair[1]]), None)
            if turn and turn != (chain[0], chain[-1]) and (closer := _chain(*turn)):
                chains.append(closer)
        for pair in self._pairs:
            limit = frozenset(way_of[each] for each in pair)
            is_wanted = len(chains) < most and self._limits[limit] < _TRIES_FOR_A_LIMIT
            if is_wanted and (chain := _chain(*pair)):
                self._limits[limit] += 1
                chains.append(chain)
        self._chains, self._pairs = chains, []


def _chain(first: Input, last: Input) -> list[Input]:
    steps = [first._replace(value=each) for each in between(first.value, last.value)]
    return [first, *steps, last] if steps else []

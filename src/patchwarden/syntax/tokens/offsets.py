"""Where each of a row of things starts, kept as machine integers."""

from librt.vecs import append, vec
from mypy_extensions import i64


class Offsets:
    """Entry `n` is the sum of the first `n` sizes, so the last is the total."""

    def __init__(self) -> None:
        self._sums = vec[i64]([0])
        self.total = i64(0)

    def add(self, size: i64) -> None:
        self.total += size
        self._sums = append(self._sums, self.total)

    def __getitem__(self, index: i64) -> i64:
        return self._sums[index]

    def index_of(self, position: i64) -> i64:
        """The last entry that is at most `position`."""
        sums, low, high = self._sums, i64(0), i64(len(self._sums))
        while low < high:
            middle = (low + high) >> 1
            if position < sums[middle]:
                high = middle
            else:
                low = middle + 1
        return low - 1

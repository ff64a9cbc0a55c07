"""The extremes and the median of many rows, exactly and without sorting.

The median is bracketed by counting the values up to a trial one, which vectorises. Each count moves an end of
the bracket to a value of the row, so ties end the search early.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Singles
from driftmap.core.kernel import kernel
from driftmap.stats.elementary import sort_key, value_of

Keys = NDArray[np.uint32]

MISSING = 2**32 - 1  # the key of no number, above all the others
GUESSES = 12  # by false position. Bisection follows, which takes at most 32 more.


@kernel()
def order_statistics(rows: Singles) -> Singles:
    """The maximum, minimum and median of each row's values that are not missing, as ``(statistic, row)``."""
    found, keys = np.full((3, len(rows)), np.nan, np.float32), np.empty(rows.shape[1], np.uint32)
    guess = np.nan
    for n in range(len(rows)):
        row, bits = rows[n], rows[n].view(np.uint32)
        for i in range(keys.size):
            keys[i] = sort_key(bits[i]) if row[i] == row[i] else np.uint32(MISSING)
        count, highest, _ = _split_at(keys, np.uint32(MISSING - 1))
        if count:
            lowest = _split_at(keys, np.uint32(0))[2]
            below, above = _middle(keys, count, lowest, highest, guess)
            found[0, n], found[1, n] = value_of(highest), value_of(lowest)
            found[2, n] = guess = (np.float64(value_of(below)) + value_of(above)) / 2
    return found


@kernel()
def _middle(
    keys: Keys, count: int, low: np.uint32, high: np.uint32, guess: float
) -> tuple[np.uint32, np.uint32]:
    """The two middle keys, which are the same one for an odd count."""
    wanted, under, up_to, following, trials = (count + 1) // 2, 0, count, high, 0
    while low < high and up_to > wanted:
        trial = np.uint32((np.int64(low) + high) // 2)
        if trials < GUESSES and value_of(low) <= guess < value_of(high):
            trial = np.uint32(min(max(sort_key(np.float32(guess).view(np.uint32)), low), high - 1))
        reached, below, above = _split_at(keys, trial)
        if reached < wanted:
            low, under = above, reached
        else:
            high, up_to, following = below, reached, above
        share, trials = (wanted - under - 0.5) / (up_to - under), trials + 1
        guess = (1 - share) * np.float64(value_of(low)) + share * np.float64(value_of(high))
    return high, following if count % 2 == 0 and up_to == wanted else high


@kernel()
def _split_at(keys: Keys, trial: np.uint32) -> tuple[Any, np.uint32, np.uint32]:
    """How many keys are at most ``trial``, the highest of those, and the lowest of the rest."""
    count, below, above = np.uint32(0), np.uint32(0), np.uint32(MISSING)
    for i in range(keys.size):
        inside = keys[i] <= trial
        count = np.uint32(count + np.uint32(inside))
        below = max(below, keys[i] if inside else np.uint32(0))
        above = min(above, np.uint32(MISSING) if inside else keys[i])
    return np.int64(count), below, above

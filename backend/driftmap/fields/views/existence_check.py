"""The Lipschitz and linear growth conditions for a unique solution (the field paper's section 2)."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.catalogue import field
from driftmap.stats.reductions import Blocks, Rows, in_shards

PAPER_BLOCK = 1000
MOST_SHORT_BLOCKS = 500
# Values are tallied by their leading bits, which rounds them by at most 0.025%. That takes one pass and
# 4 MB for a block of any size.
DROPPED_BITS = 12
BUCKETS = 2 ** (32 - DROPPED_BITS)


def existence(
    result: FittedField, trim: float = 0.03, block: int = PAPER_BLOCK, separation: float = 0.1
) -> xr.Dataset:
    """Bounds of ``a`` and ``b`` without their outliers, and the constants that follow.

    Each ``block`` of steps gives its quantiles at ``trim`` and ``1 - trim``, and the bounds are the widest
    of those. With states taken to be at least ``separation`` apart,
    ``K1 = (a_up - a_low + b_up - b_low) / separation`` bounds the Lipschitz condition and
    ``K2 = max(|a_low|, |a_up|)^2 + b_up^2`` the growth condition.
    """
    for name, allowed, words in (
        ("trim", 0 <= trim < 0.5, "at least 0 and under 0.5"),
        ("block", block >= 1, "at least 1"),
        ("separation", separation > 0, "above 0"),
    ):
        if not allowed:
            raise InputError(f"{name} must be {words}.", name)
    steps = np.arange(result.time.size - 1)
    starts = steps[::block]
    if block < (least := min(PAPER_BLOCK, -(-steps.size // MOST_SHORT_BLOCKS))):
        raise InputError(f"That makes {starts.size:,} blocks. Give each at least {least} steps.", "block")
    variables, bounds = {}, {}
    for letter, name in zip("ab", ESTIMATED, strict=True):
        values = field(result, name)
        low, up = np.transpose(
            [_quantiles(values, steps[at : at + block], [trim, 1 - trim]) for at in starts]
        )
        for side, words, quantiles, widest in (("low", "lower", low, np.fmin), ("up", "upper", up, np.fmax)):
            attrs = values.attrs | {"long_name": f"Trimmed {words} bound of {letter}"}
            variables[f"{name}_{words}"] = ("time", quantiles, attrs)
            bounds[f"{letter}_{side}"] = float(widest.reduce(quantiles))
    a_low, a_up, b_low, b_up = bounds.values()
    constants = {"K1": (a_up - a_low + b_up - b_low) / separation, "K2": max(a_low**2, a_up**2) + b_up**2}
    attrs = bounds | constants | {"trim": trim, "block": block, "separation": separation}
    return xr.Dataset(variables, result.time[starts].coords, attrs)


def _quantiles(values: xr.DataArray, rows: Rows, levels: list[float]) -> NDArray[np.float64]:
    """NumPy's default quantiles of the rounded values at some times."""

    def tally(shard: Blocks) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
        counts = np.zeros(BUCKETS, np.uint32)
        for _, part in shard:
            _count_rounded(part.reshape(-1).view(np.uint32), counts)
        filled = np.flatnonzero(counts != 0)
        return (filled << DROPPED_BITS).astype(np.uint32).view(np.float32), counts[filled]

    seen, counts = map(np.concatenate, zip(*in_shards(values, tally, rows), strict=True))
    order = np.argsort(seen)[: np.count_nonzero(~np.isnan(seen))]
    if not order.size:
        return np.full(len(levels), np.nan)
    reached = np.cumsum(counts[order], dtype=np.int64)
    ranks = (reached[-1] - 1) * np.array(levels)
    below, above = (
        seen[order[reached.searchsorted(rank, "right")]] for rank in (np.floor(ranks), np.ceil(ranks))
    )
    return below + (above - below) * (ranks % 1)


@kernel()
def _count_rounded(bits: NDArray[np.uint32], counts: NDArray[np.uint32]) -> None:
    for i in range(bits.size):
        counts[((bits[i] + (1 << DROPPED_BITS - 1)) >> DROPPED_BITS) & (BUCKETS - 1)] += 1

"""The default window: long enough for a set effective sample size, or shorter by cross-validation.

The loss is the normal negative log-likelihood ``(d - mean)^2 / (2 sd^2) + log sd`` of held-out increments.
Their neighbours are left out too: h-block cross-validation (Burman, Chow and Nolan 1994, Biometrika 81).
"""

from math import ceil

import numpy as np

from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.lines import DD, D, N, U
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import pool_windows
from driftmap.fields.uncertainty.effective_size import effective_size

WANTED_SAMPLES = 2500
SEASON = {"day": 75, "month": 3}  # 75 days flatten the annual cycle by 7%
CELLS_FOR_ONE_STEP = 200

TRIED_VALUES = 2**24
TRIED_GROUPS = 366
GROUPS_IN_A_WINDOW = 75
CANDIDATE_RATIO = 1.4
SHORTEST_CANDIDATE = 7
FEWEST_INCREMENTS = 300
LARGEST_RESIDUAL = 25  # squared, in variances: one outlier must not decide
SAMPLES_TO_TRUST_ONE_STEP = 30  # with fewer, a fit to one map gains by overfitting
ONE_STEP_GAIN = 0.5
LEAST_GAIN = 5e-4  # in mean log-likelihood


def longest_window(record: FieldRecord, wanted: float = WANTED_SAMPLES, one_step: bool = True) -> int:
    """Enough for ``wanted`` samples, short of blurring the seasons, or ``one_step`` for independent noise."""
    size, step = effective_size(record), record.step
    if one_step and size.cells < 2 and size.increments_per_step >= CELLS_FOR_ONE_STEP:
        return 1
    season = SEASON[step.unit] / step.size if step.unit in SEASON else SEASON["day"]
    longest = max(season, WANTED_SAMPLES / size.increments_per_step)
    return min(ceil(min(wanted / size.over(1) * size.steps, longest)), record.steps) | 1


def validated_window(record: FieldRecord, longest: int, states: int) -> int:
    """The window up to ``longest`` whose fit best predicts the steps left out of its middle.

    A window of one step cannot be tried that way. It is chosen if fitting each step alone gains far more than
    chance explains.
    """
    stride = ceil(longest / GROUPS_IN_A_WINDOW)  # steps in a group
    groups = min(TRIED_GROUPS, record.steps // stride, TRIED_VALUES // (stride * record.cells))
    fewest = max(SHORTEST_CANDIDATE, FEWEST_INCREMENTS / (stride * record.increments_per_step))
    tried = dict.fromkeys(round(longest / stride / CANDIDATE_RATIO**n) | 1 for n in range(7))
    candidates = [length for length in tried if length >= fewest or length * stride >= longest - stride]
    if longest < 5 or groups < 2 * SHORTEST_CANDIDATE:
        return longest
    start = min(record.stretches[len(record.stretches) // 3].start, record.steps - groups * stride)
    validation = _CrossValidation(record, slice(start, start + groups * stride), stride)
    losses = np.array([validation.held_out_loss(length, states) for length in candidates])
    losses = losses[:, np.isfinite(losses).all(axis=0)]
    if not losses.size:
        return longest
    means = losses.mean(axis=1)
    one_step_allowed = stride == 1 and effective_size(record).over(1) >= SAMPLES_TO_TRUST_ONE_STEP
    if one_step_allowed and validation.in_sample_loss() < means.min() - ONE_STEP_GAIN:
        return 1
    best = int((means + LEAST_GAIN * np.arange(len(candidates)) / 2).argmin())
    return longest if best == 0 else candidates[best] * stride | 1


class _CrossValidation:
    """A stretch of the record in narrow bins, to which any window can be fitted quickly."""

    def __init__(self, record: FieldRecord, steps: slice, stride: int) -> None:
        self.groups = np.arange((steps.stop - steps.start) // stride)
        self.bins = bins = lines.BinSums(lines.bin_edges(record.sample(steps), 96), self.groups.size)
        for block in record.blocks(steps):
            frames, joined = record.increments(block)
            groups = (np.arange(block.start, block.stop) - steps.start) // stride
            bins.add(frames, np.where(joined, groups, -1))
        self.counts, self.totals, self.squares = (bins.sums[..., k].copy() for k in (N, D, DD))
        self.values: Singles = (bins.edges[:-1] + bins.sums[..., U] / self.counts.clip(1)).astype("f4")

    def held_out_loss(self, length: int, states: int) -> Doubles:
        """Each group's negative normal log-likelihood under a fit to the groups around it."""
        half = max(2, length // 2)
        first, before, after, stop = (
            (self.groups + shift).clip(0, self.groups.size) for shift in (-half, -1, 2, half + 1)
        )
        pooled = pool_windows(self.bins.sums, first, before)
        pooled += pool_windows(self.bins.sums, after, stop)
        return self._loss(self.bins.fit(pooled, first, stop, states))

    def in_sample_loss(self) -> float:
        """The mean of the same under a coarse fit to each group itself."""
        losses = self._loss(self.bins.fit_each(3))
        return float(losses[np.isfinite(losses)].mean()) if np.isfinite(losses).any() else np.inf

    def _loss(self, fitted: Doubles) -> Doubles:
        mean, spread = lines.evaluate(fitted, self.values)
        with np.errstate(all="ignore"):
            squares = (self.squares - mean * (2 * self.totals - self.counts * mean.astype(float))) / spread**2
            losses = np.minimum(squares, LARGEST_RESIDUAL * self.counts) / 2 + self.counts * np.log(spread)
            return losses.sum(axis=1, where=self.counts > 0) / self.counts.sum(axis=1)

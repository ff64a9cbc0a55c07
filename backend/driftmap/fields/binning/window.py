"""The default window: long enough for the samples it needs, unless held-out steps ask for less."""

from math import ceil

import numpy as np

from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.batches import sample_values
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import pool_windows
from driftmap.fields.uncertainty.effective_size import effective_size

WANTED_SAMPLES = 2500
SEASON = {"day": 75, "month": 3}  # 75 days flatten the annual cycle by 7%
CELLS_FOR_ONE_STEP = 200

TRIED_VALUES = 2**24
TRIED_GROUPS = 366
SHRINKAGE = 1.4  # from one candidate to the next
SHORTEST_CANDIDATE = 7
FEWEST_INCREMENTS = 300
LARGEST_MISS = 25  # variances: one wild step must not decide
SAMPLES_TO_TRUST_ONE_STEP = 30  # with fewer, a fit to one map gains by absorbing its weather
JUMP_GAIN = 0.5
CLEAR_GAIN = 5e-4  # in mean log-likelihood


def longest_window(record: FieldRecord, wanted: float = WANTED_SAMPLES) -> int:
    """One step for independent noise; else enough for ``wanted`` samples, short of blurring the seasons."""
    size, step = effective_size(record), record.step
    if size.cells < 2 and size.increments_per_step >= CELLS_FOR_ONE_STEP and wanted == WANTED_SAMPLES:
        return 1
    season = SEASON[step.unit] / step.size if step.unit in SEASON else SEASON["day"]
    longest = max(season, WANTED_SAMPLES / size.increments_per_step)
    return min(ceil(min(wanted / size.over(1) * size.steps, longest)), record.steps) | 1


def validated_window(record: FieldRecord, longest: int, states: int) -> int:
    """The window up to ``longest`` whose fit best predicts the steps left out of its middle.

    A step's neighbours are left out with it, because weather lasts. A single step cannot be tried that way;
    it is chosen if fitting each step alone gains far more than chance explains.
    """
    grain = ceil(longest / SEASON["day"])  # steps in a group
    groups = min(TRIED_GROUPS, record.steps // grain, TRIED_VALUES // (grain * record.cells))
    fewest = max(SHORTEST_CANDIDATE, FEWEST_INCREMENTS / (grain * record.increments_per_step))
    tried = dict.fromkeys(round(longest / grain / SHRINKAGE**n) | 1 for n in range(7))
    candidates = [length for length in tried if length >= fewest or length * grain >= longest - grain]
    if longest < 5 or groups < 2 * SHORTEST_CANDIDATE:
        return longest
    start = min(record.probe[len(record.probe) // 3].start, record.steps - groups * grain)
    trial = _Trial(record, slice(start, start + groups * grain), grain)
    losses = np.array([trial.held_out_loss(length, states) for length in candidates])
    losses = losses[:, np.isfinite(losses).all(axis=0)]
    if not losses.size:
        return longest
    means = losses.mean(axis=1)
    samples = effective_size(record).over(1)
    if grain == 1 and samples >= SAMPLES_TO_TRUST_ONE_STEP and trial.own_loss() < means.min() - JUMP_GAIN:
        return 1
    best = int((means + CLEAR_GAIN * np.arange(len(candidates)) / 2).argmin())
    return longest if best == 0 else candidates[best] * grain | 1


class _Trial:
    """A stretch of the record in narrow bins, to which any window can be fitted quickly."""

    def __init__(self, record: FieldRecord, steps: slice, grain: int) -> None:
        self.edges = lines.bin_edges(sample_values(record, steps), 96)
        self.groups = np.arange((steps.stop - steps.start) // grain)
        self.sums, self.extremes = lines.empty_sums(self.groups.size, self.edges)
        for block in record.blocks(steps.start, steps.stop):
            frames, joined = record.increments(block)
            groups = (np.arange(block.start, block.stop) - steps.start) // grain
            lines.add_to_bins(frames, np.where(joined, groups, -1), self.edges, self.sums, self.extremes)
        self.counts, self.totals, self.squares = (
            self.sums[..., k].copy() for k in (lines.N, lines.D, lines.DD)
        )
        self.values: Singles = (self.edges[:-1] + self.sums[..., lines.U] / self.counts.clip(1)).astype("f4")

    def held_out_loss(self, length: int, states: int) -> Doubles:
        """Each group's negative normal log-likelihood under a fit to the groups around it."""
        reach = max(2, length // 2)
        first, before, after, stop = (
            (self.groups + shift).clip(0, self.groups.size) for shift in (-reach, -1, 2, reach + 1)
        )
        flat = self.sums.reshape(self.groups.size, -1)
        pooled = pool_windows(flat, first, before)
        pooled += pool_windows(flat, after, stop)
        return self._loss(pooled.reshape(self.sums.shape), first, stop, states)

    def own_loss(self) -> float:
        """The mean of the same under a coarse fit to each group itself."""
        losses = self._loss(self.sums, self.groups, self.groups + 1, 3)
        return float(losses[np.isfinite(losses)].mean()) if np.isfinite(losses).any() else np.inf

    def _loss(self, pooled: Doubles, first: np.ndarray, stop: np.ndarray, states: int) -> Doubles:
        fitted = lines.fit_windows(
            pooled, self.extremes, first, stop, self.edges, lines.knot_levels(states), False
        )
        mean, spread = lines.evaluate(fitted, self.values)
        with np.errstate(all="ignore"):
            misses = (self.squares - mean * (2 * self.totals - self.counts * mean.astype(float))) / spread**2
            losses = np.minimum(misses, LARGEST_MISS * self.counts) / 2 + self.counts * np.log(spread)
            return losses.sum(axis=1, where=self.counts > 0) / self.counts.sum(axis=1)

"""Where an average, a trend or a difference is more than chance, with the false discovery rate controlled.

Days and neighbouring cells are correlated, so the sample is a few blocks of whole maps: years, where the
record has them. ``stats.significance`` gives each cell's p-value, and the Benjamini-Hochberg procedure picks
the cells (Benjamini and Hochberg 1995; Wilks 2016).

A fitted map is smooth from year to year whatever the data does, so its blocks say nothing of its error. They
are taken from its increments instead: see ``uncertainty.one_step``.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from driftmap import readers
from driftmap.axes.grid import require_grid
from driftmap.core.errors import InputError
from driftmap.core.lazy import as_slice
from driftmap.fields.lineage import Lineage, is_fitted, lineage_of
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.uncertainty.blocks import Question, Sample, UntestableError, level, sample_blocks
from driftmap.fields.uncertainty.one_step import OneStep, Statistic
from driftmap.fields.views.comparison import require_comparable
from driftmap.fields.views.maps import trend_units
from driftmap.stats.significance import BLOCKS_TO_RESAMPLE, p_values

Basis = Literal["values", "increments", "maps"]
"""What was tested: an array's own values, a fit's increments, or two maps against the increments' error."""


def significance(
    field: xr.DataArray,
    minus: xr.DataArray | None = None,
    *,
    day_of_year: str | None = None,
    month: int | None = None,
    season: str | None = None,
    trend: bool = False,
    seasonal: bool = False,
    rate: float = 0.1,
) -> xr.Dataset:
    """Test each cell of an average, a trend or a difference, and control the false discovery rate.

    The test is Student's t over yearly blocks, guarded by a block bootstrap. The Benjamini-Hochberg procedure
    then picks the cells (Benjamini and Hochberg 1995; Wilks 2016).

    A result's drift or diffusion, or a selection of it, is tested on the increments that it was fitted to. A
    changed copy of one is refused. Any other array is tested on its own values. The attribute ``tested`` says
    which.

    Args:
        field: An array on ``(time, lat, lon)``. The null hypothesis is that its mean is zero.
        minus: Another field. The null hypothesis is then that the two are equal.
        day_of_year: Test the mean of one calendar day, such as "02-15".
        month: Test the mean of one month, from 1 to 12.
        season: Test the mean of "DJF", "MAM", "JJA" or "SON".
        trend: Test the slope through time, and not the mean.
        seasonal: Test that part of the year against the annual mean.
        rate: The false discovery rate: on average, at most this share of the cells found are false.

    Returns:
        ``p_value`` and ``significant`` on ``(lat, lon)``. With ``trend``, also the slope that was tested.
    """
    from scipy.stats import false_discovery_control

    if not 0 < rate <= 0.5:
        raise InputError(f"A false discovery rate of {rate:g} is not above 0 and at most 0.5.", "rate")
    traced = [_trace(each) for each in (field, minus) if each is not None]
    if len(traced) == 1 and (sides := traced[0].sides()):
        traced = [_trace(side) for side in sides]
    fields = [each.field for each in traced]
    require_grid(fields[0])
    require_comparable(fields[0], fields[-1])
    samples, basis = _samples(traced, Question((day_of_year, month, season), trend, seasonal))
    slopes = [sample.slope for sample in samples if sample.slope is not None]
    slope = slopes[0] - sum(slopes[1:]) if trend else None
    tested = np.logical_and.reduce([sample.complete for sample in samples])
    tests = [sample.test(tested) for sample in samples]
    p_value, adjusted = np.full((2, tested.size), np.nan)
    if tested.any():
        p_value[tested] = p_values(tests)
        adjusted[tested] = false_discovery_control(p_value[tested])
    shape, dims = fields[0].shape[1:], ("lat", "lon")
    found = adjusted <= rate
    described = {"long_name": "Trend", "units": trend_units(fields[0])}
    sizes = [f"{test.size} {sample.unit}" for test, sample in zip(tests, samples, strict=True)]
    return xr.Dataset(
        {
            **({} if slope is None else {"trend": (dims, slope.reshape(shape), described)}),
            "p_value": (dims, p_value.reshape(shape), {"long_name": "p-value", "units": "1"}),
            "significant": (dims, found.reshape(shape), {"long_name": "Significant", "units": "1"}),
        },
        {name: fields[0][name].variable for name in dims},
        {
            "rate": rate,
            "share": float(found.sum() / max(1, tested.sum())),
            "blocks": " and ".join(sizes[:-1] if basis == "maps" else sizes),
            "tested": basis,
        },
    )


class _Traced(NamedTuple):
    """An array and, if a fit made it, its lineage and ``where`` it lies in the whole."""

    field: xr.DataArray
    lineage: Lineage | None = None
    where: Mapping[str, Any] = {}

    def sides(self) -> list[xr.DataArray]:
        """The two arrays that this one is the difference of, if it is."""
        inputs = self.lineage.inputs if self.lineage else ()
        return [side.isel(self.where) for side in inputs if len(inputs) == 2]

    @property
    def name(self) -> str | None:
        return str(self.lineage.whole.name) if self.lineage else None

    def increments(self, question: Question, statistic: Statistic) -> Sample:
        """The blocks of a statistic of single increments, which uses the selected period alone."""
        assert self.lineage
        times = self.where["time"]
        data = self.lineage.inputs[0].isel({**self.where, "time": slice(times[0], times[-1] + 1)})
        estimates = OneStep(data).field(statistic, self.lineage.raw)[as_slice(times - times[0])]
        return sample_blocks(estimates, question, divide_years=self.name == "diffusion")


def _trace(array: xr.DataArray) -> _Traced:
    field, lineage = readers.as_analysis_ready(array), lineage_of(array)
    where = lineage.locate(field) if lineage else None
    return _Traced(field, lineage, where) if where else _Traced(field)


def _samples(traced: list[_Traced], question: Question) -> tuple[list[Sample], Basis]:
    """Independent samples, such that the first one's estimate less the others' is what is tested."""
    names = {each.name for each in traced} - {None}
    if len(names) > 1 or names - {*ESTIMATED}:
        raise UntestableError(
            "Only the drift, the diffusion and the data have a known sampling error. Test one of those.",
            "coefficient",
        )
    if not names and any(is_fitted(each.field) for each in traced):
        raise UntestableError(
            "A fitted map is tested on the data behind it, which arithmetic, masking or a file has parted it "
            "from. Test the result's own maps, with the one to subtract as the second argument, and mask or "
            "convert afterwards.",
            "field",
        )
    paired = len(traced) == 2 and traced[0].field.indexes["time"].equals(traced[1].field.indexes["time"])

    def contrasted(samples: list[Sample]) -> list[Sample]:
        first, *others = (sample.less_annual() for sample in samples)
        return [first.less(others[0])] if paired else [first, *others]  # shared weather cancels

    def of_values() -> list[Sample]:
        return contrasted([sample_blocks(each.field, question) for each in traced])

    if not names:
        return of_values(), "values"
    # Within one record the noise keeps its shape, and absolute residuals are far less skewed than squares.
    squared = names == {"diffusion"} and not (question.trend or question.seasonal)
    statistic: Statistic = "variance" if squared else "drift" if names == {"drift"} else "deviation"
    fitted = [each for each in traced if each.lineage]
    samples = [each.increments(question, statistic) for each in fitted] if len(fitted) == len(traced) else []
    if not samples or (paired and samples[0].repeats(samples[1])):
        # There is no second set of increments, so what can differ is the maps. An array of unknown origin is
        # taken to be as uncertain as the fit.
        error = fitted[0].increments(question, "noise" if statistic == "drift" else "deviation").less_annual()
        return [*of_values(), error.rescaled(1 if samples else 2**0.5).as_error()], "maps"
    if squared and len(samples) == 2 and not paired:
        # A variance's error is in proportion to it, so one that is low by chance would look precise.
        common = (samples[0].level + samples[1].level) / 2
        samples = [each.rescaled(common / np.where(each.level > 0, each.level, np.inf)) for each in samples]
    elif statistic == "deviation":
        samples = [_allow_for_skew(each) for each in samples]
    return contrasted(samples), "increments"


def _allow_for_skew(sample: Sample) -> Sample:
    """Give a quiet season the scatter of the annual level, if there are too few years for a bootstrap."""
    if sample.annual is None or len(sample.means) >= BLOCKS_TO_RESAMPLE:
        return sample
    factor = level(sample.annual) / np.where(sample.level > 0, sample.level, np.inf)
    return sample.less_annual().rescaled(np.maximum(1, factor))

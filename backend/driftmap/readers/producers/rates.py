"""Heat fluxes in W m-2, positive upward. What is guessed of them is checked against their values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from driftmap.axes.timeline import DAY, SECOND
from driftmap.core.errors import InputError
from driftmap.core.lazy import BLOCK_VALUES
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.periods import Window, distinct_times, merge_by_period
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.producers.accumulation import (
    ASK_FOR_PERIOD,
    EACH_MONTH,
    IMPLAUSIBLE_FLUX,
    AccumulatedFluxes,
    Accumulation,
    find_accumulation,
    mean_magnitude,
)
from driftmap.readers.producers.fluxes import ASK_FOR_SIGN, Direction, direction, flux_attrs, flux_units
from driftmap.readers.producers.stamps import with_usual_periods

# In W m-2, as means over a record. Past these, a sum that was made after the download is the likelier cause.
DOUBTFUL_FLUX = {"latent": 350.0, "sensible": 200.0}
LEAST_FLUX = 0.15  # a rate that is divided by an hour again stays below it
MOST_CONDENSATION = 10.0  # no surface gains more latent heat than this for long
_ASK_OF_RATES = (
    "If they are in J m-2, set accumulation to their period, such as 1h. If each sums 24 rates, set it to "
    "24s. If they are right, set it to 1s. If some mean no value, set missing."
)
_SINCE = {"since_midnight": "00 UTC", "since_00_and_12": "00 and 12 UTC", None: "each period opened"}


@dataclass(frozen=True)
class _Conversion:
    """How a fragment becomes an upward rate. A rate has no accumulation."""

    fragment: Fragment
    direction: Direction
    accumulation: Accumulation | None

    @property
    def basis(self) -> str | None:
        return self.accumulation.basis if self.accumulation else None

    @property
    def kind(self) -> tuple[object, ...]:
        """Files of one kind are checked as one."""
        ticks, origin = self.fragment.times.ticks, self.fragment.origin
        step = round(np.log2(max(1, self.fragment.times.spacing) / DAY)) if ticks.size > 1 else None
        period = self.basis == "stated" or self.accumulation
        return self.fragment.name, self.direction, period, origin.is_download, step


def as_upward_rates(
    fluxes: Mapping[str, Sequence[Fragment]],
    wanted: Sequence[str],
    options: OpenOptions,
    window: Window,
    notes: Notes,
) -> dict[str, LazyField]:
    """The wanted fluxes in W m-2, positive upward. Each of ``fluxes`` is evidence for the other."""
    conversions = _conversions(fluxes, options)
    for flux in wanted:
        for conversion in conversions[flux]:
            _note_conversion(flux, conversion, notes)
    _check_against_values(conversions, options, notes)
    fields = {}
    for flux in wanted:
        attrs = flux_attrs(flux, fluxes[flux][0].attrs)
        fields[flux] = replace(_converted(conversions[flux], window, notes), name=flux, attrs=attrs)
    return fields


def _conversions(
    fluxes: Mapping[str, Sequence[Fragment]], options: OpenOptions
) -> dict[str, list[_Conversion]]:
    fragments = [each for parts in fluxes.values() for each in parts]
    sums = {each for each in fragments if (flux_units(each) or ("J" if options.accumulation else "W")) == "J"}
    if options.accumulation and not sums:
        size = max(mean_magnitude(parts[0].decoded().scattered()) for parts in fluxes.values())
        if size <= IMPLAUSIBLE_FLUX:
            problem = f"{fragments[0].name} is in W m-2 already, so it has no accumulation. Leave that out."
            raise InputError(problem, "accumulation")
        sums = set(fragments)  # their units are wrong
    evidence = AccumulatedFluxes({flux: [f for f in parts if f in sums] for flux, parts in fluxes.items()})
    conversions = defaultdict(list)
    for flux, parts in fluxes.items():
        rates = iter(with_usual_periods([each for each in parts if each not in sums]))
        for fragment in parts:
            way = direction(fragment, options)
            period = find_accumulation(fragment, evidence, options) if fragment in sums else None
            dated = period.dated(fragment) if period else next(rates)
            conversions[flux].append(_Conversion(dated, way, period))
    return conversions


def _converted(
    conversions: Sequence[_Conversion], window: Window, notes: Notes, compare: bool = True
) -> LazyField:
    # Where each forecast step has a file of its own, only all of them together show running sums.
    stated = [each.fragment for each in conversions if each.basis == "stated"]
    lengths = distinct_times(stated).lengths if stated else None
    by_bounds = lengths is not None and lengths.min() < lengths.max()
    rates, sums = [], []
    for each in conversions:
        sign, period = 1 if each.direction.way == "up" else -1, each.accumulation
        if period and (period.seconds is None or (by_bounds and each.basis == "stated")):
            sums.append(each.fragment.decoded(sign))
        else:
            rates.append(each.fragment.decoded(sign / ((period and period.seconds) or 1)))
    if sums:
        rates.append(merge_by_period(sums, "sum", window, notes, compare))
    return merge_by_period(rates, "mean", window, notes, compare)


def _check_against_values(
    conversions: Mapping[str, Sequence[_Conversion]], options: OpenOptions, notes: Notes
) -> None:
    """Stop and ask where the result would be no heat flux."""
    largest: dict[Accumulation | None, tuple[float, _Conversion]] = {}
    for flux, parts in conversions.items():
        kinds = defaultdict(list)
        for part in parts:
            kinds[part.kind].append(part)
        for alike in kinds.values():
            lead, field = alike[0], _converted(alike, Window(), Notes(), compare=False)
            may_be_sums = _may_be_summed_since(lead, field)
            limit = DOUBTFUL_FLUX[flux] if may_be_sums else IMPLAUSIBLE_FLUX
            sample = _sample(flux, field, limit, may_be_sums)
            size = mean_magnitude(sample)
            if size > limit and not options.accumulation:
                raise _wrong_size(lead, size, "large for a heat flux: its values may have been summed")
            if may_be_sums:
                notes.add("If the fluxes were summed after their download, give that period.", "accumulation")
            if size > largest.get(lead.accumulation, (0,))[0]:
                largest[lead.accumulation] = size, lead
            is_alone = flux == "sensible" and "latent" not in conversions
            _check_sign(lead, float(np.nanmean(sample)) if size and flux == "latent" else 0, is_alone)
    for size, lead in largest.values():
        # Arithmetic in xarray keeps all of a download but its packing.
        is_untouched = lead.fragment.origin.is_grib or lead.fragment.is_integer
        if lead.basis == "guess" and size < LEAST_FLUX and not is_untouched:
            doubt = "small for a heat flux. If it is in W m-2 already, the period is 1s"
            raise _wrong_size(lead, size, doubt)


def _may_be_summed_since(conversion: _Conversion, field: LazyField) -> bool:
    """Whether the period is a guess, and the times leave room for a longer one."""
    period, origin = conversion.accumulation, conversion.fragment.origin
    if not period or period.basis != "guess":
        return False
    is_known_product = origin.stream or origin.mars_class or period.seconds == 86_400
    has_room = not field.time.spacing <= (period.seconds or 3600) * SECOND
    return has_room and not (origin.is_download and is_known_product)


def _sample(flux: str, field: LazyField, limit: float, may_be_sums: bool) -> Frames:
    """The first frames, which are cheap, or frames from every season where the first leave a doubt."""
    is_cheap = not field.time.spacing < DAY or prod(field.shape) < BLOCK_VALUES
    if may_be_sums and is_cheap:  # a sum of a calm season's fluxes looks like a usual flux
        return field.scattered()
    head = field.head(values=2**17)
    is_usual = 1 < mean_magnitude(head) <= limit and (flux != "latent" or np.nanmean(head) > 0)
    return head if is_usual else field.scattered()


def _wrong_size(conversion: _Conversion, size: float, doubt: str) -> InputError:
    fragment, period = conversion.fragment, conversion.accumulation
    evidence, cure = (period.evidence, ASK_FOR_PERIOD) if period else ("as its units say", _ASK_OF_RATES)
    found = f"{fragment.name} in {fragment.source} would be about {size:,.4g} W m-2 ({evidence})"
    return InputError(f"{found}, which is too {doubt}. {cure}", "accumulation")


def _check_sign(conversion: _Conversion, evaporation: float, is_alone: bool) -> None:
    """Evaporation shows which way a latent flux points. Nothing shows it of a sensible one that is alone."""
    fragment, (way, why, basis) = conversion.fragment, conversion.direction
    name = f"{fragment.name} in {fragment.source}"
    if basis != "stated" and evaporation < (0 if basis == "name" else -MOST_CONDENSATION):
        doubt = f"Taken as positive {way}ward ({why}), {name} would show condensation, not evaporation."
        raise InputError(f"{doubt} {ASK_FOR_SIGN}", "positive")
    if basis == "name" and is_alone:
        raise InputError(
            f"{name} has the name that converters give every centre's flux. {ASK_FOR_SIGN}", "positive"
        )


def _note_conversion(flux: str, conversion: _Conversion, notes: Notes) -> None:
    name, (way, why, _), period = conversion.fragment.name, conversion.direction, conversion.accumulation
    if period is None:
        done = "unchanged" if way == "up" else "multiplied by -1"
        notes.add(f"{flux} is {name}, in W m-2, {way}ward ({why}): {done}.", "positive", way)
        return
    if period.seconds:
        sign = "" if way == "up" else "-"
        done = f"over {period.seconds / 3600:g} h, {way}ward: divided by {sign}{period.seconds:.0f}"
    elif period.restart == EACH_MONTH:
        done = f"over a month, {way}ward: divided by its seconds" + (", negated" if way == "down" else "")
    else:
        since = _SINCE[period.restart]
        done = f"since {since}, {way}ward: differenced, and divided by the seconds between"
        done += ", negated" if way == "down" else ""
    notes.add(f"{flux} is {name}, in J m-2 {done} ({period.evidence}).", "accumulation", period.option)
    notes.add(
        f"The file's fluxes are positive {way}ward ({why}). The result is positive upward.", "positive", way
    )

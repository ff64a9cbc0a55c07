"""Merged variables resampled, masked, summed and transformed, on one time axis."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from driftmap.axes.timeline import DAY, MONTH_SPREAD
from driftmap.core import limits
from driftmap.core.errors import InputError, listed
from driftmap.core.memo import Memo
from driftmap.readers.assembling import selection
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.variables import Selection
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.preparing.masks import hide_cells, land_to_hide
from driftmap.readers.preparing.resample import resample, wants_daily_means
from driftmap.readers.preparing.stations import split_by_place
from driftmap.readers.preparing.transforms import transformed
from driftmap.readers.producers.fluxes import FLUXES, flux_attrs

SHARED_FLUX_BYTES = 64 * 2**20


def prepare(
    variables: Selection, fragments: Sequence[Fragment], options: OpenOptions, notes: Notes
) -> list[LazyField]:
    """The fields to deliver. ``fragments`` is all that the files hold, which may include a land mask."""
    fields, fluxes, wanted = variables.fields, variables.fluxes, variables.wanted
    if options.mask == "land" and not fields[0].grid:
        raise InputError("A series has no grid, so it has no land to hide. Leave mask out.", "mask")
    to_mask = {f.name: f for f in fields if options.mask == "land" or f.name in fluxes}
    land = land_to_hide(next(iter(to_mask.values())), fragments, options.mask, notes) if to_mask else None
    fields = [field.between(-np.inf, variables.last) for field in _resample_all(variables, options, notes)]
    fields = [field for field in fields if field.time]
    fields = selection.align_times(fields, fluxes, bool(options.variables), notes)
    named = {f.name: hide_cells(f, land) if land is not None and f.name in to_mask else f for f in fields}
    if "total" in wanted and all(flux in named and flux in fluxes for flux in FLUXES):
        named |= _with_total(named["latent"], named["sensible"], shared=bool(set(FLUXES) & set(wanted)))
    fields = [named[name] for name in wanted if name in named]
    if not fields:
        raise InputError(f"The period holds no {listed(wanted)}. Choose another.", "start")
    values, cure = len(fields) * prod(fields[0].shape), "Choose fewer variables, a region or a period."
    limits.require_at_most(values, limits.MAX_VALUES, "Values", cure, "variables")
    for transform in options.transform or []:
        fields = transformed(fields, transform, notes)
    return split_by_place(fields, options.variables, notes)


def _resample_all(variables: Selection, options: OpenOptions, notes: Notes) -> list[LazyField]:
    fields, step = variables.fields, options.step
    if step == "auto" and any(wants_daily_means(f.time) for f in fields if f.name in variables.fluxes):
        step = "1D"
        why = "On sub-daily fluxes the drift is mostly the daily cycle, so they are resampled to days"
        notes.add(f'{why}. The step "native" keeps every time.', "step", step)
    if step is None or step in ("auto", "native"):
        if options.how != "mean":
            raise InputError("Nothing is resampled, so how would do nothing. Set a step, such as 1D.", "how")
        return fields
    finest = np.fmin.reduce([field.time.spacing for field in fields])

    def is_too_coarse(field: LazyField) -> bool:
        """Whether it is far coarser than the rest and was not asked for. ``align_times`` leaves it out."""
        is_wanted = options.variables or field.name in variables.fluxes or np.isnan(finest)
        return not is_wanted and not field.time.spacing <= max((1 + MONTH_SPREAD) * finest, DAY)

    return [field if is_too_coarse(field) else resample(field, step, options.how, notes) for field in fields]


def _with_total(latent: LazyField, sensible: LazyField, shared: bool) -> dict[str, LazyField]:
    """The fluxes and their sum. If ``shared``, a block of all three costs one reading of the files."""
    recent = Memo(SHARED_FLUX_BYTES if shared else 0, lambda frames: frames.nbytes)

    def block(field: LazyField, start: int, stop: int) -> Frames:
        size = 4 * (stop - start) * prod(field.frame)
        return recent((field.name, start, stop), partial(field.read, start, stop), size)

    def copied(field: LazyField) -> LazyField:
        return replace(field, read=lambda start, stop: block(field, start, stop).copy())

    def read(start: int, stop: int) -> Frames:
        return block(latent, start, stop) + block(sensible, start, stop)

    total = replace(latent, name="total", attrs=flux_attrs("total", latent.attrs), read=read)
    return {"latent": copied(latent), "sensible": copied(sensible), "total": total}

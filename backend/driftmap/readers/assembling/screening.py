"""What a variable's first values show: codes for no value that it does not declare, and its precision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import SAMPLED_FRAMES, Doubles, precision_for
from driftmap.readers.assembling.field import LARGEST_VALUE, Fragment, Packing
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.assumptions import Notes
from driftmap.readers.missing import is_code, outlying_code

SAMPLED_VALUES = 2**19
NEVER_CODES = (-99, 999)  # a grid has so many values that some are 99 or -9.99
# Ice or an outage may come only after the sample. These are looked for where no true value comes near them.
LATER_CODES = (-999.0, -999.9, -1000.0, -9999.0, -9999.9, -99_999.0, -32_767.0, -32_768.0, 9999.0, 1e20)


def screened(fragments: Sequence[Fragment], missing: Sequence[float] | None, notes: Notes) -> list[Fragment]:
    """One variable's fragments, with their codes for no value and the precision that they need.

    ``missing`` replaces the codes that are found, and an empty one also lifts the valid range.
    """
    stored = [each for each in fragments if not each.origin.is_table]  # tables have seen to their own
    if not stored or (missing is None and all(each.origin.is_download for each in stored)):
        return list(fragments)
    lead, sample = stored[0], _sample(stored)
    in_range = _is_in_range(sample, lead.packing)
    keeps_range = missing != [] and _is_range_believed(lead.name, sample, in_range, notes)
    if keeps_range:
        sample[~in_range] = np.nan
    codes = _find_codes(sample, lead.packing) if missing is None else list(missing)
    for code in codes:
        sample[is_code(sample, code)] = np.nan
        reason = "being a usual code for that" if missing is None else "as you set"
        where = f" in {lead.name}" if missing is None else ""
        notes.add(
            f"{code:.7g} means no value{where}, {reason}.", "missing", ",".join(f"{c:.10g}" for c in codes)
        )
    if missing is None and lead.packing.scale == 1:
        reach = np.fmax.reduce(np.abs(sample), axis=None)
        least = np.fmin.reduce(sample, axis=None)
        codes += [code for code in LATER_CODES if least > -abs(code) / 10 and 0 < reach < abs(code) / 3]
    if lead.packing.stored_type == np.float64:  # the values may have been float32 before
        codes += [float(np.float32(code)) for code in codes if abs(code) < LARGEST_VALUE]
    dtype = _precision(sample, lead)

    def amended(fragment: Fragment) -> Fragment:
        packing = fragment.packing
        every = dict.fromkeys([*packing.codes, *(_packed(code, packing) for code in codes)])
        packing = replace(packing if keeps_range else _without_range(packing), codes=tuple(every))
        return replace(fragment, packing=packing, dtype=dtype)

    return [each if each.origin.is_table else amended(each) for each in fragments]


def _without_range(packing: Packing) -> Packing:
    return replace(packing, low=-LARGEST_VALUE, high=LARGEST_VALUE)


def _sample(fragments: Sequence[Fragment]) -> Doubles:
    """The first frames on ``(time, cell)``, whether or not they are in the valid range."""
    parts = [
        replace(f, packing=_without_range(f.packing), dtype=np.float64) for f in fragments[:SAMPLED_FRAMES]
    ]
    field = merge_in_time([each.decoded() for each in parts], compare=False)
    frames = SAMPLED_FRAMES if _may_need_doubles(fragments[0].packing) else 1
    head = field.head(SAMPLED_VALUES, max(SAMPLED_VALUES, frames * field.frame[0] * field.frame[1]))
    return head.reshape(len(head), -1)


def _is_in_range(sample: Doubles, packing: Packing) -> NDArray[np.bool_]:
    low, high = sorted(end * packing.scale + packing.offset for end in (packing.low, packing.high))
    return ~((sample <= low) | (sample >= high))


def _is_range_believed(name: str, sample: Doubles, in_range: NDArray[np.bool_], notes: Notes) -> bool:
    """Unpacking or a change of units leaves the old range behind, which then shuts out the data itself."""
    if in_range.all():
        return True
    inside, outside = sample[in_range & ~np.isnan(sample)], sample[~in_range]
    if outside.size > inside.size and np.unique(outside).size > max(5, np.unique(inside).size):
        notes.add(f"The valid range that {name} states is not applied, as most of its values lie outside it.")
        return False
    notes.add(f"Values of {name} outside the valid range that it states are missing.", "missing")
    return True


def _find_codes(sample: Doubles, packing: Packing) -> list[float]:
    values, codes = sample.ravel(), []
    full_byte = 255 * packing.scale + packing.offset
    if packing.stored_type == np.uint8 and not packing.codes and is_code(values, full_byte).any():
        is_near = np.abs(values - full_byte) <= 20 * abs(packing.scale)
        codes += [full_byte] if is_code(values[is_near], full_byte).all() else []
    while (code := outlying_code(values, NEVER_CODES)) is not None:
        values = np.where(is_code(values, code), np.nan, values)
        codes.append(code)
    return codes


def _packed(code: float, packing: Packing) -> float:
    """A code as it is stored. One that the packing cannot hold is taken to be the stored number itself."""
    stored, dtype = (code - packing.offset) / packing.scale, packing.stored_type
    if dtype.kind == "f":
        return float(dtype.type(stored)) if abs(stored) < LARGEST_VALUE else np.nan
    is_whole = packing.scale != 1 or stored.is_integer()
    nearest = float(round(stored))
    return nearest if is_whole and np.iinfo(dtype).min <= nearest <= np.iinfo(dtype).max else float(code)


def _may_need_doubles(packing: Packing) -> bool:
    return packing.stored_type.itemsize > (4 if packing.stored_type.kind == "f" else 2) or packing.offset != 0


def _precision(sample: Doubles, fragment: Fragment) -> type[np.floating]:
    if not _may_need_doubles(fragment.packing):
        return np.float32
    if fragment.grid is None:
        return np.result_type(*{precision_for(series) for series in sample.T}).type
    return precision_for(sample)

"""Numbers that stand for no value: declared by the file, or codes such as -999 far from all other values."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import listed
from driftmap.readers.tables.table import ParsedTable

FLOAT32_MAX = float(np.finfo(np.float32).max)
_CODE = r"(?<![\w.])(-\d+(?:[.,]\d+)?(?:e[-+]?\d+)?|99[\d.]*|\d(?:\.\d*)?e\+?\d\d)(?![\w%]|\.\d)"
_MEANING = r"(?:missing|fill[ _]?value|no[ _-]?data|undef|absent|not available|invalid)"
_DECLARATIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_MEANING}[^\d]{{0,40}}?{_CODE}",
        rf"{_CODE}[^\d]{{0,30}}{_MEANING}",
        rf"^\s*{_CODE}\s*$",
    )
]
# Runs of nines, Campbell's 6999 and 7999, the ends of the integer types (also in tenths or hundredths), 1e20.
_USUAL_CODE = re.compile(
    r"-?99+(\.9+)?|-[09]\.99+|-?9999+\d(\.\d+)?|-?[67]999|-999\.25|-([5-8])\3{3,}|-777(\.7)?|-888(\.8)?|8888+"
    r"|-?327\.?6\.?[78]|655\.?3\.?5|-?214748364[78]|4294967295|-?[\d.]+e\+[23]\d|-1e\+(09|1\d)"
)


def mask_missing(table: ParsedTable) -> None:
    given = table.options.missing
    declared = _declared(table.remarks) if given is None else given
    masked: dict[tuple[float, bool], list[str]] = defaultdict(list)
    for column in table.columns:
        values = column.values.to_numpy()
        if max(-np.fmin.reduce(values), np.fmax.reduce(values)) > FLOAT32_MAX:
            beyond = np.abs(values) > FLOAT32_MAX
            table.notes.add(f"Infinite values, as on line {column.first(beyond)}, are missing.")
            values = np.where(beyond, np.nan, values)
        for code in declared:
            if (matches := _equal(values, code)).any():
                values = np.where(matches, np.nan, values)
                masked[code, True].append(column.name)
        while given is None and (usual := _outlying_code(values)) is not None:
            values = np.where(_equal(values, usual), np.nan, values)
            masked[usual, False].append(column.name)
        if given is None and (stray := _stray_value(values)) is not None:
            table.notes.add(
                f"{stray:.10g} comes again and again in {column.label}, far from its other values, and is "
                "kept. If it means no value, add it to missing.",
                "missing",
            )
        column.values = pd.Series(values, column.values.index, copy=False)
    codes = ",".join(dict.fromkeys(f"{code:.10g}" for code, _ in masked))
    for (code, is_declared), names in masked.items():
        place = f" in {listed(names)}" if all(names) else ""
        found = "as the file says" if is_declared else "being a usual code for that"
        reason = "as you set" if given else found
        table.notes.add(f"{code:.10g} means no value{place}, {reason}.", "missing", codes)


def _declared(remarks: list[str]) -> list[float]:
    found = (code for line in remarks for pattern in _DECLARATIONS for code in pattern.findall(line[:500]))
    numbers = (re.match(r"-?\d+(\.\d+)?(e[-+]?\d+)?", code.replace(",", ".").lower()) for code in found)
    return list(dict.fromkeys(float(number[0]) for number in numbers if number))[:20]


def _equal(values: NDArray[np.float64], code: float) -> NDArray[np.bool_]:
    # Codes pass through single precision on their way into files: -99.9 comes out as -99.90000153.
    slack = 1e-7 * abs(code)
    return (values >= code - slack) & (values <= code + slack)


def _outlying_code(values: NDArray[np.float64]) -> float | None:
    """A usual missing-value code that lies far from the other values: 99 is a direction, but no speed."""
    least = np.fmin.reduce(values)
    for code in (least, np.fmax.reduce(values)):
        if not _USUAL_CODE.fullmatch(f"{code:.10g}" if 2e9 < abs(code) < 5e9 else f"{code:.7g}"):
            continue
        rest = values[~(_equal(values, code) | np.isnan(values))]
        if not rest.size:
            return float(code)
        gap = rest.min() - code if code < 0 else code - rest.max()
        repeats = np.count_nonzero(values == code)
        if 0 < code < 999 and repeats == 1 and not (rest % 1).any():  # a large count
            continue
        if code == -0.99 and (repeats == 1 or rest.min() < 0):  # a correlation
            continue
        is_plain = code <= -999 or (abs(code) >= 999 and repeats > 1)
        if gap > (0.05 if is_plain else 0.5) * np.ptp(rest) and (is_plain or gap > 0.3 * abs(code)):
            return float(code)
    # A code may also lie among the values, if it is far commoner than its neighbours.
    for code in (-99.0, -99.9, -99.99, -999.0, -999.9):
        copies = np.count_nonzero(values == code) if least <= code else 0
        if copies >= 5 and copies > 0.9 * np.count_nonzero(np.abs(values - code) <= 1.5):
            return code
    return None


def _stray_value(values: NDArray[np.float64]) -> float | None:
    """A repeated extreme that looks like a code but is no usual one, such as a pressure of 0."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if np.count_nonzero(is_extreme := values == extreme) > 1:
            distances = np.abs(values[~is_extreme & ~np.isnan(values)] - extreme)
            if distances.size > 10 and distances.min() > 5 * np.ptp(distances) > 0:
                return float(extreme)
    return None

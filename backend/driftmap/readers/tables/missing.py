"""Numbers that stand for no value: declared by the file, or codes such as -999 far from all other values."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import listed
from driftmap.readers.missing import is_code, outlying_code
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
            if (matches := is_code(values, code)).any():
                values = np.where(matches, np.nan, values)
                masked[code, True].append(column.name)
        while given is None and (usual := outlying_code(values)) is not None:
            values = np.where(is_code(values, usual), np.nan, values)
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


def _stray_value(values: NDArray[np.float64]) -> float | None:
    """A repeated extreme that looks like a code but is no usual one, such as a pressure of 0."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if np.count_nonzero(is_extreme := values == extreme) > 1:
            distances = np.abs(values[~is_extreme & ~np.isnan(values)] - extreme)
            if distances.size > 10 and distances.min() > 5 * np.ptp(distances) > 0:
                return float(extreme)
    return None

"""The numbers that files use for no value without saying so."""

import re

import numpy as np
from numpy.typing import NDArray

# Runs of nines, Campbell's 6999 and 7999, the ends of the integer types (also in tenths or hundredths), and
# huge numbers such as 1e20, MERRA's 1e15 and GrADS's -9.99e8.
_USUAL_CODE = re.compile(
    r"-?99+(\.9+)?|-[09]\.99+|-?9999+\d(\.\d+)?|-?[67]999|-999\.25|-([5-8])\3{3,}|-777(\.7)?|-888(\.8)?|8888+"
    r"|-?327\.?6\.?[78]|655\.?3\.?5|-?214748364[78]|4294967295|-?[\d.]+e\+[23]\d|-1e\+09|-?1e\+1\d"
    r"|-9\.99+e\+\d\d"
)
_UNDER_ICE = -1000  # in HadISST


def is_code(values: NDArray[np.float64], code: float) -> NDArray[np.bool_]:
    # Codes pass through single precision on their way into files: -99.9 comes out as -99.90000153.
    slack = 1e-7 * abs(code)
    return (values >= code - slack) & (values <= code + slack)


def outlying_code(values: NDArray[np.float64], kept: tuple[float, float] = (0, 0)) -> float | None:
    """A usual missing-value code that lies far from the other values: 99 is a direction, but no speed.

    No number strictly within ``kept`` is taken for one.
    """
    least = np.fmin.reduce(values)
    for code in (least, np.fmax.reduce(values)):
        text = f"{code:.10g}" if 2e9 < abs(code) < 5e9 else f"{code:.7g}"
        if kept[0] < code < kept[1] or not (_USUAL_CODE.fullmatch(text) or code == _UNDER_ICE):
            continue
        matches = is_code(values, code)
        if np.unique(values[matches]).size > 2:
            continue  # a small signal on a mean of 32768 or 9999999. A code has two forms: single and double
        rest = values[~(matches | np.isnan(values))]
        if not rest.size:
            return float(code)
        gap = rest.min() - code if code < 0 else code - rest.max()
        if gap < 1e-4 * abs(code):
            continue
        repeats = np.count_nonzero(values == code)
        if 0 < code < 999 and repeats == 1 and not (rest % 1).any():  # a large count
            continue
        if code == -0.99 and (repeats == 1 or rest.min() < 0):  # a correlation
            continue
        if code == _UNDER_ICE and gap < max(900, np.ptp(rest)):  # a depth, or a round amount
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

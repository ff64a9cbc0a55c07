"""What vectorised loops over float32 need: aligned rows, and functions that call no C library."""

import numpy as np

from driftmap.core.arrays import Singles
from driftmap.core.kernel import kernel

SIGN = 0x80000000
CACHE_LINE = 16  # values


@kernel()
def aligned_rows(rows: int, least_width: int) -> Singles:
    """Empty rows that start on cache lines, because a vector that straddles two takes twice as long."""
    width = (least_width // CACHE_LINE + 1) * CACHE_LINE
    room = np.empty(rows * width + CACHE_LINE, np.float32)
    first = CACHE_LINE - np.int64(room.ctypes.data) // 4 % CACHE_LINE
    return room[first : first + rows * width].reshape(rows, width)


@kernel(fastmath={"contract"}, inline="always")
def exp2(power: np.float32, lowest: np.float32) -> np.float32:
    """``2 ** power`` to 2e-7, for a power of under 128. One below ``lowest``, or missing, counts as that."""
    power = power if power > lowest else lowest
    whole = np.floor(power)
    f = power - whole
    series = np.float32(0.00898934) + f * np.float32(0.0018775767)
    series = np.float32(0.24015361) + f * (np.float32(0.055826318) + f * series)
    series = np.float32(0.99999994) + f * (np.float32(0.69315308) + f * series)
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel(fastmath={"contract"}, inline="always")
def log2(value: np.float32) -> np.float32:
    """To 1e-7, from the float's exponent and the series of atanh."""
    bits = np.float32(value).view(np.int32)
    whole = np.int32(np.int32(bits - 0x3F3504F3) >> 23)  # leaves a factor between 1/sqrt(2) and sqrt(2)
    rest = np.int32(bits - (whole << 23)).view(np.float32)
    s = (rest - np.float32(1)) / (rest + np.float32(1))
    series = np.float32(1 / 3) + s * s * (np.float32(1 / 5) + s * s * np.float32(1 / 7))
    return np.float32(whole) + np.float32(2 / np.log(2)) * s * (np.float32(1) + s * s * series)


@kernel(inline="always")
def sort_key(bits: np.uint32) -> np.uint32:
    """A float's bits, with the negative ones flipped, so that they sort as the numbers do."""
    return np.uint32(bits ^ (np.uint32(np.int32(bits) >> 31) | np.uint32(SIGN)))


@kernel(inline="always")
def value_of(key: np.uint32) -> np.float32:
    """The float that has this ``sort_key``."""
    return np.uint32(key ^ (np.uint32(~np.int32(key) >> 31) | np.uint32(SIGN))).view(np.float32)

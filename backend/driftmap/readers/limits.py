"""The limits on input. Each is above the 44-year North Atlantic record and a global 0.25 degree grid."""

from driftmap.core.errors import LimitError

MAX_FILES = 200_000
MAX_ARCHIVE_DEPTH = 3
MAX_UNPACKED_BYTES = 200 * 10**9
# An archive may unpack to this many times its size, or to the small allowance whatever its size.
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 500 * 10**6
MAX_CELLS = 10_000_000
MAX_TIMES = 20_000_000
MAX_CHUNK_BYTES = 500 * 10**6
MAX_VARIABLES = 2_000
MAX_VALUES = 2 * 10**11


def require_at_most(count: float, limit: int, what: str, cure: str, field: str | None = None) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise LimitError(f"{what}: {count:,.0f}, and the limit is {limit:,}. {cure}", field)

"""The largest table that is read. A table is held in memory, unlike a grid."""

from driftmap.core.errors import LimitError

MAX_TEXT_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked
MAX_WORKBOOK_MEMBERS = 10_000
MAX_SHEET_CELLS = 10_000_000
MAX_TEXT_CELLS = 40_000_000
MAX_TEXTS = 3_000_000  # each takes ten times the memory of a number
MAX_ROWS = 12_000_000
MAX_COLUMNS = 1_000
MAX_LINE_LENGTH = 100_000


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(
            f"It has {count:,} {what}, and the limit for a table is {limit:,}. "
            "Keep only the rows and columns that you need, or save the data as NetCDF."
        )

"""What every import needs, loaded once by the process that imports are forked from."""

from driftmap.readers import checksum, open, summarize
from driftmap.synthetic import GENERATORS

__all__ = ["GENERATORS", "checksum", "open", "summarize"]

"""What every import needs, loaded once by the process that imports are forked from."""

from driftmap.jobs import conversion, isolation
from driftmap.readers import checksum, open, summarize

__all__ = ["checksum", "conversion", "isolation", "open", "summarize"]

"""Reading tables, beside a pandas call that is told the layout."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import driftmap
from benchmarks.measure import Row, Scale, best_time

EUROPEAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
# How each is written, and what pandas must be told to read it.
LAYOUTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "CSV with ISO dates": ({}, {"parse_dates": ["time"]}),
    "CSV with no time column": ({"index": False}, {}),
    "decimal commas, day first": (EUROPEAN, EUROPEAN | {"parse_dates": ["time"]}),
}


def hourly_table(rows: int) -> pd.DataFrame:
    times = pd.date_range("1910-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)).round(5), times, list("abc"))


def run(scale: Scale) -> Iterator[Row]:
    rows = 1_000_000 if scale == "full" else 2_000
    frame = hourly_table(rows)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, (writing, reading) in LAYOUTS.items():
            frame.to_csv(path, **writing)
            ours = best_time(lambda: driftmap.open(path).load())
            peer = best_time(partial(pd.read_csv, path, **reading))
            yield Row(
                f"{name}, {rows:,} rows",
                ours,
                "pandas.read_csv",
                peer,
                min_ratio=0.6 if scale == "full" else None,
            )

"""Every benchmark runs at toy size, so that none can rot. Their targets are not judged here."""

import math
from importlib import import_module

import pytest

from benchmarks.__main__ import NAMES, table_line


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_measures_something(name):
    rows = list(import_module(f"benchmarks.bench_{name}").run("toy"))
    assert rows
    for row in rows:
        assert math.isfinite(row.value), row
        assert row.name in table_line(row)

"""Commands that write dense maps, beside the least that they could take.

That is a script which only computes the result, from Python's start, and then a plain synced write of as many
bytes.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Row, best_time
from benchmarks.study.features import FEATURES
from benchmarks.study.local import run_command, run_script

TIMED = ("auto", "nonparametric", "joint")
MOST_SLOWER = 1.3
PIECE_BYTES = 2**24


def plain_write(path: Path, size: int) -> None:
    piece = memoryview(os.urandom(PIECE_BYTES))
    with path.open("wb") as file:
        for start in range(0, size, PIECE_BYTES):
            file.write(piece[: size - start])
        file.flush()
        os.fsync(file)


def command_row(path: Path, name: str) -> Row:
    feature, output = FEATURES[name], path.with_name("output.nc")
    script = run_script(path, name, 1)[0].seconds
    timing, size = run_command(path, feature, output), output.stat().st_size
    output.unlink()
    writing = best_time(partial(plain_write, output, size), 2)
    output.unlink()
    return Row(
        f"driftmap {feature.command}, {name}, {size / 1e9:.3g} GB",
        timing.seconds,
        f"a script ({script:.3g} s) and a plain write",
        script + writing,
        1 / MOST_SLOWER,
        peak_megabytes=timing.peak_megabytes,
    )


def rows(path: Path) -> Iterator[Row]:
    return (command_row(path, name) for name in TIMED)

"""One feature through the library, in a process of its own: ``python -m ... FILE FEATURE RUNS``.

It prints the seconds of the last run.
"""

import sys
from pathlib import Path
from time import perf_counter

import driftmap
from benchmarks.study.features import FEATURES, Feature


def compute(path: Path, feature: Feature) -> object:
    record = driftmap.open(path, mask="none")
    flux, parameters = record[feature.flux], feature.parameters
    match feature.command:
        case "estimate":
            return driftmap.estimate(flux, feature.method, **parameters)
        case "joint":
            return driftmap.estimate_joint(flux, record[parameters["partner"]])
        case "cells":
            return driftmap.estimate_cells(flux)
        case "forecast":
            return driftmap.forecast(flux)
        case "system":
            return driftmap.fit_system(record)
        case _:
            return driftmap.series.compare(flux.sel(parameters, method="nearest"))


if __name__ == "__main__":
    for _ in range(int(sys.argv[3])):
        start = perf_counter()
        compute(Path(sys.argv[1]), FEATURES[sys.argv[2]])
    print(perf_counter() - start)

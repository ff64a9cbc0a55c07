"""Jobs and views through REST, beside release 0.1.0 on a server of its own.

The servers take turns, so that both meet the same noise. Each first does the same work on a short period,
which loads its kernels. That release has no ``local`` method, so its views of the pooled one are the peer
of both.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import first_release
from benchmarks.measure import Row, best_time
from benchmarks.study.served import Served
from tests.support.server import running_server

SHORT = {"end": "2001-03-31"}
POOLED = "piecewise_linear"
VIEWS: dict[str, tuple[str, dict[str, Any]]] = {
    "The whole period's mean": ("map", {"statistic": "mean"}),
    "A trend map": ("map", {"statistic": "trend"}),
    "A Hovmoller diagram": ("hovmoller", {}),
    "Domain statistics": ("domain", {}),
    "The existence check": ("existence", {}),
}


def paper_row(new: Served, old: Served, repeats: int) -> Row:
    for served in (new, old):
        served.paper_jobs(**SHORT)
    turns = [(new.paper_jobs(), old.paper_jobs()) for _ in range(repeats)]
    ours, theirs = (min(timing.seconds for timing in each) for each in zip(*turns, strict=True))
    peak = max(timing.peak_megabytes for timing, _ in turns)
    return Row("The paper's four jobs", ours, first_release.NAME, theirs, 2, peak_megabytes=peak)


def view_rows(new: Served, old: Served, repeats: int) -> Iterator[Row]:
    fits = [(old, POOLED), (new, POOLED), (new, "local")]
    short, whole = (
        [(served, served.server.run(served.dataset, "latent", method, **period)) for served, method in fits]
        for period in (SHORT, {})
    )
    for title, (route, query) in VIEWS.items():
        for served, job in short:
            served.drain(f"/jobs/{job['id']}/{route}", query)
        turns = []
        for turn in range(repeats):
            # A request that differs a little, so that no cache answers it.
            own = (
                {"trim": 0.03 + turn / 1000} if route == "existence" else {"start": f"2001-01-{turn + 1:02}"}
            )
            calls = (
                partial(served.drain, f"/jobs/{job['id']}/{route}", query | own) for served, job in whole
            )
            turns.append([best_time(call, 1) for call in calls])
        theirs, *ours = map(min, zip(*turns, strict=True))
        for method, seconds in zip((POOLED, "local"), ours, strict=True):
            yield Row(f"{title}, {method}", seconds, first_release.NAME, theirs, 3)


def rows(path: Path, repeats: int) -> Iterator[Row]:
    folder = path.parent
    with (
        running_server(folder / "new", import_roots=folder) as server,
        running_server(folder / "old", import_roots=folder, python_path=first_release.source()) as peer,
    ):
        new, old = Served(server), Served(peer)
        for served in (new, old):
            served.import_row(path)
        yield paper_row(new, old, repeats)
        yield from view_rows(new, old, repeats)

"""REST and the browser, on an embedded server that has just started."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from benchmarks.measure import Row, best_time
from benchmarks.study.features import DAY, FEATURES, POINT, VIEWS, Feature
from benchmarks.study.timing import Timing, watched
from tests.support.browser import Dashboard, chromium
from tests.support.server import accepted

PAPER = {"nonparametric": 1000, "semiparametric": 100}


class Served:
    def __init__(self, server: Any) -> None:
        self.server = server
        self.jobs: dict[str, str] = {}

    def _timed(self, work: Any) -> Timing:
        return watched(self.server.process.pid, work)

    def import_row(self, path: Path) -> Row:
        def register() -> None:
            answer = self.server.http.post(
                "/datasets/from-server", json={"paths": [str(path)], "options": {"mask": "none"}}
            )
            self.dataset = self.server.wait_dataset(accepted(answer)["id"])

        timing = self._timed(register)
        return Row("import, REST", timing.seconds, peak_megabytes=timing.peak_megabytes)

    def job_row(self, name: str, feature: Feature, library: Row) -> Row:
        """From POST to succeeded. The first job is deleted, or the second would get its result."""

        def run() -> None:
            self.jobs[name] = self.server.run(
                self.dataset, feature.flux, feature.method, **feature.parameters
            )["id"]

        cold = self._timed(run)
        self._delete(self.jobs[name])
        warm = self._timed(run)
        peak = max(cold.peak_megabytes, warm.peak_megabytes)
        # A job that is done within a second has met the target for small jobs.
        target = 0.5 if warm.seconds > 1 else None
        return Row(
            f"{name}, REST",
            warm.seconds,
            "library",
            library.value,
            target,
            cold=cold.seconds,
            peak_megabytes=peak,
        )

    def paper_jobs(self, **period: str) -> Timing:
        """Both of the paper's methods on both fluxes, submitted together."""
        jobs: list[str] = []

        def run() -> None:
            for method, states in PAPER.items():
                for flux in ("latent", "sensible"):
                    job = self.server.submit(self.dataset, flux, method, K=states, window=1, **period)
                    jobs.append(job["id"])
            if failed := [job for job in map(self.server.wait_job, jobs) if job["status"] != "succeeded"]:
                raise RuntimeError(failed)

        timing = self._timed(run)
        for job in jobs:
            self._delete(job)
        return timing

    def view_rows(self, peers: dict[str, float]) -> Iterator[Row]:
        job = f"/jobs/{self.jobs['piecewise_linear']}"
        for name, (route, query) in VIEWS.items():
            minus = {"minus": self.jobs["nonparametric"]} if name == "difference" else {}
            get = partial(self.drain, f"{job}/{route}", query | minus)
            cold = self._timed(get)
            yield Row(
                f"{name}, REST",
                best_time(get),
                "xarray on dense maps",
                peers[name],
                cold=cold.seconds,
                peak_megabytes=cold.peak_megabytes,
            )
        export = self._timed(partial(self.drain, f"{job}/export.nc", {}))
        yield Row("dense export, REST", export.seconds, peak_megabytes=export.peak_megabytes)

    def browser_rows(self) -> Iterator[Row]:
        """From the address to a drawn page: cold in a new window, warm from the job list."""
        field, average = self.jobs["piecewise_linear"], urlencode({"period": "day", "day": DAY})
        pages = {
            "map and point series": f"{field}?{urlencode(POINT)}",
            "auto": f"{self.jobs['auto']}?{urlencode(POINT)}",
            "average year": f"{field}?{average}",
            "difference": f"{field}/compare?{average}&other={self.jobs['nonparametric']}",
        } | {name: job for name, job in self.jobs.items() if FEATURES[name].command != "estimate"}
        with chromium() as browser:
            for name, address in pages.items():
                window = Dashboard(browser, self.server.url, self.server.token)
                visit = partial(window.open, f"#/job/{address}")
                cold = best_time(visit, 1)
                window.open("#/jobs")
                yield Row(f"{name}, browser", best_time(visit, 1), cold=cold)
                if window.problems:
                    raise RuntimeError(window.problems)
                window.context.close()

    def drain(self, path: str, query: dict[str, Any]) -> None:
        with self.server.http.stream("GET", path, params=query) as answer:
            for _ in answer.raise_for_status().iter_raw():
                pass

    def _delete(self, job: str) -> None:
        self.server.http.delete(f"/jobs/{job}").raise_for_status()

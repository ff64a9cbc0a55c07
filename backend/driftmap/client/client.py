"""A server's datasets and jobs, from Python."""

import json
import logging
import os
import resource
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from driftmap.client.connection import Connection, ServerUnavailableError, locate
from driftmap.core.errors import DriftmapError, InputError
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.plotting import to_plotly
from driftmap.core.terminal import progress_bar

if TYPE_CHECKING:
    import plotly.graph_objects as go
    import xarray as xr

Resource = dict[str, Any]
"""A dataset or a job, as the REST API describes it."""
Reference = Resource | str
"""A record, or its id."""
PathLike = str | os.PathLike[str]

log = logging.getLogger(__name__)

PAGE = 200
OUTAGE_SECONDS = 60  # jobs outlive a server's restart, so waiting for one does too


class Client(Connection):
    """A connection to a Driftmap server.

    With no arguments it uses ``DRIFTMAP_URL`` and ``DRIFTMAP_TOKEN``, or else the server that runs on this
    machine. ``url`` may also be the whole link that ``driftmap serve`` prints.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        data_dir: PathLike | None = None,
        progress: bool = True,
    ) -> None:
        super().__init__(*locate(url, token, Path(data_dir) if data_dir else None))
        self.progress = progress
        self._layouts: dict[str, tuple[str, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(
        self,
        source: "PathLike | Sequence[PathLike] | xr.Dataset | xr.DataArray",
        name: str | None = None,
        **options: Any,
    ) -> Resource:
        """Upload files or an xarray object, and wait for the import. ``options`` are ``driftmap.open``'s."""
        with ExitStack() as stack:
            if hasattr(source, "to_netcdf"):
                path = Path(stack.enter_context(TemporaryDirectory())) / "data.nc"
                with NETCDF_LOCK:
                    source.to_netcdf(path)
                paths = [path]
            else:
                paths = _files(source)
            _allow_open_files(len(paths))
            files = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in paths]
            form = {"name": name or "", "options": json.dumps(_reading(options), default=str)}
            dataset = self.request("POST", "/datasets", files=files, data=form)
        return self._wait("datasets", dataset)

    def derive(self, dataset: Reference, name: str | None = None, **options: Any) -> Resource:
        """Read a dataset's original files again, with other options."""
        body = {"name": name, "options": _reading(options)}
        return self._wait("datasets", self.request("POST", f"{_path('datasets', dataset)}/derive", json=body))

    def generate(self, generator: str, **parameters: Any) -> Resource:
        """Make a synthetic dataset."""
        body = {"generator": generator, **parameters}
        return self._wait("datasets", self.request("POST", "/datasets/synthetic", json=body))

    def datasets(self, **filters: Any) -> list[Resource]:
        """The team's datasets, newest first. Filters: ``q``, ``status``, ``owner``."""
        return list(self._pages("/datasets", filters))

    def jobs(self, **filters: Any) -> list[Resource]:
        """The team's jobs, newest first. Filters: ``q``, ``status``, ``dataset``, ``method``, ``tag``."""
        return list(self._pages("/jobs", filters))

    def job(self, job: Reference) -> Resource:
        """A job as it stands now."""
        return self.request("GET", _path("jobs", job))

    def submit(
        self, dataset: Reference, flux: str | None = None, method: str | None = None, **fields: Any
    ) -> Resource:
        """Queue a job. ``fields`` are the method's parameters, and ``name``, ``tags`` and ``note``."""
        body = {"dataset": _id(dataset), "flux": flux, "method": method, **fields}
        return self.request("POST", "/jobs", json=body)

    def sweep(self, dataset: Reference, vary: dict[str, Sequence[Any]], **fields: Any) -> list[Resource]:
        """Queue one job for each combination of the values in ``vary``."""
        return self.request("POST", "/jobs/sweep", json=_sweep(dataset, vary, fields))

    def estimate_storage(
        self, dataset: Reference, vary: dict[str, Sequence[Any]] | None = None, **fields: Any
    ) -> Resource:
        """What a job, or with ``vary`` a sweep, would store: ``size`` in bytes. Nothing is queued."""
        return self.request("POST", "/jobs/estimate", json=_sweep(dataset, vary or {}, fields))

    def usage(self) -> Resource:
        """What you have queued and stored, beside one person's limits."""
        return self.request("GET", "/me/usage")

    def wait(self, job: Reference) -> Resource:
        """Wait until a job has succeeded. If it fails or is cancelled, raise an error with the cause."""
        return self._wait("jobs", self.job(job))

    def run(
        self, dataset: Reference, flux: str | None = None, method: str | None = None, **fields: Any
    ) -> Resource:
        """Submit a job and wait for it."""
        return self._wait("jobs", self.submit(dataset, flux, method, **fields))

    def cancel(self, job: Reference) -> Resource:
        """Cancel a job that is queued or running."""
        return self.request("POST", f"{_path('jobs', job)}/cancel")

    def rerun(self, job: Reference) -> Resource:
        """Queue a job again that failed, was cancelled, or whose result is damaged."""
        return self.request("POST", f"{_path('jobs', job)}/rerun")

    def delete_job(self, job: Reference) -> None:
        """Delete a job."""
        self.request("DELETE", _path("jobs", job))

    def cancel_jobs(self, jobs: Iterable[Reference]) -> Resource:
        """Cancel those that are queued or running. Gives their ``ids``."""
        return self.request("POST", "/jobs/cancel", json={"ids": list(map(_id, jobs))})

    def delete_jobs(self, jobs: Iterable[Reference], dry_run: bool = False) -> Resource:
        """Delete jobs. Gives their ``ids`` and ``owners``, and the bytes ``freed``; ``dry_run`` only asks."""
        return self.request(
            "POST", "/jobs/delete", json={"ids": list(map(_id, jobs))}, params={"dry_run": dry_run}
        )

    def rebuild(self, dataset: Reference) -> Resource:
        """If a dataset's stored file is damaged, import it again from its originals, and wait."""
        rebuilt = self._wait("datasets", self.request("POST", f"{_path('datasets', dataset)}/rebuild"))
        if rebuilt["error"]:
            raise DriftmapError(rebuilt["error"])
        return rebuilt

    def delete_dataset(self, dataset: Reference, confirm: bool = False) -> None:
        """Delete a dataset. One that has jobs needs ``confirm=True``, and loses them too."""
        self.request("DELETE", _path("datasets", dataset), params={"confirm": confirm})

    def result(self, job: Reference) -> "xr.Dataset":
        """What a job of any method stored. For a field method, its table over time and state."""
        return self.view(job, "result.nc")

    def describe(self, job: Reference) -> Resource:
        """A result's summary and axes, and the quantities, tables and figures that it has."""
        return self.request("GET", f"{_path('jobs', job)}/result")

    def maps(self, job: Reference, **subset: Any) -> "xr.Dataset":
        """A job's maps at every time, in memory. Cut a long record with ``start``, ``end`` or a box."""
        return self.view(job, f"{self._layout(job)[0]}export.nc", **subset)

    def map(self, job: Reference, quantity: str | None = None, **query: Any) -> "xr.DataArray":
        """One map of any job, at ``time`` or averaged over ``day_of_year``, ``month`` or ``season``."""
        prefix, word = self._layout(job)
        minus = query.pop("minus", None)
        view = self.view(job, f"{prefix}map", **{word: quantity, "minus": minus and _id(minus)} | query)
        return next(iter(view.data_vars.values()))

    def series(
        self, job: Reference, lat: float | None = None, lon: float | None = None, **query: Any
    ) -> "xr.Dataset":
        """A job's quantities through time at a point: for a field job, the value, drift and diffusion."""
        return self.view(job, f"{self._layout(job)[0]}series", lat=lat, lon=lon, **query)

    def plot(self, job: Reference, name: str | None = None, **options: Any) -> "go.Figure":
        """One of a job's figures, as the dashboard shows it. The default is its first."""
        from driftmap.core.parameters import choose

        found = self.describe(job)
        paths = {figure["name"]: figure["path"] for figure in found["figures"]}
        path = choose(paths, name or next(iter(paths), None), "figure", "figure")
        query = {found["spelling"].get(key, key): _ids(value) for key, value in options.items()}
        return to_plotly(self.request("GET", _path("jobs", job) + path, params=query))

    def view(self, job: Reference, route: str, **query: Any) -> "xr.Dataset":
        """Any route under ``/jobs/{id}`` that can answer in NetCDF."""
        return self._load(lambda target: self.save(job, route, target, **query))

    def save(self, job: Reference, route: str, path: PathLike, **query: Any) -> None:
        """Like ``view``, but streamed into a file."""
        form = {} if "." in route else {"format": "nc"}
        self.download(f"{_path('jobs', job)}/{route}", path, **form | query)

    def data(self, dataset: Reference) -> "xr.Dataset":
        """A dataset's values, in memory."""
        return self._load(lambda target: self.download(f"{_path('datasets', dataset)}/data.nc", target))

    def link(self, job: Reference) -> str:
        """The job's page in the dashboard."""
        return f"{self.url}/#/job/{_id(job)}"

    def _layout(self, job: Reference) -> tuple[str, str]:
        """Where a job's routes are, and its kind's word for a quantity."""
        if _id(job) not in self._layouts:
            found = self.describe(job)
            self._layouts[_id(job)] = (
                f"{found['path']}/".lstrip("/"),
                found["spelling"].get("quantity", "quantity"),
            )
        return self._layouts[_id(job)]

    @staticmethod
    def _load(download: Callable[[Path], None]) -> "xr.Dataset":
        import xarray as xr

        with TemporaryDirectory() as folder:
            target = Path(folder) / "download.nc"
            download(target)
            with NETCDF_LOCK:
                return xr.load_dataset(target, decode_timedelta=False)

    def _pages(self, path: str, filters: dict[str, Any]) -> Iterator[Resource]:
        for offset in count(0, PAGE):
            page = self.request("GET", path, params=filters | {"limit": PAGE, "offset": offset})
            yield from page["items"]
            if offset + PAGE >= page["total"]:
                return

    def _wait(self, collection: str, record: Resource) -> Resource:
        last_answer, told = monotonic(), None
        with progress_bar(record["name"], shown=self.progress) as report:
            while record["status"] in ("importing", "queued", "running"):
                try:
                    record = self.request("GET", _path(collection, record), params={"wait": 0.25})
                    last_answer = monotonic()
                except ServerUnavailableError:
                    if monotonic() - last_answer > OUTAGE_SECONDS:
                        raise
                    sleep(1)
                report(record["progress"])
                if record["stalled"] and record["stalled"] != told:
                    told = record["stalled"]
                    log.warning(told)
            if record["status"] not in ("ready", "succeeded"):
                cause = record["error"] or f"It was {record['status']}."
                raise DriftmapError(f"{record['name']} ({record['id']}): {cause}", record["error_field"])
        return record


def _id(reference: Reference) -> str:
    return reference if isinstance(reference, str) else reference["id"]


def _sweep(dataset: Reference, vary: dict[str, Sequence[Any]], fields: dict[str, Any]) -> dict[str, Any]:
    return {"dataset": _id(dataset), "vary": {name: list(values) for name, values in vary.items()}, **fields}


def _ids(value: Any) -> Any:
    """An option's value, with ids for any jobs in it."""
    if isinstance(value, list | tuple):
        return list(map(_ids, value))
    return _id(value) if isinstance(value, dict) else value


def _reading(options: dict[str, Any]) -> dict[str, Any]:
    """Reading options. To regrid, a server's dataset goes as its id, and data on this machine as its grid."""
    other = options.get("regrid")
    if isinstance(other, dict):
        return options | {"regrid": other.get("id", other)}
    if hasattr(other, "dims") or (isinstance(other, str | os.PathLike) and Path(other).exists()):
        from driftmap.readers import as_regrid

        return options | {"regrid": as_regrid(other)}
    return options


def _path(collection: str, reference: Reference) -> str:
    return f"/{collection}/{quote(_id(reference), safe='')}"


def _files(source: Any) -> list[Path]:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    paths = [Path(each).expanduser() for each in sources]
    for path in paths:
        if not path.is_file():
            raise InputError(
                f"{path} is not a file. Name the files themselves, and zip a Zarr folder first.", "files"
            )
    return paths


def _allow_open_files(more: int) -> None:
    """One request holds all its files open, and 44 years of monthly files pass macOS's limit of 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = more + 256
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))

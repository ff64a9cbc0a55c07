"""ERA5 heat fluxes from the Copernicus Climate Data Store (CDS), through its own client, a year at a time."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from driftmap.axes.region import Region, east_of
from driftmap.core.errors import DriftmapError, InputError, LimitError
from driftmap.core.files import written_aside
from driftmap.core.netcdf import NETCDF_LOCK

COLLECTION = "reanalysis-era5-single-levels"
FLUXES = ["surface_latent_heat_flux", "surface_sensible_heat_flux"]
HOURS = ["00:00", "06:00", "12:00", "18:00"]
FIRST_YEAR = 1940
PUBLISHED_AFTER = timedelta(days=7)
# ECMWF replaces a month of preliminary data (ERA5T, version 5) two to three months after it ends.
FINAL_AFTER_MONTHS = 3
# The client's own default is to keep trying for 16 hours. A download that stops can be resumed.
TRIES = 6
SECONDS_BETWEEN_TRIES = 30

_SITE = "https://cds.climate.copernicus.eu"
_KEY_HELP = (
    f"Copy your personal access token from {_SITE}/profile into the file ~/.cdsapirc, as these two lines:\n"
    f"url: {_SITE}/api\nkey: YOUR-TOKEN\nor set CDSAPI_URL and CDSAPI_KEY."
)
_STATUSES = {"accepted": "in the service's queue", "successful": "receiving"}
_RESUME = "Run the same command again: it keeps what has arrived."
_FILE_NAME = re.compile(r"era5_(?P<grid>.+)_(?:mask|(?P<year>\d{4})_(?P<first>\d\d)-(?P<last>\d\d))\.nc")

Month = tuple[int, int]  # the year, and the month in it


@dataclass(frozen=True)
class CdsRequest:
    """The months of one request, consecutive and in one year: at most 2,928 fields."""

    year: int
    months: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.year}_{self.months[0]:02}-{self.months[-1]:02}"


def parse_years(text: str, today: date) -> list[Month]:
    """The published months of years such as "1979-2022" or "1998,2015-2016"."""
    years: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{4})\s*(?:[-:\u2013]\s*(\d{4})\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not FIRST_YEAR <= first <= last <= today.year:
            raise InputError(
                f"{part!r} is not a year or a range of years from {FIRST_YEAR} to {today.year}. "
                "Write it like 1979-2022.",
                "years",
            )
        years.update(range(first, last + 1))
    latest = today - PUBLISHED_AFTER
    months = [(year, month) for year in sorted(years) for month in range(1, 13)]
    if published := [month for month in months if month < (latest.year, latest.month)]:
        return published
    raise InputError(f"No whole month of {text} is published yet. Choose an earlier year.", "years")


def request_area(region: Region, resolution: float) -> Region:
    """A region as the service takes it: ``east`` passes 180 across the date line, and no column repeats."""
    west = east_of(-180, region.west)
    return region._replace(west=west, east=west + (360 - resolution if region.width == 360 else region.width))


def missing_batches(folder: Path, grid_name: str, months: Sequence[Month], today: date) -> list[CdsRequest]:
    """The requests for the months that the folder lacks, and for files whose preliminary months are final."""
    present: set[Month] = set()
    needed = set(months)
    for path, held in _files(folder, grid_name).items():
        ages = [12 * (today.year - year) + today.month - month for year, month in _preliminary(path) & needed]
        (needed if max(ages, default=0) > FINAL_AFTER_MONTHS else present).update(held)
    wanted = enumerate(sorted(needed - present))
    runs = groupby(wanted, lambda item: (item[1][0], item[1][1] - item[0]))
    return [CdsRequest(year, tuple(month for _, (_, month) in run)) for (year, _), run in runs]


def _files(folder: Path, grid_name: str) -> dict[Path, set[Month]]:
    """The months in each file of fluxes, by its name."""
    files = {}
    for match in filter(None, (_FILE_NAME.fullmatch(path.name) for path in folder.glob("era5_*.nc"))):
        if match["grid"] != grid_name:
            raise InputError(
                f"{folder} holds {match[0]}, of another region or resolution. Choose another folder.",
                "output",
            )
        if match["year"]:
            held = range(int(match["first"]), int(match["last"]) + 1)
            files[folder / match[0]] = {(int(match["year"]), month) for month in held}
    return files


def _preliminary(path: Path) -> set[Month]:
    """The months in which a file has preliminary values. The service gives each time's version."""
    import netCDF4
    import numpy as np

    from driftmap.readers.sources.files import reading

    with reading(path.name), NETCDF_LOCK, netCDF4.Dataset(path) as file:
        if "expver" not in file.variables:
            return set()
        time, versions = file["valid_time"], np.atleast_1d(file["expver"][...]).astype(int)
        stamps = time[:][np.broadcast_to(versions != 1, time.shape)]
        return {(stamp.year, stamp.month) for stamp in np.asarray(netCDF4.num2date(stamps, time.units))}


def _remove_replaced(folder: Path, grid_name: str) -> None:
    """Delete a file with preliminary values once later ones hold all its months, and not before."""
    files, later = _files(folder, grid_name), set[Month]()
    for path in sorted(files, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        if files[path] <= later and _preliminary(path):
            path.unlink()
        later |= files[path]


def download(
    folder: Path,
    area: Region,
    resolution: float,
    months: Sequence[Month],
    today: date,
    report: Callable[[str], None],
) -> None:
    """Fill ``folder`` with the land mask and the fluxes of ``months``. ``report`` gets the progress."""
    grid_name = "_".join(f"{degrees:g}" for degrees in (*area, resolution)) + "deg"
    grid = {
        "area": [area.north, area.west, area.south, area.east],
        "grid": f"{resolution:g}/{resolution:g}",  # a list of two has been costed as two requests
    }
    _remove_replaced(folder, grid_name)
    pending = missing_batches(folder, grid_name, months, today)
    mask = folder / f"era5_{grid_name}_mask.nc"
    if not pending and mask.exists():
        return
    client = _connect(report)
    with _explained():
        folder.mkdir(parents=True, exist_ok=True)
    if not mask.exists():  # first, because so small a request soon shows a wrong key or licence
        report("Requesting the land mask.")
        year, month = months[0]
        when = {"year": [str(year)], "month": [f"{month:02}"], "day": ["01"], "time": ["06:00"]}
        _retrieve(client, grid | when | {"variable": ["land_sea_mask"]}, mask)
    while pending:
        batch = pending.pop(0)
        report(f"Requesting {batch.name.replace('_', ', months ')} ({len(pending)} more to go).")
        try:
            _retrieve(client, grid | _selection(batch), folder / f"era5_{grid_name}_{batch.name}.nc")
        except LimitError:
            if not (half := len(batch.months) // 2):
                raise
            pending[:0] = (
                CdsRequest(batch.year, batch.months[:half]),
                CdsRequest(batch.year, batch.months[half:]),
            )
        _remove_replaced(folder, grid_name)


def _selection(batch: CdsRequest) -> dict[str, list[str]]:
    return {
        "variable": FLUXES,
        "year": [str(batch.year)],
        "month": [f"{month:02}" for month in batch.months],
        "day": [f"{day:02}" for day in range(1, 32)],
        "time": HOURS,
    }


def _connect(report: Callable[[str], None]) -> Any:
    import cdsapi

    def show_status(message: str, *_: object) -> None:
        if status := re.fullmatch(r"status has been updated to (\w+)", message):
            report(f"  {_STATUSES.get(status[1], status[1])}")

    try:
        _, key, _ = cdsapi.api.get_url_key_verify(None, None, None)
    except Exception:  # the client raises nothing narrower
        raise InputError(f"No key for the Climate Data Store was found. {_KEY_HELP}") from None
    if not key or ":" in key:
        raise InputError(f"The key is empty, or of the retired form UID:KEY. {_KEY_HELP}")
    return cdsapi.Client(
        quiet=True,
        progress=False,
        retry_max=TRIES,
        sleep_max=SECONDS_BETWEEN_TRIES,
        info_callback=show_status,
    )


def _retrieve(client: Any, selection: dict[str, Any], path: Path) -> None:
    request = selection | {
        "product_type": ["reanalysis"],
        "data_format": "netcdf",
        "download_format": "unarchived",
    }
    with _explained(), written_aside(path) as temporary:
        client.retrieve(COLLECTION, request, str(temporary))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # the errors of requests are OSErrors
        text = " ".join(str(error).split())
        status = getattr(getattr(error, "response", None), "status_code", None)
        if re.search("licen[cs]e|terms|policies", text, re.IGNORECASE):
            raise InputError(
                "Your account has not accepted the ERA5 licence. Sign in, accept it at the foot of "
                f"{_SITE}/datasets/{COLLECTION}?tab=download and run this again. The service said: {text}"
            ) from None
        if re.search("too large|cost limit", text, re.IGNORECASE):
            raise LimitError(f"The service refuses even one month as too large. It said: {text}") from None
        if status in (401, 403):
            raise InputError(f"The Climate Data Store refused the key. {_KEY_HELP}") from None
        raise DriftmapError(f"The download stopped: {text}\n{_RESUME}") from None

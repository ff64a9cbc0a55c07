"""The commands that talk to a running server."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.options import DataDir
from driftmap.client.client import Client
from driftmap.core.terminal import console, print_table

Url = Annotated[
    str | None,
    typer.Option(help="The server. Default: DRIFTMAP_URL, or the local one. Its token is DRIFTMAP_TOKEN."),
]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, as `driftmap jobs` lists it.")]
Status = Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")]
Search = Annotated[str | None, typer.Argument(help="Words to look for.", show_default=False)]


def _owner(record: dict[str, Any]) -> str | None:
    return record["owner"] and record["owner"]["name"]


def _title(record: dict[str, Any]) -> str:
    unlabelled = record["synthetic"] and "synthetic" not in record["name"].lower()
    return record["name"] + (" (synthetic)" if unlabelled else "")


def _status(record: dict[str, Any]) -> str:
    return "damaged" if record["damage"] else "stalled" if record["stalled"] else record["status"]


def _explain_stall(records: list[dict[str, Any]]) -> None:
    if reason := next((record["stalled"] for record in records if record["stalled"]), None):
        console.print(reason, style="yellow", soft_wrap=True)


def datasets(search: Search = None, url: Url = None, data_dir: DataDir = None) -> None:
    """List a server's datasets, newest first."""
    with Client(url, data_dir=data_dir) as client:
        found = client.datasets(q=search)
    rows = [
        (d["id"], _title(d), _status(d), " ".join(v["name"] for v in d["variables"]), d["step"], _owner(d))
        for d in found
    ]
    print_table(["Id", "Name", "Status", "Variables", "Step", "Owner"], rows)
    _explain_stall(found)


def jobs(
    search: Search = None,
    status: Status = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """List a server's jobs, newest first."""
    with Client(url, data_dir=data_dir) as client:
        found = client.jobs(q=search, status=status)
    rows = [
        (job["id"], _title(job), job["dataset_name"], _status(job), f"{job['progress']:.0%}", _owner(job))
        for job in found
    ]
    print_table(["Id", "Name", "Dataset", "Status", "Done", "Owner"], rows)
    _explain_stall(found)


def export(
    job: JobId,
    output: Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file to write.")],
    start: Annotated[str | None, typer.Option(help="The first date of the maps.")] = None,
    end: Annotated[str | None, typer.Option(help="The last date of the maps.")] = None,
    table: Annotated[bool, typer.Option("--table", help="The compact table in place of dense maps.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Save a job's result as NetCDF: dense maps for a field method, and what is stored for the others."""
    with Client(url, data_dir=data_dir) as client:
        if client.wait(job)["kind"] == "field" and not table:
            client.save(job, "export.nc", output, start=start, end=end)
        elif start or end:
            raise typer.BadParameter("--start and --end cut dense maps only. Leave them out.")
        else:
            client.save(job, "result.nc", output)
    console.print(f"Wrote {output}", soft_wrap=True)

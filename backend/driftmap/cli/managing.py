"""``driftmap cancel`` and ``driftmap delete``, for one job or many."""

from typing import Annotated

import typer
from rich.filesize import decimal

from driftmap.cli.options import DataDir
from driftmap.cli.remote import Status, Url
from driftmap.client.client import Client
from driftmap.core.terminal import console

JobIds = Annotated[
    list[str] | None, typer.Argument(metavar="[JOB]...", help="Ids, as `driftmap jobs` lists them.")
]
Tag = Annotated[str | None, typer.Option(help="Your jobs with this tag.")]
OnDataset = Annotated[str | None, typer.Option(help="Your jobs on the dataset with this id.")]
All = Annotated[bool, typer.Option("--all", help="All your jobs.")]


def cancel(
    jobs: JobIds = None,
    tag: Tag = None,
    dataset: OnDataset = None,
    status: Status = None,
    everything: All = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Stop jobs that are queued or running: those named, or those of yours that match the options."""
    with Client(url, data_dir=data_dir) as client:
        chosen = _chosen(client, jobs, everything, tag=tag, dataset=dataset, status=status)
        if jobs and len(jobs) == 1:
            console.print(f"{client.cancel(jobs[0])['name']} is cancelled.")
        else:
            console.print(f"Cancelled {_count(len(client.cancel_jobs(chosen)['ids']))}.")


def delete(
    jobs: JobIds = None,
    tag: Tag = None,
    dataset: OnDataset = None,
    status: Status = None,
    everything: All = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Delete jobs: those named, or those of yours that match the options. A result goes with its last job."""
    with Client(url, data_dir=data_dir) as client:
        chosen = _chosen(client, jobs, everything, tag=tag, dataset=dataset, status=status)
        if chosen and not yes:
            planned = client.delete_jobs(chosen, dry_run=True)
            whose = ", ".join(f"{_count(owner['jobs'])} of {owner['name']}" for owner in planned["owners"])
            shared = f" Shared results stay, for {_count(planned['shared'])}." if planned["shared"] else ""
            question = f"This deletes {whose}, with {decimal(planned['freed'])} of results.{shared} Go ahead?"
            typer.confirm(question, abort=True)
        deleted = client.delete_jobs(chosen)
    console.print(f"Deleted {_count(len(deleted['ids']))}, which freed {decimal(deleted['freed'])}.")


def _chosen(client: Client, ids: list[str] | None, everything: bool, **filters: str | None) -> list[str]:
    if bool(ids) == (everything or any(filters.values())):
        raise typer.BadParameter("Give either the jobs' ids, or any of --tag, --dataset, --status and --all.")
    if "" in filters.values():  # as from a shell variable that is not set
        raise typer.BadParameter("An option is empty. Give it a value, or leave it out.")
    if ids:
        return [client.job(job)["id"] for job in ids]
    return [job["id"] for job in client.jobs(owner=client.request("GET", "/me")["id"], **filters)]


def _count(jobs: int) -> str:
    return "1 job" if jobs == 1 else f"{jobs:,} jobs"

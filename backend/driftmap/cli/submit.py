"""``driftmap submit``."""

from typing import Annotated, Any

import typer
from rich.filesize import decimal

from driftmap.cli.options import DataDir, with_options
from driftmap.cli.remote import Url
from driftmap.client.client import Client
from driftmap.core.errors import LimitError
from driftmap.core.terminal import console
from driftmap.registry import METHODS


def _storage(estimate: dict[str, Any]) -> str:
    if not estimate["new"]:
        return "It shares an identical job's result, and stores nothing more."
    used, most = (decimal(estimate["usage"][name]) for name in ("storage", "max_storage"))
    return f"It will store about {decimal(estimate['size'])}. You use {used} of {most}."


@with_options(parameters=list(METHODS.values()))
def command(
    dataset: Annotated[str, typer.Argument(help="A dataset's id, as `driftmap datasets` lists it.")],
    parameters: dict[str, Any],
    flux: Annotated[str | None, typer.Option(help="Any variable. Default: latent, or the only one.")] = None,
    name: Annotated[str | None, typer.Option(help="The job's name.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="A tag to find it by. May be repeated.")] = None,
    note: Annotated[str, typer.Option(help="A note for the team.")] = "",
    wait: Annotated[bool, typer.Option(help="Show its progress until it ends.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would store.")] = False,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Queue a job on a server. Each method takes only its own parameters."""
    with Client(url, data_dir=data_dir) as client:
        estimate = client.estimate_storage(dataset, flux=flux, **parameters)
        if estimate["refusal"]:
            raise LimitError(estimate["refusal"])
        console.print(_storage(estimate), soft_wrap=True)
        if dry_run:
            return
        job = client.submit(dataset, flux, name=name, tags=tag or [], note=note, **parameters)
        if wait:
            job = client.wait(job)
    console.print(f"Job {job['id']}: {job['status']}. See it at {client.link(job)}", soft_wrap=True)
    if job["stalled"]:
        console.print(job["stalled"], style="yellow", soft_wrap=True)

"""The ``driftmap`` command. Only the subcommand that is called gets imported, so help is instant."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from driftmap import __version__
from driftmap.cli.stopping import handling_stops, stopping_at_once
from driftmap.kinds import KINDS

OBJECTS_BETWEEN_COLLECTIONS = 100_000
LOCAL = "Analyse files, without a server"
# Panel -> command -> (place, summary). A place is "module:name", of a function or a group of commands,
# or empty for the command of a kind of result.
COMMANDS = {
    "Start here": {
        "serve": ("serve:command", "Run the dashboard, the REST API and a worker."),
    },
    LOCAL: {
        "inspect": ("inspect:command", "Show what files hold and what reading them assumes."),
        **{kind.command: ("", kind.summary) for kind in KINDS},
        "simulate": ("saved_models:simulate", "Draw surrogate series from a saved model."),
        "passage": (
            "saved_models:passage_time",
            "Give a saved model's stationary density and passage times.",
        ),
        "equation": ("saved_models:equation", "Write a saved model as a few terms, in text or LaTeX."),
        "events": ("saved_models:events", "Give a saved model's events and return levels."),
        "warning": ("saved_models:early_warning", "Test a saved model's record for early warnings."),
        "reproduce": ("reproduce:command", "Rebuild the tables of the series paper."),
        "download": ("download:app", "Download the ERA5 heat fluxes."),
    },
    "Work with a running server": {
        "upload": ("new_dataset:upload", "Upload files as a dataset."),
        "import": ("new_dataset:import_files", "Register files that are already on the server's disk."),
        "datasets": ("remote:datasets", "List datasets."),
        "submit": ("submit:command", "Submit a job and wait for it."),
        "jobs": ("remote:jobs", "List jobs."),
        "cancel": ("managing:cancel", "Cancel jobs."),
        "delete": ("managing:delete", "Delete jobs and their results."),
        "export": ("remote:export", "Save a job's result as NetCDF."),
    },
    "Run a team's server": {
        "worker": ("worker:command", "Run a worker."),
        "migrate": ("maintenance:migrate", "Bring the database up to date."),
        "users": ("users:app", "Invite and list people, and reset passwords."),
        "backup": ("maintenance:backup", "Make a consistent copy of everything stored."),
        "restore": ("maintenance:restore", "Fill an empty installation from a backup."),
    },
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"driftmap {__version__}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Reconstruct the drift and diffusion behind gridded heat fluxes and time series."""


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """The command line, with the subcommand that ``arguments`` names loaded and the others only listed."""
    app = typer.Typer(
        callback=_top_level,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for panel, commands in COMMANDS.items():
        for name, (place, summary) in commands.items():
            if name not in arguments[:1]:
                app.command(name, help=summary, rich_help_panel=panel)(lambda: None)
                continue
            if not place:
                from driftmap.cli.analyse import command_for

                app.command(name)(command_for([kind for kind in KINDS if kind.command == name]))
                continue
            command = resolve_name(f"driftmap.cli.{place}")
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def _option_hint(command: Any, field: str | None) -> str:
    """Messages name options as Python spells them. This gives the command's own spelling."""
    flags = [parameter.opts[0] for parameter in command.params if parameter.name == field]
    return f" [{flags[0]}]" if flags and flags[0].startswith("--") else ""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # The other commands have more than files to put right, so a stop unwinds them.
    is_local = any(name in COMMANDS[LOCAL] for name in arguments[:1])
    if is_local:
        # Imports and the compiler make many objects and little garbage. Searching them, as they come and
        # again at the exit, would take a third of a small command's time.
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    with stopping_at_once() if is_local else handling_stops(signal.default_int_handler):
        _run(arguments)


def _run(arguments: Sequence[str]) -> None:
    command: Any = typer.main.get_command(build_app(arguments))
    try:
        command(list(arguments), prog_name="driftmap")
    except Exception as error:
        from driftmap.core.errors import DriftmapError

        if not isinstance(error, DriftmapError | OSError):
            raise
        hint = _option_hint(command.commands[arguments[0]], getattr(error, "field", None))
        typer.secho(f"Error: {error}{hint}", fg="red", err=True)
        sys.exit(1)

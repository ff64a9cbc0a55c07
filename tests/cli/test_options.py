import subprocess
import sys
from typing import Literal

import pytest
import typer
from pydantic import Field
from typer.testing import CliRunner

from driftmap.cli.main import main
from driftmap.cli.options import with_options
from driftmap.core.parameters import Parameters


class First(Parameters):
    method: Literal["first"] = "first"
    K: int | None = Field(None, description="States [many].")
    region: tuple[float, float] | None = None
    names: tuple[str, ...] = ()
    label: str = ""


class Second(Parameters):
    method: Literal["second"] = "second"
    corrected: bool = False
    window: int | Literal["auto"] = "auto"


def invoke(*arguments):
    app, seen = typer.Typer(), {}

    @app.command()
    @with_options(parameters=[First, Second])
    def command(parameters: dict, output: str = "") -> None:
        seen.update(parameters)

    result = CliRunner().invoke(app, list(arguments))
    assert result.exit_code == 0, result.output
    return seen, result.output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], {}),
        (["--K", "20", "--label", "12"], {"K": 20, "label": "12"}),
        (["--k", "20", "--no-corrected"], {"K": 20, "corrected": False}),
        (["--region", "-1, 2", "--names", "sst"], {"region": ["-1", "2"], "names": ["sst"]}),
        (["--window", "auto"], {"window": "auto"}),
    ],
)
def test_only_given_options_reach_the_command(arguments, expected):
    assert invoke(*arguments)[0] == expected


def test_help_merges_the_models():
    text = invoke("--help")[1]
    assert "first, second" in text
    assert "States [many]." in text


def test_help_does_not_import_the_numeric_stack():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "driftmap", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "estimate" in run.stdout
    assert not imported & {"numpy", "pandas", "xarray", "numba", "scipy", "sqlalchemy"}


def test_an_error_gives_the_option_as_the_shell_spells_it(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["estimate", "any.nc", "-o", str(tmp_path / "maps.nc"), "--components", "3"])
    assert capsys.readouterr().err.endswith("check its spelling. [--components]\n")

"""Every import path, route, command, option and setting that the manual shows exists.

So do those that the manual of release 0.1.0 showed, because programs rely on them.
``first_release_names.json`` holds what ``manual.names`` finds in that manual.
"""

import json
import pkgutil
import re
from pathlib import Path

import pytest
import typer

from driftmap.api.app import create_app
from driftmap.cli.main import COMMANDS, build_app
from driftmap.store.settings import Settings
from tests.support import manual

FIRST_RELEASE = json.loads(Path(__file__).with_name("first_release_names.json").read_text())
TODAY = manual.names(manual.PAGES.values())
EXAMPLE_KIND = "exceedances"  # the reader adds it, as test_new_kind.py does
ANY_NAME = {"{name}", "NAME"}
OUTSIDE_THE_SCHEMA = {"/docs", "/openapi.json"}
# Read by the client, by the compose file and by the tests.
OTHER_VARIABLES = {"DRIFTMAP_URL", "DRIFTMAP_LISTEN", "DRIFTMAP_TEST_DATA"}


def assert_all_exist(kind, exists, *invented):
    """The invented names show that ``exists`` can say no."""
    assert len(TODAY[kind]) > len(FIRST_RELEASE[kind]) / 2, "the manual is not being read rightly"
    shown = sorted(name for name in {*TODAY[kind], *FIRST_RELEASE[kind]} if EXAMPLE_KIND not in name)
    assert [name for name in (*shown, *invented) if not exists(name)] == list(invented)


def test_import_paths():
    def exists(path):
        try:
            return pkgutil.resolve_name(path) is not None
        except (ImportError, AttributeError):
            return False

    assert_all_exist("import_paths", exists, "driftmap.fields.views.absent", "driftmap.absent.name")


@pytest.fixture
def operations(tmp_path):
    """Each route's verb, path and query parameters. A path that ends in a format stands once for each."""
    found = []
    for path, verbs in create_app(Settings(data_dir=tmp_path, database_url=None)).openapi()["paths"].items():
        for verb, operation in verbs.items():
            query = {item["name"] for item in operation.get("parameters", []) if item["in"] == "query"}
            for suffix in ("nc", "csv"):
                found.append(
                    (verb.upper(), re.sub(r"\{\w+\}", "{id}", path.replace("{format}", suffix)), query)
                )
    return found


def test_routes_and_their_parameters(operations):
    def exists(shown):
        verb, path, query = re.fullmatch(r"(?:([A-Z]+) )?([^?]*)\??(.*)", shown).groups()
        pattern = "/".join("[^/]+" if part in ANY_NAME else re.escape(part) for part in path.split("/"))
        pattern = f"^/api/v1{pattern}$" if verb else f"{pattern}$"
        asked = set(re.findall(r"(\w+)=", query))
        return path in OUTSIDE_THE_SCHEMA or any(
            asked <= known and verb in (None, own) and re.search(pattern, whole)
            for own, whole, known in operations
        )

    assert_all_exist("routes", exists, "/absent", "PUT /jobs", "GET /map", "/map?absent=")


def usages(words, command):
    """The command, each of its options, and the same for its subcommands."""
    options = [name for item in command.params for name in (*item.opts, *item.secondary_opts)]
    yield from (words, *options, *(f"{words} {option}" for option in options))
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from usages(f"{words} {name}", subcommand)
        yield from usages(words, subcommand)


def test_commands_and_their_options():
    known = set()
    for name in (name for panel in COMMANDS.values() for name in panel):
        known.update(usages(f"driftmap {name}", typer.main.get_command(build_app([name])).commands[name]))
    assert_all_exist("commands", known.__contains__, "driftmap absent", "driftmap serve --flux", "--absent")


def test_settings():
    known = {f"DRIFTMAP_{name.upper()}" for name in Settings.model_fields} | OTHER_VARIABLES
    assert_all_exist("settings", known.__contains__, "DRIFTMAP_ABSENT")
    assert known <= set(TODAY["settings"])

"""Command-line options: those that follow from Pydantic models, and the data folder's."""

import inspect
import json
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel
from rich.markup import escape

Command = Callable[..., None]
Schema = dict[str, Any]
Models = type[BaseModel] | Sequence[type[BaseModel]]

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Where datasets and results are kept. Default: DRIFTMAP_DATA_DIR, or your user's data folder.",
        show_default=False,
    ),
]

METAVARS = {"integer": "INTEGER", "number": "NUMBER", "array": "A,B,...", "object": "JSON"}


def with_options(**groups: Models) -> Callable[[Command], Command]:
    """Give a command one option per field of each group's models.

    The command's keyword of the group's name gets a dict of only the options that were given, for the
    model to validate. Options that the command declares itself are left alone.
    """

    def decorate(command: Command) -> Command:
        own = [
            p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name not in groups
        ]
        fields = {group: _fields(models) for group, models in groups.items()}
        added: dict[str, inspect.Parameter] = {}
        for group, schemas in fields.items():
            for name in [parameter.name for parameter in own] + list(added):
                schemas.pop(name, None)
            added |= {name: _option(name, schema, group) for name, schema in schemas.items()}

        @wraps(command)
        def wrapper(**values: Any) -> None:
            given = {name: value for name in added if (value := values.pop(name)) is not None}
            for group, schemas in fields.items():
                values[group] = {n: _parse(given[n], schema) for n, schema in schemas.items() if n in given}
            command(**values)

        parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in own] + list(added.values())
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


def _fields(models: Models) -> dict[str, Schema]:
    """Each field's schema, with the forms it may take under "forms" and merged over the models."""
    fields: dict[str, Schema] = {}
    for model in models if isinstance(models, Sequence) else [models]:
        whole = model.model_json_schema()
        for name, schema in whole["properties"].items():
            forms = [
                whole["$defs"][form["$ref"].rpartition("/")[2]] if "$ref" in form else form
                for form in schema.get("anyOf", [schema])
                if form.get("type") != "null"
            ]
            merged = fields.setdefault(name, schema | {"forms": []})
            merged["forms"] += forms
            if merged.get("default") != schema.get("default"):
                merged["default"] = None
    return fields


def _types(schema: Schema) -> set[str]:
    return {form.get("type", "string") for form in schema["forms"]}


def _option(name: str, schema: Schema, group: str) -> inspect.Parameter:
    flag = name.replace("_", "-")
    is_switch = _types(schema) == {"boolean"}
    spellings = (
        [f"--{flag}/--no-{flag}"] if is_switch else list(dict.fromkeys([f"--{flag}", f"--{flag.lower()}"]))
    )
    forms = [form.get("items") or form for form in schema["forms"]]
    choices = [c for form in forms for c in form.get("enum", [form["const"]] if "const" in form else [])]
    sentences = [schema.get("description") or f"{schema.get('title', name)}."]
    if choices:
        sentences.append(f"Choices: {', '.join(dict.fromkeys(map(str, choices)))}.")
    if schema.get("default") not in (None, "", []):
        sentences.append(f"Default: {schema['default']}.")
    option = typer.Option(
        *spellings,
        help=escape(" ".join(sentences)),
        metavar=None if is_switch else METAVARS.get(min(_types(schema)), "TEXT"),
        show_default=False,
        rich_help_panel=group.replace("_", " ").capitalize(),
    )
    annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parse(value: str | bool, schema: Schema) -> Any:
    """Text as the field's type. What is wrong with it is left for the model to say."""
    types = _types(schema)
    if isinstance(value, bool):
        return value
    if "array" in types and ("," in value or types == {"array"}):
        return [item.strip() for item in value.split(",")]
    # Where a dataset's id may stand, the model tells it from a number: an id can be all digits.
    is_text = "object" in types or not types & {"integer", "number"}
    if "string" in types and is_text and not value.startswith("{"):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value

"""A Griffe extension that lists a class's options in the API reference, as ``--help`` and the forms do."""

from typing import Any

import griffe

BASE = "driftmap.core.parameters.Parameters"
NAMES_OF_THE_CLASS = ("method", "generator")


def described(name: str, schema: dict[str, Any]) -> griffe.DocstringParameter:
    words = [schema.get("description", "")]
    if choices := schema.get("enum"):
        words.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if schema.get("default") not in (None, []):
        words.append(f"Default: `{schema['default']}`.")
    return griffe.DocstringParameter(name, description=" ".join(words))


class Options(griffe.Extension):
    def on_class(self, *, cls: griffe.Class, loader: griffe.GriffeLoader, **_: Any) -> None:
        if not cls.docstring or BASE not in (base.path for base in cls.mro()):
            return
        fields = griffe.dynamic_import(cls.path, loader.finder.search_paths).model_json_schema()["properties"]
        options = [described(name, field) for name, field in fields.items() if name not in NAMES_OF_THE_CLASS]
        cls.docstring.parsed.append(griffe.DocstringSectionParameters(options, "Options:"))

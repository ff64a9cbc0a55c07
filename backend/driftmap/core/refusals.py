"""What Pydantic refuses, in sentences. The JSON Schema that a form is drawn from says what is allowed."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from driftmap.core.errors import InputError

Schema = Mapping[str, Any]
Fault = Mapping[str, Any]
"""One of a ``ValidationError``'s ``errors()``."""

MOST_FAULTS = 5
LONGEST_QUOTE = 40

NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store it
NO_CONTROLS = r"^[^\x00-\x1f]*$"
WORD = r"^[A-Za-z0-9_-]{1,64}$"

_LEAVE_OUT = "It may belong to another method. Leave it out, or check its spelling."
_CONTROL = "holds a line break or another control character that cannot stand here. Remove it"
_PATTERNS = {NO_NUL: _CONTROL, NO_CONTROLS: _CONTROL, WORD: "must be 1 to 64 letters, digits, - or _"}
# By the first word of Pydantic's type of error: what a schema does not tell.
_SPECIAL = {
    "url": "must be an address that starts with http:// or https://",
    "byte": "must be a size, such as 500MB or 64GiB",
    "finite": "must be a finite number",
}
_NOUNS = {"integer": "a whole number", "number": "a number", "object": "a set of names with values"}
_BOUNDS = {
    "minimum": "no less than",
    "exclusiveMinimum": "above",
    "maximum": "no more than",
    "exclusiveMaximum": "below",
}


def refusal(faults: Sequence[Fault], schema: Schema) -> InputError:
    """A sentence for each fault. The error's ``field`` is the path of the first, such as ``tags.0``."""
    sentences = dict.fromkeys(_sentence(fault, schema) for fault in faults[:MOST_FAULTS])
    return InputError(" ".join(sentences), ".".join(map(str, faults[0]["loc"])) or None)


def _sentence(fault: Fault, root: Schema) -> str:
    kind, path, context = fault["type"], fault["loc"], fault.get("ctx", {})
    if kind in ("extra_forbidden", "invalid_key"):
        return _unknown(str(path[-1]), _locate(path[:-1], root)[1])
    label, forms = _locate(path, root)
    if kind == "value_error":  # a validator of ours, which gives the cure
        cure = f"{str(context['error']).rstrip('.')}."
        return f"{label} cannot be {_quoted(fault['input'])}. {cure}" if path else cure
    if kind == "json_invalid":
        return f"{label} is not valid JSON ({context['error']})."
    if kind == "string_unicode":
        return f"{label} holds text that is not valid Unicode. Correct it."
    if words := _PATTERNS.get(context.get("pattern")) or _SPECIAL.get(kind.partition("_")[0]):
        return f"{label} {words}."
    allowed = _allowed(forms, root)
    if kind == "missing":
        return f"{label} is missing. Give {allowed}."
    # Free text is not repeated: it may be a password.
    given = f", not {_quoted(fault['input'])}" if forms and all(map(_is_choice_or_number, forms)) else ""
    return f"{label} must be {allowed}{given}."


def _unknown(name: str, forms: Iterable[Schema]) -> str:
    known = {key.lower(): key for form in forms for key in form.get("properties", {})}
    near = get_close_matches(name[:LONGEST_QUOTE].lower(), known, 1, 0.75)
    cure = f"Did you mean {known[near[0]]}?" if near else _LEAVE_OUT
    return f"There is no option {_quoted(name)} here. {cure}"


def _forms(schema: Schema, root: Schema) -> list[Schema]:
    """The forms that a value may take, null apart."""
    if "$ref" in schema:
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return _forms(target, root)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [form for option in options for form in _forms(option, root)]
    return [] if schema.get("type") == "null" else [schema]


def _locate(path: Sequence[str | int], root: Schema) -> tuple[str, list[Schema]]:
    """What a form calls the value at a path, and the forms that it may take."""
    labels, forms = [], _forms(root, root)
    for key in path:
        if isinstance(key, int):
            found = [form["items"] for form in forms if "items" in form]
        else:
            found = [form["properties"][key] for form in forms if key in form.get("properties", {})]
            found = found or [
                own for form in forms if isinstance(own := form.get("additionalProperties"), dict)
            ]
        if found:  # any other key only names a member of a union
            labels.append(f"Item {key + 1}" if isinstance(key, int) else _label(key, found[0]))
            forms = [form for schema in found for form in _forms(schema, root)]
    return " of ".join(reversed(labels)) or "The request", forms


def _label(name: str, schema: Schema) -> str:
    """The title, with the name that programs use if that differs."""
    title, spaced = schema.get("title", ""), name.replace("_", " ")
    if title.lower() in ("", spaced.lower()):
        return spaced[:1].upper() + spaced[1:]
    return title if title.endswith((f"({name})", f"_{name.upper()}")) else f"{title} ({name})"


def _is_choice_or_number(form: Schema) -> bool:
    return "enum" in form or "const" in form or form.get("type") in ("boolean", "integer", "number")


def _allowed(forms: Sequence[Schema], root: Schema) -> str:
    *others, last = dict.fromkeys(words for form in forms for words in _options(form, root)) or ["a value"]
    return f"{', '.join(others)} or {last}" if others else last


def _options(form: Schema, root: Schema) -> list[str]:
    """What one form allows: each of its choices, or else one phrase."""
    if "enum" in form or "const" in form:
        return [str(choice) for choice in form.get("enum") or [form["const"]]]
    match form.get("type"):
        case "boolean":
            return ["true", "false"]
        case "string":
            size = _size(form.get("minLength"), form.get("maxLength"), "character")
            return [f"text{size}"]
        case "array":
            size = _size(form.get("minItems"), form.get("maxItems"), "item")
            return [f"a list{size}, each {_allowed(_forms(form.get('items', {}), root), root)}"]
        case kind:
            return [_NOUNS.get(str(kind), "a value") + _range(form)]


def _range(form: Schema) -> str:
    if "minimum" in form and "maximum" in form:
        return f" from {_written(form['minimum'])} to {_written(form['maximum'])}"
    return " and".join(f" {words} {_written(form[key])}" for key, words in _BOUNDS.items() if key in form)


def _size(least: int | None, most: int | None, noun: str) -> str:
    if not (last := most or least):
        return ""
    start = f"{least} to" if least and most else "at most" if most else "at least"
    return f" of {start} {_written(last)} {noun}{'s' * (last != 1)}"


def _written(number: float) -> str:
    """As people write it: 0.001, 1,000,000 and 1e-30."""
    digits, _, exponent = f"{number:,.12g}".partition("e")
    return f"{digits}e{int(exponent)}" if exponent else digits


def _quoted(value: Any) -> str:
    if value is None:
        return "empty"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "that large" if abs(value) > sys.float_info.max else _written(value)
    text = repr(value)
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"

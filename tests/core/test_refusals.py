"""Every refused value gets a sentence, whatever the model and the fault."""

import re

import pytest
from pydantic import ValidationError

import driftmap
from driftmap.api.routes.imports import ServerImport, UploadFields
from driftmap.api.schemas.common import Body, Tags
from driftmap.core.errors import InputError
from driftmap.core.refusals import refusal
from driftmap.readers import OpenOptions
from driftmap.registry import METHODS, RESULTS
from driftmap.store.settings import load_settings

VALIDATORS_WORDS = re.compile(r"should|Value error|Field required|\w\.\d+:|0{7}|\^\[|e\+|be a value")
WRONG = [None, True, -1e50, 0, 0.5, 7**500, float("nan"), "", "?\0", "\ud800", "x" * 20_000, b"\xff"]
WRONG += [[], [None], [-1e50, "?\0"], [1] * 3000, {1: 2}, {"lat": [100]}, object()]


class Tagged(Body):
    tags: Tags


def sentence(model, **values):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(values)
    return str(refusal(raised.value.errors(), model.model_json_schema()))


@pytest.mark.parametrize(
    ("options", "field", "expected"),
    [
        (
            {"time_step": 0},
            "time_step",
            "Time between rows (time_step) must be a number from 1e-12 to 1e12, not 0.",
        ),
        (
            {"member": 1.5},
            "member",
            "Ensemble member (member) must be a whole number from 0 to 1,000,000, not 1.5.",
        ),
        ({"how": "sum"}, "how", "Resample by (how) must be mean or last, not 'sum'."),
        (
            {"missing": [1, "x"]},
            "missing.1",
            "Item 2 of Missing-value codes (missing) must be a number, not 'x'.",
        ),
        ({"regoin": "x"}, "regoin", "There is no option 'regoin' here. Did you mean region?"),
        (
            {"regrid": {"lat": [100], "lon": [0]}},
            "regrid.grid.lat.0",
            "Item 1 of Lat of Regrid must be a number from -90.01 to 90.01, not 100.",
        ),
        (
            {"step": "often"},
            "step",
            "Time step (step) cannot be 'often'. Give a step such as 6h, 1D, 1W or 1MS, or auto or native.",
        ),
    ],
)
def test_a_sentence_names_the_field_as_its_form_does_and_says_what_is_allowed(options, field, expected):
    with pytest.raises(InputError) as raised:
        OpenOptions.parse(**options)
    assert (str(raised.value), raised.value.field) == (expected, field)


def test_a_model_that_is_called_refuses_alike():
    with pytest.raises(InputError, match=r"^Years must be a number from 0.01 to 100, not -1\.$"):
        driftmap.synthetic.Demo(years=-1)


def test_lists_and_missing_values():
    assert sentence(Tagged, tags=["x" * 51]) == "Item 1 of Tags must be text of 1 to 50 characters."
    assert (
        sentence(Tagged)
        == "Tags is missing. Give a list of at most 20 items, each text of 1 to 50 characters."
    )


def test_settings_are_named_as_in_the_environment(monkeypatch):
    for name, value in {"PUBLIC_URL": "user:secret", "MAX_UPLOAD": "much", "MAX_JOBS": "0"}.items():
        monkeypatch.setenv(f"DRIFTMAP_{name}", value)
    with pytest.raises(InputError) as raised:
        load_settings()
    assert str(raised.value) == (
        "DRIFTMAP_PUBLIC_URL must be an address that starts with http:// or https://. "
        "DRIFTMAP_MAX_UPLOAD must be a size, such as 500MB or 64GiB. "
        "DRIFTMAP_MAX_JOBS must be a whole number no less than 1, not '0'."
    )


@pytest.mark.slow
def test_no_wrong_value_of_any_option_gets_a_validators_text():
    views = [view for kind in RESULTS.values() for view in (*kind.tables.values(), *kind.figures.values())]
    models = {OpenOptions, Tagged, ServerImport, UploadFields, *METHODS.values()}
    models |= {*driftmap.synthetic.GENERATORS.values(), *(view.query for view in views)}
    kinds = set()
    for model in models:
        schema = model.model_json_schema()
        for name in [*model.model_fields, "unheard_of"]:
            for value in WRONG:
                try:
                    model.model_validate({name: value})
                except ValidationError as error:
                    kinds |= {fault["type"] for fault in error.errors()}
                    text = str(refusal(error.errors(), schema))
                    assert re.fullmatch(r"[A-Z].{10,900}[.?]", text), (model, name, text)
                    assert not VALIDATORS_WORDS.search(text), (model, name, text)
    assert len(kinds) > 25

"""A request that does not fit its route's schema is refused in sentences."""

import pytest

from tests.support.lab import refusal


@pytest.mark.parametrize(
    ("method", "path", "body", "field", "start"),
    [
        (
            "POST",
            "/jobs",
            {"dataset": "x", "tags": ["x" * 51]},
            "tags.0",
            "Item 1 of Tags must be text of 1 to 50",
        ),
        ("POST", "/jobs", {}, "dataset", "Dataset is missing. Give text."),
        ("POST", "/jobs", [], None, "The request must be a set of names with values."),
        ("POST", "/jobs/sweep", {"dataset": "x", "vary": {"K": 1}}, "vary.K", "K of Vary must be a list"),
        (
            "POST",
            "/datasets/synthetic",
            {"generator": "demo", "years": 0},
            "years",
            "Years must be a number from",
        ),
        ("GET", "/jobs?limit=0", None, "limit", "Limit must be a whole number from 1 to"),
        ("GET", "/jobs?status=lost", None, "status.0", "Item 1 of Status must be queued, running,"),
        ("GET", "/jobs/x?wait=long", None, "wait", "Wait must be a number from 0 to 30, not 'long'."),
    ],
)
def test_the_sentence_and_the_field(embedded_lab, method, path, body, field, start):
    assert refusal(embedded_lab.http.request(method, path, json=body), 422, field).startswith(start)


def test_a_views_option_is_named_as_its_route_spells_it(lab, dataset):
    job = lab.run(dataset, method="nonparametric", K=3)
    answer = lab.http.get(f"/jobs/{job['id']}/map", params={"south": 100})
    assert refusal(answer, 422, "south") == "South must be a number from -90 to 90, not '100'."

"""A logarithm keeps its variable's name, so whatever draws or saves it says what it is."""

import numpy as np
import pytest

from tests.support.lab import small_grid


@pytest.mark.slow
@pytest.mark.parametrize(("transform", "words"), [("log", "logarithm"), ("log_return", "log return")])
def test_figures_and_tables_say_so(server, transform, words):
    raw = np.exp(small_grid())
    raw["x"].attrs["units"] = "K"
    dataset = server.upload(raw, transform=[transform])["id"]
    job, place = server.run(dataset, method="nonparametric", K=3)["id"], {"lat": 35, "lon": -40}
    for route, query in ((f"datasets/{dataset}/figures/preview", {}), (f"jobs/{job}/figures/series", place)):
        answer = server.http.get(f"/{route}", params=query)
        assert answer.is_success, answer.text
        layout = answer.json()["layout"]
        titles = [axis["title"]["text"] for name, axis in layout.items() if name.startswith("yaxis")]
        assert f"x ({words})" in titles
    table = server.http.get(f"/jobs/{job}/series", params=place | {"format": "csv"}).text
    assert f"value ({words}) [1]" in table.splitlines()[0].split(",")

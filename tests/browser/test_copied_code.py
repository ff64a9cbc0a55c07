"""Copied Python fetches the numbers that the page has drawn, and says where its token is made."""

import numpy as np
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

POINT, BOX = "lat=30&lon=-45", "box=20,50,-60,-30"
PARAMETERS = {
    "semiparametric": {"K": 4, "window": 15},
    "joint": {"K": 3, "window": 15},
}
# The numbers of each map and trace, and those of each table's first column, which are rounded.
DRAWN = """() => [
  ...[...document.querySelectorAll("field-map")].map(({frame}) => [frame.values, 1e-4]),
  ...[...document.querySelectorAll("plot-chart")]
    .flatMap(({plot}) => plot?._fullData ?? [])
    .flatMap(({x, y, z}) => [x, y, z && [...z].flatMap((row) => [...row])].map((values) => [values, 1e-4])),
  ...[...document.querySelectorAll("tbody")].map(({rows}) => [
    [...rows].map(({cells}) => (cells[1]?.innerText ?? "").normalize("NFKC").replaceAll("\\u2212", "-"))
      .map((text) => parseFloat(text.replaceAll(",", "").replace(/\\s*\\u00d7\\s*10/, "e"))),
    0.01,
  ]),
].map(([values, tolerance]) => [[...(values ?? [])].filter(Number.isFinite), tolerance])"""


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("demo", years=2, lat_points=9, lon_points=10)["id"]


def is_drawn(view, drawn):
    """Whether one of its variables is a whole map or line, or its single values are a table's column."""
    arrays = [array.values for array in view.data_vars.values() if array.dtype.kind == "f"]
    if all(array.size == 1 for array in arrays):
        arrays = [np.ravel(arrays)]
    arrays += [row for array in arrays if array.ndim == 2 for row in [*array, *array.T]]
    if "share" in view:
        arrays.append(np.sqrt(view["share"].values))  # the phase plane's shading
    fetched = [np.sort(array[np.isfinite(array)]) for array in arrays]
    return any(
        len(values) == len(shown) > 2 and np.allclose(values, np.sort(shown), tolerance, 1e-6)
        for values in fetched
        for shown, tolerance in drawn
    )


@pytest.mark.parametrize(
    ("method", "views"),
    [
        (
            "semiparametric",
            [
                f"explore?coefficient=diffusion&period=season&season=JJA&{BOX}&span=2002-03-01,2002-05-01",
                "sheet?coefficient=diffusion&start=2002",
                f"sections?coefficient=diffusion&{BOX}&start=2002-03&end=2002-04",
                "domain?coefficient=diffusion&start=2002-03&end=2002-04",
                "model?time=2002-03-01",
                "existence?block=100&trim=0.1",
            ],
        ),
        (
            "joint",
            [f"explore?quantity=drift_y&time=2002-03-01&{POINT}", "domain?quantity=drift_y&start=2002-11"],
        ),
        ("cells", [f"explore?quantity=noise&{POINT}", f"explore?quantity=noise&{BOX}"]),
        (
            "forecast",
            [
                f"explore?statistic=probability&threshold=120&below=true&lead=3&open=verification&{POINT}",
                f"explore?statistic=std&open=verification&{BOX}",
            ],
        ),
    ],
)
def test_each_export_is_on_the_screen(dashboard, server, dataset, monkeypatch, method, views):
    monkeypatch.setenv("DRIFTMAP_TOKEN", server.token)
    dashboard.context.grant_permissions(["clipboard-read", "clipboard-write"])
    job, unlike = server.run(dataset, "latent", method, **PARAMETERS.get(method, {}))["id"], []
    for view in views:
        page = dashboard.open(f"#/job/{job}/{view}")
        page.get_by_role("button", name="Export").click()
        dashboard.settle()
        drawn, sections = page.evaluate(DRAWN), page.locator("section.export:not([aria-label^=Every])")
        expect(sections.first).to_be_visible()
        for section in sections.all():
            section.get_by_text("Copy as Python").click()
            code, names = section.locator("pre").inner_text(), {}
            assert f"{server.url}/#/account" in code
            exec(code, names)
            if not is_drawn(names["view"], drawn):
                unlike.append((view, code.splitlines()[-1]))
        page.keyboard.press("Escape")
    assert not unlike, "\n".join(map(str, unlike))

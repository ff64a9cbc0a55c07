"""The dashboard's shared modules, called in the page."""

import re

import pytest


def call(dashboard, module, body):
    return dashboard.page.evaluate(f"import('/js/{module}.js').then(async (module) => {{ {body} }})")


def test_text_helpers(dashboard):
    dashboard.open("#/jobs")
    rows = "[['=1+1', '-2+3', ' @x', 'a,\"b\"', -2, NaN, null]]"
    text = call(dashboard, "lib/download", f"return module.csv({rows}).text()")
    assert text == '\'=1+1,\'-2+3,\' @x,"a,""b""",-2,,\r\n'

    spellings = "['W m-2 day-1', 'W m**-2', 'K day-1/2', 'K day^(-0.5)', 'm2 s-2', '1', 'ppm CO2']"
    assert call(dashboard, "lib/format", f"return {spellings}.map((text) => module.units(text))") == [
        "W m⁻² day⁻¹", "W m⁻²", "K day⁻¹ᐟ²", "K day⁻¹ᐟ²", "m² s⁻²", "", "ppm CO2",
    ]  # fmt: skip


def test_values_in_a_template_stay_text(dashboard):
    dashboard.open("#/jobs")
    made = call(
        dashboard,
        "lib/lit",
        """const text = '"><i>{{0}}</i>';
        const body = document.createElement("tbody");
        module.render(module.html`<tr title=${text} class="a ${text}" ?hidden=${false}
          ><td>${[text, null, 0]}</td></tr>`, body);
        const [row] = body.rows;
        return [row.title, row.className, row.hidden, row.textContent, row.querySelector("i")];""",
    )
    text = '"><i>{{0}}</i>'
    assert made == [text, f"a {text}", False, f"{text}0", None]


def test_a_panel_keeps_its_answer_until_the_next_and_drops_a_late_one(dashboard):
    dashboard.open("#/jobs")
    seen = call(
        dashboard,
        "lib/page",
        """const [{ mount }, { panel }, { Problem }] = await Promise.all(
          ["lib/lit", "components/states", "lib/api"].map((name) => import(`/js/${name}.js`)));
        const page = new module.Page(document.createElement("div"), {});
        const asked = [];
        const loaded = page.load(["n"], () => new Promise((answer, fail) => asked.push({ answer, fail })));
        mount(page.root, () => panel(loaded, (value) => value), page.signal);
        const seen = [];
        for (const step of [
          () => {},
          () => asked[0].answer("first"),
          () => [1, 2].forEach((n) => page.set({ n, unrelated: n })),
          () => asked[2].answer("third"),
          () => asked[1].answer("second, late"),
          () => page.set({ unrelated: 3 }),
          () => (loaded.reload(), asked[3].fail(new Problem(503, { detail: "Down." }))),
          () => (page.root.querySelector("button").click(), asked[4].answer("again")),
        ]) {
          step();
          await new Promise((done) => setTimeout(done));
          const region = page.root.firstElementChild;
          seen.push([region.textContent.trim().replace(/\\s+/g, " "), region.ariaBusy === "true"]);
        }
        page.leave();
        return seen;""",
    )
    assert seen == [
        ["Loading…", True],
        ["first", False],
        ["first", True],
        ["third", False],
        ["third", False],
        ["third", False],
        ["Something went wrong Down. Try again", False],
        ["again", False],
    ]


@pytest.mark.slow
def test_no_page_prints_a_condition_or_an_object(dashboard, server, demo_jobs):
    job = server.http.get(f"/jobs/{demo_jobs['piecewise_linear']}").json()
    dashboard.expect_failure(401)  # the last has no invitation
    routes = ["jobs", "new", "datasets", "account", "admin", "sign-in", "join"]
    for route in [*routes, f"datasets/{job['dataset']}", f"job/{job['id']}"]:
        text = dashboard.open(f"#/{route}").locator("main").inner_text()
        assert text
        assert not re.findall(r"false|undefined|\[object |=>", text), route

"""The dashboard's shared modules, called in the page."""

import numpy as np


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

    made = call(
        dashboard,
        "lib/html",
        """const text = '"><i>{{0}}</i>';
        const row = module.element`<tr title=${text} class="a ${text}" hidden=${false}
          ><td>${[text, null, 0]}</td></tr>`;
        return [row.title, row.className, row.hidden, row.textContent, row.querySelector("i")];""",
    )
    text = '"><i>{{0}}</i>'
    assert made == [text, f"a {text}", False, f"{text}0", None]


def test_a_long_line_is_thinned_and_keeps_its_extremes(dashboard):
    dashboard.open("#/jobs")
    line = call(
        dashboard,
        "lib/traces",
        """const y = Array.from({length: 1e6}, (_, n) => Math.sin(n));
        Object.assign(y, {123457: 9, 123458: -7, 123000: null});
        return module.thinned({y});""",
    )
    assert len(line["y"]) <= 4000
    assert np.all(np.diff(line["x"]) >= 0)
    assert {(123457, 9), (123458, -7)} <= set(zip(line["x"], line["y"], strict=True))

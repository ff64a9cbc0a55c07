"""Draw the manual's figures from its examples: ``python -m scripts.figures [PAGE.md ...]``.

A page asks for a figure by showing the image ``images/PAGE/NAME.png``, where ``NAME`` is a variable to which
its example assigns a Plotly figure. So ``rates = result.plot()`` in ``local.md`` goes with::

    ![What the picture shows, for a reader who cannot see it](images/local/rates.png)

    *Its caption, which says whether the data is synthetic, or whose it is.*

The page's ``python`` blocks are run, and after them each ``py`` block that assigns such a name. Those may
open any file under ``DRIFTMAP_TEST_DATA`` by its bare name.
"""

import os
import shutil
import sys
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Browser
from plotly.graph_objects import Figure

from tests.support import manual
from tests.support.browser import chromium

WIDTH, SCALE = 820, 1.5


def figures_of(page: str) -> dict[str, Figure]:
    real = manual.real_example(page)
    with TemporaryDirectory() as folder, chdir(folder):
        if real:
            manual.link_files(Path(os.environ["DRIFTMAP_TEST_DATA"]), Path(folder))
        made: dict[str, Figure] = {}
        exec(compile(f"{manual.example(page)}\n{real}", page, "exec"), made)
    return {name: made[name] for name in manual.figure_names(page)}


def save(browser: Browser, figure: Figure, path: Path) -> None:
    with browser.new_page(viewport={"width": WIDTH, "height": 600}, device_scale_factor=SCALE) as window:
        window.set_content(figure.to_html(config={"staticPlot": True}, post_script="window.drawn = true"))
        window.wait_for_function("window.drawn")
        picture = Image.open(BytesIO(window.locator(".main-svg").first.screenshot()))
    path.parent.mkdir(exist_ok=True)
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)


def main(pages: list[str]) -> None:
    for page in filter(manual.figure_names, pages):
        figures = figures_of(page)
        folder = manual.ROOT / "docs" / "images" / Path(page).stem
        shutil.rmtree(folder, ignore_errors=True)
        with chromium() as browser:
            for name, figure in figures.items():
                save(browser, figure, folder / f"{name}.png")
        print(f"{page}: {', '.join(figures)}")


if __name__ == "__main__":
    main([Path(page).name for page in sys.argv[1:]] or list(manual.PAGES))

"""The dashboard in headless Chromium, against a server on loopback."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measure import Row, Scale
from tests.support.browser import Dashboard, chromium
from tests.support.server import running_server

PROJECTIONS = {
    "lambert": "Lambert equal-area",
    "robinson": "Robinson",
    "north": "north polar stereographic",
    "south": "south polar stereographic",
}

# Counts the screen refreshes that show a new date, so a frame that is never seen does not count.
PLAY = """async (frames) => {
  const title = document.querySelector("field-map .figure-title");
  const button = document.querySelector("time-control button");
  button.click();
  let [seen, shown, start] = [-1, title.textContent, 0];
  while (seen < frames) {
    await new Promise(requestAnimationFrame);
    if (title.textContent === shown) continue;
    shown = title.textContent;
    if (++seen === 0) start = performance.now();
  }
  button.click();
  return (performance.now() - start) / frames;
}"""

# The usual way, given its best case: the same coast and size, with every frame already in memory.
PLOTLY_HEATMAP = """async (frames) => {
  const map = document.querySelector("field-map");
  const { lat, lon, values, coast, limits: [zmin, zmax] } = map.frame;
  const rows = lat.map((_, row) => values.slice(row * lon.length, (row + 1) * lon.length));
  const all = Array.from({ length: frames + 1 }, (_, n) => rows.map((row) => row.map((value) => value + n)));
  const plot = document.createElement("div");
  const { clientWidth: width, clientHeight: height } = map.plot;
  const layout = { width, height, margin: { l: 52, t: 8, b: 26 } };
  map.replaceWith(plot);
  let start = 0;
  for (const z of all) {
    const cells = { type: "heatmap", x: lon, y: lat, z, zmin, zmax };
    await Plotly.react(plot, [cells, { x: coast.lon, y: coast.lat }], layout);
    await new Promise(requestAnimationFrame);
    start ||= performance.now();
  }
  return (performance.now() - start) / frames;
}"""

CHOOSE_POINT = """async (lat) => {
  const chart = document.querySelector("plot-chart");
  const drawn = new Promise((done) => chart.plot.once("plotly_react", done));
  const box = document.querySelector(".series input");
  const start = performance.now();
  box.value = lat;
  box.dispatchEvent(new Event("change"));
  await drawn;
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def _open_demo(window: Dashboard, server: Any, years: int, rows: int, columns: int) -> Any:
    dataset = server.generate("demo", years=years, lat_points=rows, lon_points=columns)
    return window.open(f"#/job/{server.run(dataset)['id']}?lat=30&lon=-45")


def playback(window: Dashboard, server: Any, full: bool) -> Iterator[Row]:
    rows, columns, frames = (161, 181, 200) if full else (21, 24, 4)
    page = _open_demo(window, server, 1, rows, columns)
    address = page.url.removeprefix(f"{server.url}/")

    def play(style: str, frames: int) -> float:
        page.goto("about:blank")  # so that no frame is in memory
        window.open(address + style).get_by_label("Frames a second").select_option("60")
        return page.evaluate(PLAY, frames)

    yield Row(
        f"Playback of {rows}x{columns}, fetching each frame: time a frame",
        play("", frames),
        "Plotly heatmap, frames in memory",
        page.evaluate(PLOTLY_HEATMAP, frames // 4),
        max_value=50,
        unit="ms",
    )
    # They take turns, so that a slow spell of the machine does not fall on one of them alone.
    turns = [
        [play(f"&projection={name}", frames // 2) for name in ("flat", *PROJECTIONS)] for _ in range(1 + full)
    ]
    plain, *others = map(min, zip(*turns, strict=True))
    for title, projected in zip(PROJECTIONS.values(), others, strict=True):
        yield Row(f"The same, {title}", projected, "Equirectangular", plain, min_ratio=0.9, unit="ms")
    yield Row("The same, with contours", play("&contours=true", frames // 4), "Without", plain, unit="ms")


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    with TemporaryDirectory() as folder, running_server(Path(folder)) as server, chromium() as browser:
        window = Dashboard(browser, server.url, server.token)
        yield from playback(window, server, full)

        def series_time(years: int) -> float:
            page = _open_demo(window, server, years, 21, 24)
            return median(page.evaluate(CHOOSE_POINT, lat) for lat in range(12, 48, 4 if full else 24))

        long, short = (44, 4) if full else (2, 1)
        yield Row(
            f"From choosing a point to its {long}-year series on screen",
            series_time(long),
            f"{short}-year series",
            series_time(short),
            min_ratio=0.75,
            unit="ms",
        )

"""The chart of the existence check."""

from typing import Any

from driftmap.core.result import Result
from driftmap.figures.builders import Figure, chart, line
from driftmap.figures.words import axis_title

TITLES = {"drift": "Drift a", "diffusion": "Diffusion b"}
MOST_NAMED_BLOCKS = 6


def existence(result: Result, coefficient: str, **options: Any) -> Figure:
    """The trimmed bounds of the drift or the diffusion in each block of steps."""
    check = result.view("existence", **options)
    time, trim, title = check["time"], check.attrs["trim"], TITLES[coefficient]
    return chart(
        f"{title}: quantiles of each block",
        [
            line(f"{100 * level:.3g}%", time, check[f"{coefficient}_{side}"], mode="lines+markers")
            for side, level in (("upper", 1 - trim), ("lower", trim))
        ],
        x=axis_title(time, "Start of the block"),
        y=axis_title(check[f"{coefficient}_upper"], title),
        height=280,
        xaxis={} if time.size > MOST_NAMED_BLOCKS else {"type": "category"},
    )

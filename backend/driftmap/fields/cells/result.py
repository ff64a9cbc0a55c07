"""The result of a per-cell fit."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from driftmap.core.quantity import Quantity, Scale
from driftmap.core.result import ResultView
from driftmap.fields.cells.method import Cells
from driftmap.fields.mapped import MAPS, MappedResult, as_quantity

QUANTITIES: dict[str, tuple[Scale, str]] = {
    "relaxation_time": (
        "sequential",
        "How long an anomaly takes to fall to 37% of its size, corrected for the finite step and for memory; "
        "under half a step, it means only that the decay is quicker than the data resolves.",
    ),
    "noise": ("sequential", "The strength of the random forcing, corrected for the finite step."),
    "noise_dependence": (
        "diverging",
        "The relative change of the noise for each standard deviation of the anomaly, "
        "positive where high values are the noisier ones.",
    ),
    "noise_curvature": (
        "diverging",
        "The relative growth of the noise's variance at one standard deviation to either side of normal.",
    ),
    "memory": (
        "diverging",
        "The correlation between one step's residual and the next, which is 0 for a Markov process.",
    ),
    "local_gain": (
        "diverging",
        "How much better the cell's own drift and noise predict held-out steps than one fit to all cells, "
        "as log-likelihood per step.",
    ),
    "spread": ("sequential", "The size of the departures from the cell's trend and seasonal cycle."),
    "relaxation_time_error": (
        "sequential",
        "The sampling error of the relaxation time from the cell's own series.",
    ),
    "count": ("sequential", "How many pairs of valid values, one step apart, the cell has."),
}
FINDINGS = (
    *("time_unit", "season", "first_time", "last_time", "harmonics", "cycle", "neighbours"),
    *("pooled_relaxation_time", "share_with_memory", "share_better_locally"),
)


class CellsResult(MappedResult):
    """Maps of each cell's relaxation time, noise and memory, which hold for the whole period."""

    methods = (Cells,)
    tables: ClassVar[Mapping[str, ResultView]] = MAPS
    description_route = "/cells"
    needs_output = False

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        attrs = self.table.attrs
        season = "" if attrs["season"] == "all" else f"{attrs['season']}, "
        when = f"{season}{attrs['first_time']} to {attrs['last_time']}"
        return {
            name: as_quantity(self.table[name].assign_attrs(when=when), meaning, scale)
            for name, (scale, meaning) in QUANTITIES.items()
        }

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        cycle = f"{attrs['harmonics']} of a cycle of {attrs['cycle']:.4g} {attrs['time_unit']}s"
        return {
            "Own fit predicts better than the pooled one": f"{attrs['share_better_locally']:.0%} of cells",
            "Memory beyond chance": f"{attrs['share_with_memory']:.0%} of cells",
            "Fitted": f"{self._fitted_cells:,} cells",
            "Period": self.template.attrs["when"],
            "Harmonics removed with the trend": cycle if attrs["harmonics"] else "none",
            "Shrinkage towards neighbours": attrs["neighbours"],
        }

    def details(self) -> dict[str, Any]:
        return {name: self.table.attrs[name] for name in FINDINGS} | {"cells": self._fitted_cells}

    @cached_property
    def _fitted_cells(self) -> int:
        return int(self.table["count"].count())

"""The result of a per-cell fit."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.core.quantity import Quantity
from driftmap.core.result import Query, ResultView
from driftmap.fields.cells.catalogue import QUANTITIES
from driftmap.fields.cells.decay import decay, has_decay
from driftmap.fields.cells.method import Cells
from driftmap.fields.cells.significance import stippling
from driftmap.fields.mapped import MAPS, PERCENTILES, MappedResult, as_quantity, on_grid
from driftmap.fields.tables.dots import StipplingQuery
from driftmap.figures.words import units
from driftmap.writers.files import write_table

FINDINGS = (
    *("time_unit", "season", "first_time", "last_time", "harmonics", "cycle", "neighbours"),
    *("pooled_relaxation_time", "share_with_memory", "share_better_locally", "share_growing"),
    *("sampling", "sampling_from", "wild_values", "flux_direction", "flux_direction_from", "feedback_lags"),
)
SAMPLINGS = {"means": "means over each step", "points": "samples at one instant"}
CHANCE = 0.01


class CellsResult(MappedResult):
    """Each cell's relaxation time, noise and memory, for the whole period. A series is one cell."""

    methods = (Cells,)
    tables: ClassVar[Mapping[str, ResultView]] = MAPS | {
        "significance": ResultView(
            stippling,
            StipplingQuery,
            available=lambda result: on_grid(result) and "own_memory" in result.table,
            slow=True,
            formats=(),
        )
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.figures,
        "decay": ResultView(decay, available=has_decay),
    }
    description_route = "/cells"
    needs_output = False

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        attrs = self.table.attrs
        season = "" if attrs["season"] == "all" else f"{attrs['season']}, "
        when = f"{season}{attrs['first_time']} to {attrs['last_time']}"
        return {
            name: as_quantity(self.table[name].assign_attrs(when=when), each.meaning, each.scale)
            for name, each in QUANTITIES.items()
            if name in self.table
        }

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        cycle = f"{attrs['harmonics']} of a cycle of {attrs['cycle']:.4g} {attrs['time_unit']}s"
        lines = self._of_grid() if on_grid(self) else self._of_series()
        if "feedback" in self.table:
            lines["Feedback of"] = f"{attrs['feedback_of']}, lagged {attrs['feedback_lags']}; positive damps"
            lines["Flux taken as"] = f"{attrs['flux_direction']}ward, from {attrs['flux_direction_from']}"
        if "sampling" in attrs:
            lines["Values taken as"] = f"{SAMPLINGS[attrs['sampling']]}, from {attrs['sampling_from']}"
        if attrs.get("wild_values"):
            lines["Wild values set aside"] = f"{attrs['wild_values']:,}"
        return lines | {
            "Period": self.template.attrs["when"],
            "Harmonics removed with the trend": cycle if attrs["harmonics"] else "none",
        }

    def details(self) -> dict[str, Any]:
        attrs = self.table.attrs
        return {name: attrs[name] for name in FINDINGS if name in attrs} | {"cells": self._cells("count")}

    def export(self, query: Query) -> xr.Dataset:
        """A series is one row."""
        return super().export(query) if on_grid(self) else super().export(query).expand_dims("cell")

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        if on_grid(self):
            return super().save(path, attrs, options, progress)
        return write_table(super().export(options).assign_attrs(attrs), path, self.title)

    def percentiles(self) -> dict[str, dict[str, float]]:
        """A series has none, and nor has a blank map."""

        def measure(name: str) -> dict[str, float]:
            found = np.nanquantile(self.table[name], list(PERCENTILES.values()))
            return dict(zip(PERCENTILES, found.tolist(), strict=True))

        return {name: measure(name) for name in self.quantities if on_grid(self) and self._cells(name)}

    def _cells(self, name: str) -> int:
        return int(self.table[name].count()) if name in self.table else 0

    def _of_grid(self) -> dict[str, str]:
        attrs, fitted = self.table.attrs, self._cells("count")
        lines = {
            "Own fit predicts better than the pooled one": f"{attrs['share_better_locally']:.0%} of cells",
            "Memory beyond chance": f"{attrs['share_with_memory']:.0%} of cells",
        }
        for words, cells in (
            ("Anomalies grow", fitted - self._cells("relaxation_time")),
            ("Two time scales", self._cells("slow_share")),
        ):
            lines |= {words: f"{cells:,} of {fitted:,} cells"} if cells else {}
        return lines | {"Fitted": f"{fitted:,} cells", "Shrinkage towards neighbours": attrs["neighbours"]}

    def _of_series(self) -> dict[str, str]:
        value = {name: float(self.table[name]) for name in self.quantities}
        unit = self.table.attrs["time_unit"]

        def with_error(name: str, after: str) -> str:
            error = value[f"{name}_error"]
            decimals = int(np.clip(1 - np.floor(np.log10(error or 1)), 0, 20))
            return f"{value[name]:,.{decimals}f} ± {error:,.{decimals}f} {after}".strip()

        rate = with_error("relaxation_rate", f"per {unit}")
        grows = np.isnan(value["relaxation_time"])
        chance = "beyond" if value["memory_p_value"] < CHANCE else "within"
        lines = {
            "Relaxation time": "none, as anomalies grow"
            if grows
            else with_error("relaxation_time", f"{unit}s"),
            "Relaxation rate": rate,
            "Noise level b": with_error("noise", units(self.quantities["noise"].units)),
            "Memory": f"{with_error('memory', '')}, {chance} chance",
        }
        if np.isfinite(value["slow_share"]):
            fast, slow = (float(f"{value[f'{speed}_relaxation_time']:.2g}") for speed in ("fast", "slow"))
            lines["Two time scales"] = (
                f"about {fast:g} and {slow:g} {unit}s; "
                f"the slow one holds {value['slow_share']:.0%} of the variance"
            )
        if "feedback" in value:
            known = np.isfinite(value["feedback"])
            lines["Heat-flux feedback"] = (
                with_error("feedback", units(self.quantities["feedback"].units))
                if known
                else "unknown, as anomalies do not outlast the lag"
            )
        return lines

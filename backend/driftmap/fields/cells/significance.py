"""Where a cell's estimate is more than chance, with the false discovery rate controlled.

Each cell gets Student's t from its own series alone, because shrinkage would spread a real effect to its
neighbours. The Benjamini-Hochberg procedure picks the cells (Benjamini and Hochberg 1995; Wilks 2016).
"""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes.grid import require_grid
from driftmap.core.arrays import Doubles
from driftmap.core.result import Result
from driftmap.fields.tables.dots import StipplingQuery, as_dots, untested
from driftmap.fields.tables.selection import chosen_field, subset, subtracted_field

# The stored value that tests each quantity, and the statistics that it is worked out from.
RATE = "own_relaxation_rate", "own_angle", "own_excess", "own_swell"
TESTED = {
    "relaxation_time": RATE,
    "relaxation_rate": RATE,
    "noise": ("own_noise", "own_innovation", "own_angle", "own_excess"),
    "memory": ("own_memory", "own_excess"),
    "feedback": ("feedback",),
}
SIGNED = ("memory", "relaxation_rate", "feedback")


def stippling(result: Result, query: StipplingQuery) -> dict[str, Any]:
    """The cells where the memory, the rate or the feedback is not zero, or where two jobs differ."""
    from scipy.stats import false_discovery_control

    require_grid(chosen_field(result, query))
    name, results = result.quantity(query).name, [result, *filter(None, [query.minus])]
    if query.minus:
        subtracted_field(result, query)
    if reason := _why_untested(name, results):
        return untested(reason)
    p_value = subset(p_values(name, [each.table for each in results]), query)
    tested, found = p_value.notnull().values, xr.zeros_like(p_value, bool)
    found.values[tested] = false_discovery_control(p_value.values[tested]) <= query.rate
    share, null = float(found.sum() / max(1, tested.sum())), "the other job" if query.minus else "zero"
    note = (
        f"Dots mark the {share:.0%} of cells that differ from {null}, each tested on its own series "
        f"at a false discovery rate of {100 * query.rate:g}%."
    )
    return as_dots(found, share, note)


def _why_untested(name: str, results: list[Result]) -> str | None:
    if name not in TESTED:
        return "This quantity has no standard error, so it cannot be tested."
    if not all(TESTED[name][0] in each.table for each in results):
        return "A job was stored without standard errors. Run it again to test it."
    if len(results) == 1 and name not in SIGNED:
        return "This quantity is positive by definition. Test the memory, the rate or a difference."
    return None


def p_values(name: str, tables: list[xr.Dataset]) -> xr.DataArray:
    """Two-sided, for the hypothesis that one job's quantity is 0, or that two jobs' are equal.

    Two jobs' errors are taken as independent, which is cautious if they share data. The roots of an AR(2)
    fit are far from normal, so the statistics behind them must differ too, by an F test.
    """
    from scipy.special import fdtrc

    def squared_t(variable: str) -> Doubles:
        values, errors = (
            np.array([table[each] for table in tables], float) for each in (variable, f"{variable}_error")
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            if variable == "own_noise":  # its error grows with it
                values, errors = np.log(values), errors / values
            return (values[0] - values[1:].sum(axis=0)) ** 2 / np.sum(errors**2, axis=0)

    if name == "memory" and len(tables) == 1:
        return tables[0]["memory_p_value"]
    freedom = np.min(
        [table["own_feedback_freedom" if name == "feedback" else "count"] for table in tables], axis=0
    )
    tested, *behind = map(squared_t, TESTED[name])
    found = fdtrc(1, freedom, tested)
    if behind and len(tables) > 1:
        terms = np.isfinite(behind).sum(axis=0).clip(1)  # a whole year has no swell
        found = np.maximum(found, fdtrc(terms, freedom, np.nansum(behind, axis=0) / terms))
    return tables[0]["count"].copy(data=found)

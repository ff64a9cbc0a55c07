"""What the study times, said once for all interfaces."""

from dataclasses import dataclass, field
from typing import Any

POINT = {"lat": 30, "lon": -40}
BOX = {"south": 20, "north": 40, "west": -60, "east": -40}
DAY = "01-15"


@dataclass(frozen=True)
class Feature:
    method: str
    command: str
    parameters: dict[str, Any] = field(default_factory=dict)
    flux: str = "latent"
    least_years: float = 0
    """Shorter records are refused, or give nothing worth timing."""


FEATURES = {
    "auto": Feature("auto", "estimate"),
    "nonparametric": Feature("nonparametric", "estimate"),
    "semiparametric": Feature("semiparametric", "estimate"),
    "piecewise_linear": Feature("piecewise_linear", "estimate"),
    "nonparametric, window 31": Feature("nonparametric", "estimate", {"window": 31}),
    "piecewise_linear, window 1": Feature("piecewise_linear", "estimate", {"window": 1}),
    "piecewise_linear, window 31": Feature("piecewise_linear", "estimate", {"window": 31}),
    "joint": Feature("joint", "joint", {"partner": "latent"}, "sensible"),
    "cells": Feature("cells", "cells", least_years=1),
    "forecast": Feature("forecast", "forecast", least_years=2),
    "system": Feature("system", "system", least_years=2),
    "series models at a point": Feature("compare", "fit", POINT, least_years=1),
}
# The route and query of each view. The difference is to the nonparametric job.
VIEWS: dict[str, tuple[str, dict[str, Any]]] = {
    "frame": ("map", {"index": 9}),
    "point series": ("series", POINT),
    "average year": ("map", {"day_of_year": DAY}),
    "difference": ("map", {"day_of_year": DAY}),
    "box mean": ("series", BOX),
}


def features_for(years: float) -> dict[str, Feature]:
    return {name: feature for name, feature in FEATURES.items() if years >= feature.least_years}

"""Models of one series: Kramers-Moyal, Mori-Zwanzig, empirical model reduction, and their hybrid."""

from driftmap.series.fitting import fit
from driftmap.series.methods import SCORINGS, compare
from driftmap.series.mixtures import MovingMixture, moving_mixture
from driftmap.series.model import Model, UnstableModelWarning
from driftmap.series.storage import load

METHODS = (*SCORINGS, MovingMixture)

__all__ = ["METHODS", "Model", "UnstableModelWarning", "compare", "fit", "load", "moving_mixture"]

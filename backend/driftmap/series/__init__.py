"""Models of one series: Kramers-Moyal, Mori-Zwanzig, empirical model reduction, and their hybrid."""

from driftmap.series.fitting import fit
from driftmap.series.methods import compare
from driftmap.series.mixtures import moving_mixture
from driftmap.series.model import Model, UnstableModelWarning, load

__all__ = ["Model", "UnstableModelWarning", "compare", "fit", "load", "moving_mixture"]

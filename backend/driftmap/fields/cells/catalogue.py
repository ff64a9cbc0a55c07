"""The quantities of a per-cell fit."""

from typing import NamedTuple

from driftmap.core.quantity import Scale


class Described(NamedTuple):
    label: str
    power: int
    """Of the variable's units, in the quantity's."""
    time_power: float
    scale: Scale | None
    meaning: str


QUANTITIES = {
    "relaxation_time": Described(
        "Relaxation time",
        0,
        1,
        "sequential",
        "How long an anomaly takes to fall to 37% of its size, corrected for the finite step, for averaging "
        "and for memory; blank where anomalies grow, and under half a step the data hardly resolves it.",
    ),
    "noise": Described(
        "Noise level b",
        1,
        -0.5,
        "sequential",
        "The strength of the random forcing, corrected for the finite step and for averaging.",
    ),
    "noise_dependence": Described(
        "Change of noise with the anomaly",
        0,
        0,
        "diverging",
        "The relative change of the noise for each standard deviation of the anomaly, "
        "positive where high values are the noisier ones.",
    ),
    "noise_curvature": Described(
        "Growth of noise at both extremes",
        0,
        0,
        "diverging",
        "The relative growth of the noise's variance at one standard deviation to either side of normal.",
    ),
    "memory": Described(
        "Memory of the residuals",
        0,
        0,
        "diverging",
        "The correlation between one step's residual and the next, beyond what averaging gives, "
        "which is 0 for a Markov process.",
    ),
    "local_gain": Described(
        "Held-out gain of the local fit",
        0,
        0,
        "diverging",
        "How much better the cell's own drift and noise predict held-out steps than one fit to all cells, "
        "as log-likelihood per step.",
    ),
    "spread": Described(
        "Standard deviation of the anomaly",
        1,
        0,
        "sequential",
        "The size of the departures from the cell's trend and seasonal cycle.",
    ),
    "relaxation_time_error": Described(
        "Standard error of the relaxation time",
        0,
        1,
        "sequential",
        "The sampling error of the relaxation time.",
    ),
    "count": Described(
        "Increments", 0, 0, "sequential", "How many pairs of valid values, one step apart, the cell has."
    ),
    "relaxation_rate": Described(
        "Relaxation rate",
        0,
        -1,
        None,
        "The inverse of the relaxation time, and negative where anomalies grow during the season.",
    ),
    "relaxation_rate_error": Described(
        "Standard error of the relaxation rate",
        0,
        -1,
        "sequential",
        "The sampling error of the relaxation rate.",
    ),
    "noise_error": Described(
        "Standard error of the noise level", 1, -0.5, "sequential", "The sampling error of the noise level."
    ),
    "memory_error": Described(
        "Standard error of the memory", 0, 0, "sequential", "The sampling error of the memory."
    ),
    "memory_p_value": Described(
        "p-value of the memory",
        0,
        0,
        "sequential",
        "The chance of this much memory in the cell's own series if the process has none.",
    ),
    "fast_relaxation_time": Described(
        "Fast relaxation time",
        0,
        1,
        "sequential",
        "The quicker of two time scales; blank where one is enough.",
    ),
    "slow_relaxation_time": Described(
        "Slow relaxation time",
        0,
        1,
        "sequential",
        "The slower of two time scales; blank where one is enough.",
    ),
    "slow_share": Described(
        "Slow share of the variance",
        0,
        0,
        "sequential",
        "The share of the anomaly's variance that the slower time scale holds; blank where one is enough.",
    ),
    "feedback": Described(
        "Heat-flux feedback",
        0,
        0,
        "diverging",
        "The extra heat that the sea loses for each degree that it is warmer, positive where the flux damps "
        "anomalies; blank where they do not last long enough to tell.",
    ),
    "feedback_error": Described(
        "Standard error of the feedback", 0, 0, "sequential", "The sampling error of the heat-flux feedback."
    ),
}

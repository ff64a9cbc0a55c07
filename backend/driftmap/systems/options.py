"""What a user can ask of a fit."""

from typing import Literal, Self

from pydantic import Field

from driftmap.core import limits
from driftmap.core.parameters import Parameters, TypedDate
from driftmap.stats.cycle import Harmonics

LINEAR_INVERSE = {"seasonal": False, "quadratic": False, "state_noise": False, "levels": 0, "shrink": False}
AS_SUPPORTED = "Omitted, as far as held-out blocks support it."


class SystemOptions(Parameters):
    train_until: TypedDate | None = Field(
        None,
        title="Train until",
        description="The last date that the fit sees. Later times score it. Omitted, it sees all, and is "
        "scored by a second fit to the first two thirds.",
    )
    model: Literal["auto", "lim"] = Field(
        "auto",
        title="Model",
        description="lim is the textbook linear inverse model: each part that is not asked for is off.",
    )
    seasonal: bool | None = Field(
        None, title="Seasonal cycle", description=f"In the operator and in the noise. {AS_SUPPORTED}"
    )
    quadratic: bool | None = Field(
        None, title="Quadratic terms", description=f"A few products of two variables. {AS_SUPPORTED}"
    )
    state_noise: bool | None = Field(
        None, title="State-dependent noise", description=f"Its size follows the variables. {AS_SUPPORTED}"
    )
    levels: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_MODEL_ORDER,
        title="Residual levels",
        description="How many past residuals the model remembers, as in EMR. Omitted, up to 3.",
    )
    shrink: bool | None = Field(
        None,
        title="Shrink weak terms",
        description="Pull poorly known coefficients towards zero. On, unless the model is lim.",
    )
    modes: int | None = Field(
        None,
        ge=1,
        le=limits.MAX_SYSTEM_VARIABLES,
        title="EOFs of each field",
        description="Omitted, the number that forecasts held-out blocks best, up to 20.",
    )
    harmonics: Harmonics = None
    trend: bool = Field(
        False, title="Remove a trend", description="Take a line from each variable. Forecasts continue it."
    )
    cycle: float | None = Field(
        None,
        ge=0,
        le=1e15,
        title="Length of the cycle",
        description="The seasonal cycle's length in the unit of time. Omitted, it is a year for dates, "
        "and there is none when times are plain numbers.",
    )

    def spelled_out(self) -> Self:
        """With what ``model`` stands for filled in."""
        implied = LINEAR_INVERSE if self.model == "lim" else {"shrink": True}
        return self.model_copy(update={key: on for key, on in implied.items() if getattr(self, key) is None})

"""Which variable is analysed when the user names none."""

import xarray as xr

from driftmap.core.errors import InputError

DEFAULT_FLUX = "latent"


def default_flux(dataset: xr.Dataset) -> str:
    """The dataset's only variable, or else its latent heat flux."""
    names = list(map(str, dataset.data_vars))
    if len(names) == 1:
        return names[0]
    if DEFAULT_FLUX in names:
        return DEFAULT_FLUX
    raise InputError(f"Name the variable to analyse in flux. Choose one of: {', '.join(names)}.", "flux")

"""Small synthetic files, laid out as each producer lays out its own."""

import eccodes
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap
from driftmap import InputError, readers

ECMWF = {"GRIB_centre": "ecmf"}
TENTHS = {"lat": 48 - 0.1 * np.arange(3), "lon": 10 + 0.1 * np.arange(4)}
SEA = {"lat": np.array([41.0, 40.5, 40.0]), "lon": np.array([-41.0, -40.5, -40.0, -39.5])}


def times(count, step="6h", start="2001-01-01"):
    return pd.date_range(start, periods=count, freq=step)


def flux(count, seed=0, shape=(3, 4)):
    """Upward fluxes in W m-2, in the file's order of rows."""
    return np.random.default_rng(seed).uniform(60, 140, (count, *shape))


def grid(time, attrs=None, lat=SEA["lat"], lon=SEA["lon"], time_name="time", **variables):
    """Each variable is its values, or its values and attributes."""
    dims = (time_name, "latitude", "longitude")
    arrays = {name: (dims, *v) if isinstance(v, tuple) else (dims, v) for name, v in variables.items()}
    return xr.Dataset(arrays, dict(zip(dims, (time, lat, lon), strict=True)), attrs)


def era5(time, upward, seconds=3600, attrs=None, variable_attrs=None, **layout):
    stated = {"units": "J m**-2", "standard_name": "surface_upward_latent_heat_flux"} | (variable_attrs or {})
    return grid(time, attrs, slhf=(-upward * seconds, stated), **layout)


def save(data, path, **options):
    data.to_netcdf(path, **options)
    return path


def said(dataset):
    return " ".join(assumption.text for assumption in readers.assumptions_of(dataset))


def asked_for(path, **options):
    """The option that a refusal names."""
    with pytest.raises(InputError) as raised:
        driftmap.open(path, **options)
    return raised.value.field


def stream(name):
    """The attributes of a download from the Climate Data Store."""
    history = f'GRIB to CDM+CF via cfgrib with {{"filter_by_keys": {{"stream": ["{name}"]}}}}'
    return ECMWF | {"history": history}


def assert_upward(array, upward, **tolerance):
    np.testing.assert_allclose(array.values, upward[:, ::-1], **{"rtol": 1e-5} | tolerance)


def grib_message(values, stamp, sample="regular_ll_sfc_grib1", **keys):
    """A message on the SEA grid. The caller releases it."""
    message = eccodes.codes_grib_new_from_samples(sample)
    layout = {
        "Nj": 3,
        "Ni": 4,
        "latitudeOfFirstGridPointInDegrees": 41.0,
        "latitudeOfLastGridPointInDegrees": 40.0,
        "longitudeOfFirstGridPointInDegrees": 319.0,
        "longitudeOfLastGridPointInDegrees": 320.5,
        "iDirectionIncrementInDegrees": 0.5,
        "jDirectionIncrementInDegrees": 0.5,
        "dataDate": int(f"{stamp:%Y%m%d}"),
        "dataTime": 100 * stamp.hour,
        "bitsPerValue": 24,
    }
    for key, value in (layout | keys).items():
        eccodes.codes_set(message, key, value)
    if np.isnan(values).any():
        eccodes.codes_set(message, "bitmapPresent", 1)
    eccodes.codes_set_values(message, np.nan_to_num(values, nan=9999).ravel())
    return message


def save_grib(path, time, values, **keys):
    with path.open("ab") as file:
        for stamp, frame in zip(time, values, strict=True):
            message = grib_message(frame, stamp, **keys)
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    return path

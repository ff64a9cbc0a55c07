"""The record that a model was fitted to. It travels with the model, so that answers can be set beside it."""

import numpy as np
import xarray as xr

RECORD, RECORD_TIME = "record", "record_time"


def with_record(dataset: xr.Dataset, record: xr.DataArray | None) -> xr.Dataset:
    """A model's or a comparison's file, with the modelled values on their own time axis."""
    if record is None:
        return dataset
    coords = {}
    if "time" in record.coords:
        times, attrs = record["time"].values, record["time"].attrs
        if times.dtype.kind == "m":
            times, attrs = times / np.timedelta64(1, "D"), {"units": "day"}
        coords[RECORD_TIME] = (RECORD_TIME, times, attrs)
    return dataset.assign({RECORD: xr.DataArray(record.values, coords, RECORD_TIME)})


def record_in(dataset: xr.Dataset) -> xr.DataArray | None:
    return dataset[RECORD].rename({RECORD_TIME: "time"}) if RECORD in dataset else None

import csv
import io

import numpy as np
import pytest
import xarray as xr

from driftmap.writers.cf import as_cf
from driftmap.writers.spreadsheet import to_csv


def test_users_text_stays_text_and_numbers_stay_numbers():
    data = xr.DataArray([-1.5, np.nan], {"name": ["@SUM(A1)", 'a,"b"']}, name="=1+1")
    assert list(csv.reader(io.StringIO(to_csv(data.assign_attrs(units="K", synthetic="true"))))) == [
        ["name", "'=1+1 [K]", "data"],
        ["'@SUM(A1)", "-1.5", "synthetic"],
        ['a,"b"', "", "synthetic"],
    ]


@pytest.mark.parametrize(
    ("units", "readable", "noted"),
    [
        ("W m-2 day-1", "W m-2 day-1", False),
        ("W m-2 day-0.5", "W m-2", True),
        ("W m-2 day-0.5 decade-1", "W m-2 decade-1", True),
        ("step-1", "1", True),
        ("K time unit-1", "K", True),
        ("K time unit-0.5", "K", True),
        ("m of water equivalent day-1", "m day-1", False),
    ],
)
def test_units_beyond_udunits_are_kept_in_words(units, readable, noted):
    dataset = xr.Dataset({"b": ("x", [1.0], {"units": units})})
    attrs = as_cf(dataset).b.attrs
    assert (attrs["units"], units in attrs["long_name"]) == (readable, noted)
    assert dataset.b.attrs == {"units": units}

from typing import Literal

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.core.analysis import Analysis, Stage, add_up, run, split
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.parameters import Parameters


class Centred(Analysis):
    method: Literal["centred"] = "centred"

    def stages(self, inputs):
        values, shards = inputs[0].values, split(inputs[0].size, 2**20)
        return [
            Stage("sum", shards, lambda state, rows: {"sum": values[rows].sum(keepdims=True)}, add_up),
            Stage("centre", shards, lambda state, rows: {"x": values[rows] - state["sum"] / values.size}),
        ]

    def finalize(self, inputs, state):
        return xr.Dataset({"x": ("time", state["x"])})


def test_stages_pass_their_state_on_and_keep_shard_order():
    fractions = []
    result = run(Centred(), (xr.DataArray(np.arange(101.0)),), fractions.append)
    assert result["x"].values.tolist() == list(range(-50, 51))
    assert result.attrs["method"] == "centred"
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@given(st.integers(1, 20_000), st.integers(1, 2**25))
def test_shards_cover_the_range_once(length, values_each):
    shards = split(length, values_each)
    assert [index for shard in shards for index in range(shard.start, shard.stop)] == list(range(length))
    assert all(shard.stop > shard.start for shard in shards)


def test_an_unknown_parameter_is_named():
    with pytest.raises(InputError, match="windw") as raised:
        Centred.parse(windw=3)
    assert raised.value.field == "windw"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def write_half():
        with written_aside(tmp_path / "maps.nc") as temporary:
            temporary.write_text("half")
            raise OSError("disk full")

    (tmp_path / "maps.nc").write_text("whole")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_any_unknown_parameter_is_an_input_error():
    with pytest.raises(InputError, match="cls"):
        Parameters.parse(cls=1)

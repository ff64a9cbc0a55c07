import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import driftmap
from driftmap.core import analysis, lazy
from driftmap.fields.binning import record
from driftmap.fields.binning.states import assign_states, look_up, pool_windows, state_index
from tests.fields.samples import as_field, quantile_edges, reference_maps, simulate, student

PAPER_METHODS = ["nonparametric", "semiparametric"]


def assert_matches_reference(data, method, K, window, moment="variance"):
    maps = driftmap.estimate(data, method, K=K, window=window, moment=moment).maps()
    for name, expected in zip(maps, reference_maps(data, method, K, window, moment), strict=True):
        np.testing.assert_allclose(maps[name], expected, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("method", PAPER_METHODS)
@pytest.mark.parametrize("moment", ["variance", "raw"])
@pytest.mark.parametrize("window", [1, 4, 7, 200])
def test_equals_the_numpy_reference(method, moment, window):
    data, _, _ = simulate(noise=student(4))
    data.values[:, :3, :4] = data.values[11] = data.values[20, 9:] = np.nan
    assert_matches_reference(data, method, 13, window, moment)


@pytest.mark.parametrize("method", PAPER_METHODS)
@given(
    values=arrays(np.float32, (6, 3, 5), elements=st.sampled_from([np.nan, -2.5, -0.0, 0, 0, 1, 1.25, 7])),
    K=st.sampled_from([1, 2, 4]),
    window=st.integers(1, 4),
)
def test_ties_and_holes_equal_the_reference(method, values, K, window):
    values[:, :2] = np.nan_to_num(values[:, :2])
    assert_matches_reference(as_field(values), method, K, window)


@pytest.mark.parametrize("method", PAPER_METHODS)
def test_shards_and_blocks_change_nothing(method, monkeypatch):
    monkeypatch.setattr(analysis, "LARGEST_SHARD", 2000)
    monkeypatch.setattr(record, "block_length", lambda shape: lazy.block_length(shape, 1000))
    assert_matches_reference(simulate()[0], method, 10, 11)


@given(
    values=arrays(np.float32, (5, 4, 6), elements=st.floats(-(2.0**60), 2.0**60, width=32)),
    K=st.sampled_from([1, 2, 8, 32]),
)
def test_edges_are_numpys_quantiles(values, K):
    result = driftmap.estimate(as_field(values), "nonparametric", K=K)
    wild = np.isnan(result.record.frames(0, len(values))).reshape(values.shape)
    assert (wild.sum(axis=(1, 2)) <= 1).all()
    kept = np.where(wild, np.nan, values.astype(float))
    np.testing.assert_allclose(result.table["edges"], quantile_edges(kept, K), rtol=1e-12)


def test_by_hand():
    data = as_field([[[0, 1, 3, 4]], [[3, 1, 0, 4]]])  # edges 0, 2, 4, so the states stand at 1 and 3
    table = driftmap.estimate(data, "nonparametric", K=2).table
    assert table["drift"][0].values.tolist() == [1, -1]
    assert table["diffusion"][0].values == pytest.approx([2**0.5, 2**0.5])
    assert table["drift"][1].isnull().all()


def test_moments_are_sums_over_the_transition_matrix():
    result = driftmap.estimate(simulate()[0], "nonparametric", K=12, window=3, moment="raw")
    matrix = result.transition_matrix(5)
    jumps = matrix["next_state"] - matrix["state"]
    np.testing.assert_allclose(matrix.sum("next_state"), 1)
    np.testing.assert_allclose((matrix * jumps).sum("next_state"), result.table["drift"][5], atol=1e-6)
    np.testing.assert_allclose((matrix * jumps**2).sum("next_state"), result.table["diffusion"][5] ** 2, 1e-5)


@pytest.mark.parametrize("components", [1, 2, 3, 5])
def test_the_mixtures_have_the_samples_moments(components):
    data, _, _ = simulate(noise=student(3))
    table = driftmap.estimate(data, "semiparametric", K=5, components=components, moment="raw").table
    table = table.isel(time=slice(-1))
    assert table["weight"].dims == ("time", "state", "component")
    np.testing.assert_allclose(table["weight"].sum("component"), 1, atol=1e-5)
    np.testing.assert_allclose((table["weight"] * table["mean"]).sum("component"), table["drift"], atol=1e-5)
    second = (table["weight"] * (table["mean"] ** 2 + table["sigma"] ** 2)).sum("component")
    np.testing.assert_allclose(second, table["diffusion"] ** 2, rtol=1e-4)
    assert table["converged"].all()
    assert table.attrs["converged_share"] == 1


@given(
    edges=arrays(np.float32, st.integers(2, 30), elements=st.floats(-1e6, 1e6, width=32), unique=True),
    values=arrays(np.float32, 50, elements=st.floats(-2e6, 2e6, width=32)),
    lookups=st.sampled_from([1, 10_000]),
)
def test_the_state_index_equals_binary_search(edges, values, lookups):
    edges, values = np.sort(edges), np.append(values, edges)
    states = np.empty(values.size, np.uint32)
    assign_states(values, state_index(edges, lookups), states)
    assert states.tolist() == np.searchsorted(edges[1:-1], values, "right").tolist()


@given(
    knots=arrays(np.int16, st.integers(1, 30), elements=st.integers(-9999, 9999), unique=True),
    values=arrays(np.float32, 50, elements=st.floats(-2e4, 2e4, width=32) | st.just(np.nan)),
    squared=st.booleans(),
)
def test_lines_between_knots_equal_numpys_interpolation(knots, values, squared):
    knots, power = np.sort(knots).astype(np.float32), 1 + squared
    values, entries = np.append(values, knots), 2 + np.cos(knots)
    padded = [np.append(each, np.float32(np.nan))[None] for each in (knots, entries)]
    expected = np.interp(values, knots, entries**power) ** (1 / power) + 0 * values
    np.testing.assert_allclose(look_up(values[None], *padded, True, squared)[0], expected, rtol=1e-5)


@given(bounds=arrays(np.int64, (2, 12), elements=st.integers(0, 20)))
def test_pooling_forgets_a_huge_value_exactly(bounds):
    first, stop = np.sort(np.sort(bounds, axis=0), axis=1)
    sums = np.arange(40.0).reshape(20, 2)
    sums[3] = 1e300
    expected = [sums[low:high].sum(axis=0) for low, high in zip(first, stop, strict=True)]
    np.testing.assert_allclose(pool_windows(sums, first, stop), expected)

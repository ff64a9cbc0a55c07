"""Damaged files, limits, and files that point elsewhere. Every target is a file that the test made."""

import gzip
import json
import tarfile
import zipfile

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap import InputError
from driftmap.core import limits
from driftmap.core.errors import LimitError
from tests.readers.grids.makers import era5, flux, grid, save, save_grib, times


def refusal(path, kind=InputError):
    with pytest.raises(kind) as raised:
        driftmap.open(path)
    return str(raised.value)


@pytest.mark.parametrize(
    "kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA", "NETCDF4", "grib", "zip"]
)
@pytest.mark.parametrize("kept", [10, 0.5, -5])
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_truncated_files_are_named(tmp_path, lazily, kind, kept, unlimited):
    path, data = tmp_path / "cut.nc", era5(times(51), flux(51))
    if kind == "grib":
        save_grib(path, times(3), flux(3))
    elif kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(save(data, tmp_path / "a.nc"), "a.nc")
    else:
        save(data, path, format=kind, engine="netcdf4", unlimited_dims=unlimited)
    content = path.read_bytes()
    path.write_bytes(content[: kept if isinstance(kept, int) else int(kept * len(content))])
    message = refusal(path)
    assert "cut.nc is corrupt or truncated" in message
    assert str(tmp_path) not in message


def test_a_damaged_chunk_is_named(tmp_path):
    data = grid(times(500), x=flux(500))
    path = save(data, tmp_path / "a.nc", encoding={"x": {"zlib": True}})
    with h5py.File(path) as file:
        offset = file["x"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 500)
        file.write(bytes(50))
    assert "a.nc is corrupt" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>Too many requests</html>", "error page")]
)
def test_a_failed_download_among_good_ones(tmp_path, content, cause):
    save(era5(times(2), flux(2)), tmp_path / "a.nc")
    (tmp_path / "b.nc").write_bytes(content)
    assert cause in refusal(tmp_path)


def test_paths_that_hold_nothing(tmp_path):
    assert "no file" in refusal(tmp_path / "absent.nc")
    assert "no data files" in refusal(tmp_path)
    assert "No file" in refusal([])
    assert "is an address" in refusal(f"file://{save(era5(times(2), flux(2)), tmp_path / 'a.nc')}")


def test_cells_that_cannot_be_placed(tmp_path):
    bare = xr.Dataset({"x": (("time", "j", "i"), flux(2))}, {"time": times(2)})
    assert "curvilinear or projected grid (j, i)" in refusal(save(bare, tmp_path / "a.nc"))
    metres = bare.assign_coords(lat=(("j", "i"), 1e4 * flux(1)[0]), lon=(("j", "i"), flux(1)[0]))
    assert "not degrees" in refusal(save(metres, tmp_path / "b.nc"))
    ship = xr.Dataset(
        {"x": ("time", [1.0, 2])}, {"time": times(2), "lat": ("time", [1, 2]), "lon": ("time", [3, 4])}
    )
    assert "changes with time" in refusal(save(ship, tmp_path / "c.nc"))
    unknown = bare.rename(j="y", i="x1").assign_coords(
        y=[0.0, 1, 2], x1=("x1", [0.0, 1, 2, 3], {"axis": "X"})
    )
    unknown["crs"] = (), 0, {"grid_mapping_name": "flat_earth"}
    assert "projection that cannot be used" in refusal(save(unknown, tmp_path / "d.nc"))


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_cannot_read_another_file(tmp_path, way):
    other = save(grid(times(2), x=flux(2)), tmp_path / "other.nc")
    path = save(grid(times(2), y=flux(2)), tmp_path / "a.nc")
    with h5py.File(path, "a") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink(str(other), "x")
        elif way == "storage":
            file.create_dataset("x", (8,), "u1", external=[(str(other), 0, 8)])
        else:
            layout = h5py.VirtualLayout((2, 3, 4), "f8")
            layout[:] = h5py.VirtualSource(str(other), "x", (2, 3, 4))
            file.create_virtual_dataset("x", layout)
    assert "refers to another file" in refusal(path)


def test_zarr_may_name_only_plain_codecs_and_hold_no_links(tmp_path):
    path = tmp_path / "a.zarr"
    grid(times(2), x=flux(2)).to_zarr(path, zarr_format=2)
    (path / "x" / "link").symlink_to(path / "x" / "0.0.0")
    assert "is a link" in refusal(path)
    (path / "x" / "link").unlink()
    metadata = path / "x" / ".zarray"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"filters": [{"id": "pickle"}]}))
    assert "'pickle'" in refusal(path)


@pytest.mark.parametrize("member", ["../escaped.nc", "a/../../escaped.nc", "..\\escaped.nc", "{}/escaped.nc"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, scratch, member):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(member.format(tmp_path), "text")
    assert "outside the archive" in refusal(tmp_path / "a.zip")
    assert not list(tmp_path.rglob("*escaped*"))
    assert not list(scratch.iterdir())


def test_a_tar_cannot_hold_links(tmp_path):
    (tmp_path / "link.nc").symlink_to(save(grid(times(2), x=flux(2)), tmp_path / "a.nc"))
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "link.nc", "link.nc")
    assert "holds a link" in refusal(tmp_path / "a.tar")


def test_limits_on_archives(tmp_path, scratch, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_FILES", 5)
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(10**7))
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for at in range(6):
            archive.writestr(str(at), "text")
    (tmp_path / "large.gz").write_bytes(gzip.compress(bytes(10**7)))
    (tmp_path / "deep.gz").write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"text")))))
    for name, cause in (
        ("large.zip", "Bytes"),
        ("large.gz", "Bytes"),
        ("many.zip", "Files"),
        ("deep.gz", "Layers"),
    ):
        assert refusal(tmp_path / name, LimitError).startswith(cause)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("shape", "cause"), [((2, 10**5, 10**5), "Cells"), ((10**9, 2, 2), "time"), ((10**6, 900, 900), "Values")]
)
def test_a_small_file_that_declares_a_huge_array(tmp_path, shape, cause):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, length in zip(("time", "lat", "lon"), shape, strict=True):
            file.createDimension(name, length)
            axis = file.createVariable(name, "f8", (name,), chunksizes=(2,) if length == 2 else (900,))
            if length <= 10**6:
                axis[:] = np.linspace(0, 80, length)
        file.createVariable("x", "f4", ("time", "lat", "lon"), chunksizes=(1, *np.minimum(shape[1:], 900)))
    assert cause in refusal(tmp_path / "a.nc", LimitError)


def test_a_slip_in_a_reader_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("driftmap.readers.formats.netcdf.list_fragments", lambda *_: [][0])
    with pytest.raises(InputError, match=r"IndexError.*the fault is Driftmap's"):
        driftmap.open(save(era5(times(4), flux(4)), tmp_path / "a.nc"))


def test_a_zonal_mean_is_not_called_unstructured(tmp_path):
    with pytest.raises(InputError, match="latitude as its only axis"):
        driftmap.open(save(era5(times(4), flux(4)).mean("longitude"), tmp_path / "a.nc"))

"""Where the values of a NetCDF or Zarr variable lie: on a regular grid, on a mesh, or at stations."""

import re
from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import TOLERANCE, Grid
from driftmap.axes.mesh import Mesh
from driftmap.axes.places import Places
from driftmap.core.arrays import Doubles
from driftmap.readers.formats.cf_file import CFFile, Unusable
from driftmap.readers.formats.stored import StoredArray, packing_of, require_grid_size

FEW_POINTS = 100  # up to here, points that nothing else explains are stations
MOST_UNNAMED_STATIONS = 1000
_STATIONS = re.compile(r"n?_?(stat|stn|site|loc|place|city|cities|buoy|gauge|mooring)", re.IGNORECASE)
_CELLS = re.compile(r"cell|nod|col|elem|face|grid|values", re.IGNORECASE)
_PROJECTED_AXES = {
    "Y": {"y", "yc", "lat", "rlat", "grid_latitude", "projection_y_coordinate"},
    "X": {"x", "xc", "lon", "rlon", "grid_longitude", "projection_x_coordinate"},
}


class Space(NamedTuple):
    """At most one of a grid, a mesh and places, with the dimensions of its rows and columns."""

    rows: str | None = None
    columns: str | None = None
    grid: Grid | None = None
    mesh: Mesh | None = None
    places: Places | None = None


class Spaces:
    """Finds each variable's space. Variables with the same coordinates share one."""

    def __init__(self, file: CFFile) -> None:
        self.file = file
        self._known: dict[tuple[Any, ...], Space] = {}

    def of(self, variable: StoredArray, time_dim: str | None) -> Space:
        lat, lon = self.file.find("lat", variable), self.file.find("lon", variable)
        key = lat, lon, variable.dims, str(variable.attrs.get("grid_mapping"))
        if key not in self._known:
            sizes = dict(zip(variable.dims, variable.shape, strict=True))
            if lat and self._is_rotated(lat, variable):
                lat = None
            if lat and lon and (self.file.variables[lat].dims or self.file.variables[lon].dims):
                self._known[key] = self._with_coordinates(lat, lon, sizes, time_dim)
            else:
                self._known[key] = self._projected(variable, sizes) or self._named(sizes, time_dim) or Space()
        return self._known[key]

    def _is_rotated(self, lat: str, variable: StoredArray) -> bool:
        """Whether an axis that is only called latitude, and is not in degrees north, has a rotated pole."""
        own, mapping = (
            self.file.variables[lat],
            self.file.variables.get(str(variable.attrs.get("grid_mapping"))),
        )
        has_pole = mapping is not None and "grid_north_pole_latitude" in mapping.attrs
        return has_pole and own.dims == (lat,) and own.attrs.get("units") in ("degree", "degrees")

    def _with_coordinates(self, lat: str, lon: str, sizes: dict[str, int], time_dim: str | None) -> Space:
        file = self.file
        lat_dims, lon_dims = file.variables[lat].dims[-2:], file.variables[lon].dims[-2:]
        count = prod(sizes[dim] for dim in {*lat_dims, *lon_dims})
        require_grid_size(count, file.source)
        if count > 1 and time_dim in (*lat_dims, *lon_dims):
            raise Unusable("has a position that changes with time. Give a grid, stations or a single series.")
        lats, lons = self._degrees(lat), self._degrees(lon)
        if lat_dims == lon_dims and len(lat_dims) == 1:
            (dim,) = lat_dims
            if count == 1:
                return Space()
            if self._holds_stations(dim, count):
                return Space(columns=dim, places=self._places(dim, lats.astype(float), lons.astype(float)))
            return Space(columns=dim, mesh=self._mesh("unstructured", _as_they_are, lats[None], lons[None]))
        rows, columns = next(iter(lat_dims), None), next(reversed(lon_dims), None)
        if len(lat_dims) == 2 or len(lon_dims) == 2:
            if lat_dims != lon_dims:
                raise Unusable(f"has {lat} and {lon} on different dimensions. Give both on the same two.")
            if not max(np.ptp(lats, 1).max(), np.ptp(lons, 0).max()) <= TOLERANCE:
                return Space(rows, columns, mesh=self._mesh("curvilinear", _as_they_are, lats, lons))
            lats, lons = lats[:, 0], lons[0]
        return Space(rows, columns, Grid.from_file(lats, lons, file.source))

    def _degrees(self, name: str) -> NDArray[Any]:
        variable, values = self.file.variables[name], self.file.values(name)
        if variable.dims != (name,) and (is_missing := np.isin(values, packing_of(variable).codes)).any():
            values = np.where(is_missing, np.nan, values)
        usual = "radians" if name in ("latCell", "lonCell") else ""  # MPAS's mesh files give no units
        return np.rad2deg(values) if str(variable.attrs.get("units", usual)).startswith("rad") else values

    def _mesh(self, kind: str, locate: Callable[..., tuple[Doubles, Doubles]], *given: Any) -> Mesh:
        """The mesh at the latitudes and longitudes ``locate(*given)``. Files that have the same share it."""
        key = [
            (v.shape, blake2b(v.tobytes()).digest()) if isinstance(v, np.ndarray) else str(v) for v in given
        ]
        mesh = self.file.workspace.meshes(tuple(key), lambda: Mesh(*locate(*given), kind))
        if mesh.cells.size < 2:
            raise Unusable("has latitudes and longitudes that are missing, or not degrees. Mend them.")
        return mesh

    def _projected(self, variable: StoredArray, sizes: dict[str, int]) -> Space | None:
        """A grid that gives its projection or rotated pole in place of latitudes and longitudes."""
        file = self.file
        mappings = {name: v.attrs for name, v in file.variables.items() if "grid_mapping_name" in v.attrs}
        own = str(variable.attrs.get("grid_mapping", "")).partition(":")[0].strip()
        mapping = mappings.get(own) or (next(iter(mappings.values())) if len(mappings) == 1 else None)
        rows, columns = (self._projected_axis(axis, variable) for axis in "YX")
        if not (mapping and rows and columns):
            return None
        require_grid_size(sizes[rows] * sizes[columns], file.source)
        y, x = (
            file.values(dim)
            * (1000.0 if re.match("km|kilo", str(file.variables[dim].attrs.get("units"))) else 1.0)
            for dim in (rows, columns)
        )
        # The text forms of a projection can name other files, which are never read.
        parameters = {key: value for key, value in mapping.items() if key not in ("crs_wkt", "spatial_ref")}
        kind = "rotated" if str(mapping["grid_mapping_name"]).startswith("rotated") else "projected"
        return Space(rows, columns, mesh=self._mesh(kind, _unprojected, parameters, y, x))

    def _projected_axis(self, axis: str, variable: StoredArray) -> str | None:
        def is_it(dim: str) -> bool:
            attrs = self.file.variables[dim].attrs
            names = {dim.lower(), str(attrs.get("standard_name"))}
            return str(attrs.get("axis")) == axis or bool(names & _PROJECTED_AXES[axis])

        return next((dim for dim in variable.dims if dim in self.file.variables and is_it(dim)), None)

    def _named(self, sizes: dict[str, int], time_dim: str | None) -> Space | None:
        """Places that have names but no positions."""
        others = [dim for dim, size in sizes.items() if dim != time_dim and size > 1]
        if len(others) != 1 or self.file.axes.get(dim := others[0]):
            return None
        unknown = np.full(sizes[dim], np.nan)
        is_named = self._label(dim) or (_STATIONS.match(dim) and sizes[dim] <= MOST_UNNAMED_STATIONS)
        return Space(columns=dim, places=self._places(dim, unknown, unknown)) if is_named else None

    def _holds_stations(self, dim: str, count: int) -> bool:
        if self._label(dim) or str(self.file.attrs.get("featureType")).lower().startswith("timeseries"):
            return True
        return count <= (
            MOST_UNNAMED_STATIONS if _STATIONS.match(dim) else 0 if _CELLS.search(dim) else FEW_POINTS
        )

    def _label(self, dim: str) -> str | None:
        """The variable that names each position along a dimension."""

        def rank(name: str) -> tuple[bool, ...]:
            is_identifier = self.file.variables[name].attrs.get("cf_role") == "timeseries_id"
            return is_identifier, name == dim, "name" in name.lower()

        found = [
            name
            for name, v in self.file.variables.items()
            if v.dims[:1] == (dim,)
            and len(v.dims) <= 1 + (v.dtype == "S1")
            and (v.dtype.kind in "OSUT" or rank(name)[0])
        ]
        return max(found, key=rank, default=None)

    def _places(self, dim: str, lat: Doubles, lon: Doubles) -> Places:
        label = self._label(dim) or (dim if dim in self.file.variables else None)
        labels = self.file.values(label) if label else np.arange(1, lat.size + 1)
        texts = [_text(each) for each in labels.tolist()]
        counts = Counter(texts)
        names = [
            text if text and counts[text] == 1 else f"{text}_{at}".lstrip("_")
            for at, text in enumerate(texts, 1)
        ]
        return Places(tuple(names), lat, lon, np.arange(lat.size))


def _text(label: Any) -> str:
    """A label as part of a variable's name. NetCDF 3 stores it as a row of bytes."""
    label = b"".join(label) if isinstance(label, list) else label
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else label
    text = f"{text:.12g}" if isinstance(text, float) else str(text)
    return re.sub(r"[/,\x00-\x1f]", "_", text.strip("\0 "))[:50].strip()


def _as_they_are(lat: NDArray[Any], lon: NDArray[Any]) -> tuple[Doubles, Doubles]:
    return lat.astype(float), lon.astype(float)


def _unprojected(parameters: dict[str, Any], y: Doubles, x: Doubles) -> tuple[Doubles, Doubles]:
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        crs = CRS.from_cf({key: value for key, value in parameters.items() if key != "towgs84"})
        lon, lat = Transformer.from_crs(crs, crs.source_crs or crs, always_xy=True).transform(
            *np.meshgrid(x, y)
        )
    except (ProjError, KeyError, ValueError) as error:
        cure = "Complete its grid_mapping, or add latitudes and longitudes."
        raise Unusable(f"has a projection that cannot be used ({str(error)[:100]}). {cure}") from None
    return lat, lon

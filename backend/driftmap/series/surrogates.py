"""An ensemble in the forms that files take."""

import xarray as xr


def as_dataset(paths: xr.DataArray) -> xr.Dataset:
    """For NetCDF: ``surrogate`` on (member, step), with how it was drawn in the file's attributes."""
    own = {name: paths.attrs[name] for name in ("long_name", "units", "synthetic")}
    drawn = {name: value for name, value in paths.attrs.items() if name not in own}
    dataset = paths.drop_attrs(deep=False).assign_attrs(own).to_dataset(name="surrogate")
    dataset = dataset.assign_coords(diverged=dataset["diverged"].astype("int8"))
    return dataset.assign_attrs(drawn, diverged_runs=drawn["diverged"], variable=str(paths.name))


def as_columns(surrogates: xr.Dataset) -> xr.Dataset:
    """The same for CSV: a row for each step, and a column for each member."""
    paths = surrogates["surrogate"]
    attrs = {name: paths.attrs[name] for name in ("long_name", "units", "synthetic")}
    names = [f"member_{n}{'_diverged' * gone}" for n, gone in enumerate(paths["diverged"].values.tolist())]
    columns = {name: ("elapsed", path, attrs) for name, path in zip(names, paths.values, strict=True)}
    return xr.Dataset(columns, {"elapsed": ("elapsed", paths["elapsed"].values, paths["elapsed"].attrs)})

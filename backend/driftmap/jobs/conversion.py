"""From original files, or a generator's parameters, to a dataset's working copy."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xarray as xr

from driftmap import __version__, readers, synthetic
from driftmap.core.analysis import Progress
from driftmap.store import netcdf

Columns = dict[str, Any]


def convert(paths: Sequence[Path], options: dict[str, Any], target: Path, progress: Progress) -> Columns:
    """Write the working copy, and give what its row records. With no paths, ``options`` name a generator."""
    if paths:
        with readers.open(list(paths), **options) as data, ThreadPoolExecutor(1) as beside:
            hashing = beside.submit(readers.checksum, list(paths))
            netcdf.write(data, target, progress)
            checksum = hashing.result()
    else:
        generator = synthetic.GENERATORS[options["generator"]].parse(**options)
        netcdf.write(generator.generate(), target, progress)
        recipe = json.dumps([generator.model_dump(mode="json"), __version__], sort_keys=True)
        checksum = f"sha256:{hashlib.sha256(recipe.encode()).hexdigest()}"
    return {"checksum": checksum, **_describe(netcdf.open_stored(target))}


def convert_in_child(
    paths: Sequence[Path], options: dict[str, Any], target: Path, progress: Progress
) -> Columns:
    """``convert``, unpacking archives beside the target, where they are cleared even after a crash."""
    tempfile.tempdir = str(target.parent)
    return convert(paths, options, target, progress)


def _describe(data: xr.Dataset) -> Columns:
    preview = json.loads(readers.summarize(data).model_dump_json())
    outline = {
        "is_grid": preview["kind"] == "grid",
        "variables": [
            {key: item[key] for key in ("name", "long_name", "units")} for item in preview["variables"]
        ],
        "sizes": dict(data.sizes),
        **{key: preview["time"][key] for key in ("step", "start", "end")},
    }
    return {"preview": preview, "outline": outline, "synthetic": preview["synthetic"]}

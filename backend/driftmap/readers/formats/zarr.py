"""Zarr stores, versions 2 and 3. Their metadata names the code that decodes them, so it is checked first."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import xarray as xr
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.assembling.field import Inventory
from driftmap.readers.formats.cf import list_fragments
from driftmap.readers.formats.stored import Key, StoredArray
from driftmap.readers.sources.files import SourceFile
from driftmap.readers.sources.workspace import Workspace

_PLAIN_CODECS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd"),
    *("adler32", "crc32", "crc32c", "fletcher32"),
    *("bitround", "delta", "fixedscaleoffset", "packbits", "quantize", "shuffle"),
    *("bytes", "sharding_indexed", "transpose", "vlen-utf8", "vlen-bytes"),
}


def read_zarr(source: SourceFile, workspace: Workspace) -> Inventory:
    from zarr.storage import LocalStore

    _require_plain(source)
    store = LocalStore(source.path, read_only=True)
    dataset = xr.open_dataset(
        store,  # type: ignore[arg-type]
        engine="zarr",
        consolidated=False,
        decode_cf=False,
        cache=False,
        create_default_indexes=False,
    )

    def read(variable: xr.Variable, workspace: Workspace, key: Key) -> NDArray[Any]:
        # Holding the workspace keeps an unpacked store on disk.
        return variable[key].values

    variables = {
        str(name): StoredArray(
            tuple(map(str, variable.dims)),
            variable.shape,
            variable.dtype,
            variable.attrs,
            variable.encoding.get("chunks"),
            partial(read, variable, workspace),
        )
        for name, variable in dataset.variables.items()
    }
    return list_fragments(variables, dataset.attrs, source.name, workspace)


def _require_plain(source: SourceFile) -> None:
    for count, path in enumerate(source.path.rglob("*"), 1):
        limits.require_at_most(count, limits.MAX_FILES, f"Files in {source.name}", "Use larger chunks.")
        if path.is_symlink():
            raise InputError(
                f"{path.name} in {source.name} is a link. Copy the file into the store.", "files"
            )
        if path.name in (".zarray", "zarr.json"):
            what = f"Bytes of metadata in {source.name}"
            limits.require_at_most(path.stat().st_size, limits.MAX_ZARR_METADATA_BYTES, what, "Trim it.")
            for codec in set(_codecs(json.loads(path.read_bytes()))) - _PLAIN_CODECS:
                raise InputError(
                    f"{path.parent.name} in {source.name} is encoded with {codec!r}, which is not a plain "
                    "compressor and could run code. Write the store again with zstd, blosc or gzip.",
                    "files",
                )


def _codecs(metadata: dict[str, Any]) -> Iterator[str]:
    for key in ("compressor", "filters", "codecs", "index_codecs"):
        named = metadata.get(key) or []
        for codec in named if isinstance(named, list) else [named]:
            yield from (str(codec[key]).removeprefix("numcodecs.") for key in ("id", "name") if key in codec)
            yield from _codecs(codec.get("configuration", {}))

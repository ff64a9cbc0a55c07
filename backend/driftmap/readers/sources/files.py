"""From the paths that a user gives to the files to read, each identified by its content."""

import errno
import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from driftmap.core import limits
from driftmap.core.errors import DriftmapError, InputError, listed
from driftmap.core.interrupts import keeping_interrupts
from driftmap.core.provenance import Source
from driftmap.readers import tables
from driftmap.readers.assumptions import Notes
from driftmap.readers.sources.archives import ARCHIVES, Unpacker
from driftmap.readers.sources.workspace import Workspace

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_SIGNATURES = {
    (b"CDF\x01", b"CDF\x02", b"CDF\x05"): "netcdf3",
    (b"PK\x03\x04", b"PK\x05\x06"): "zip",
    (b"\x1f\x8b",): "gzip",
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): "bzip2",
    (b"\xfd7zXZ",): "xz",
}
_AS_CSV = "Save it as CSV, or a grid as NetCDF"
# Formats that are not read, by how their files start, and what to do instead.
_OTHER_FORMATS = {
    rb"\x0e\x03\x13\x01": "HDF4. Convert it to NetCDF first, for example with h4tonccf",
    rb"MATLAB \d\.\d MAT|# Created by Octave": f"a MATLAB file (.mat). {_AS_CSV}, with writetable or ncwrite",
    rb"PAR1[\x00-\x1f]": "Parquet. Save it as CSV, with pandas.read_parquet(path).to_csv(new_path)",
    rb"ARROW1|FEA1\0": "Feather. Save it as CSV, with pandas.read_feather(path).to_csv(new_path)",
    rb"RD[XA][23]\n|X\n\0\0\0": f"an R data file. {_AS_CSV}, with write.csv or ncdf4",
    rb"\x80[\x02-\x05]": f"a Python pickle, which can run code. {_AS_CSV}",
    rb"SQLite format 3": "an SQLite database. Save its table as CSV",
    rb"<stata_dta>|\$FL[23]@|SR\0\x04": f"a Stata, SPSS or IDL file. {_AS_CSV}",
    rb"II[*+]\0|MM\0[*+]": "TIFF. Convert it to NetCDF first, for example with gdal_translate",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a document or a picture. Get the data behind it",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x1f\x9d": "a 7z, RAR, zstd or .Z archive. Unpack it first",
    rb'(\xef\xbb\xbf)?\s*[\[{]\s*["\[{]': "JSON. Save it as CSV",
}
_GRID_SUFFIXES = {".nc", ".nc3", ".nc4", ".cdf", ".netcdf", ".grib", ".grib1", ".grib2", ".grb", ".grb2"}
_ZARR_MARKS = (".zgroup", "zarr.json")
_LOCK_ERRORS = (errno.ENOLCK, errno.EAGAIN, errno.ENOTSUP, 524)  # the last is Linux's own ENOTSUPP
# Damage can raise these, but so can a mistake in a reader.
_PROGRAMMING_ERRORS = (TypeError, AttributeError, LookupError, ArithmeticError, AssertionError)


@dataclass(frozen=True)
class SourceFile:
    """A file or Zarr folder. ``name`` is for messages, which never show where a server keeps it."""

    path: Path
    name: str
    kind: str


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn whatever a format's library raises into a message that names the file."""
    try:
        with keeping_interrupts():
            yield
    except (DriftmapError, MemoryError, ImportError, NameError):
        raise  # no fault of the file
    except _PROGRAMMING_ERRORS as error:
        raise InputError(
            f"{name} could not be read ({type(error).__name__}: {str(error)[:200]}). If other programs open "
            "it, the fault is Driftmap's: please report it. Otherwise download or copy it again."
        ) from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"{name} cannot be opened ({error.strerror}). Check that it is still there."
        ) from error
    except Exception as error:
        if getattr(error, "errno", None) in _LOCK_ERRORS:
            raise InputError(
                f"{name} cannot be locked, as HDF5 wants. Set HDF5_USE_FILE_LOCKING=FALSE before Python "
                "starts, or import driftmap before netCDF4 and h5py."
            ) from error
        cause = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        raise InputError(f"{name} is corrupt or truncated ({cause}). Download or copy it again.") from error


def list_files(paths: Paths) -> list[Path]:
    """Every file that opening these paths may read, with folders and patterns expanded."""
    return [file for path in _expand_paths(paths) for file in (_walk(path, whole_stores=False))]


def checksum(paths: Paths) -> str:
    """A SHA-256 over the files' own SHA-256 digests, sorted, so that names and order do not count."""

    def digest(path: Path) -> bytes:
        with reading(path.name), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    with ThreadPoolExecutor(4) as pool:
        digests = sorted(pool.map(digest, list_files(paths)))
    return "sha256:" + (digests[0] if len(digests) == 1 else hashlib.sha256(b"".join(digests)).digest()).hex()


def source_of(paths: Paths, assumptions: str) -> Source:
    files = [file.absolute() for file in list_files(paths)]

    def state() -> list[tuple[int, int]] | None:
        try:
            return [(found.st_size, found.st_mtime_ns) for found in map(Path.stat, files)]
        except OSError:
            return None

    opened, names = state(), [path.name for path in _expand_paths(paths)]
    return Source(
        ", ".join(names),
        assumptions,
        cache(lambda: checksum(files) if opened and state() == opened else None),
    )


def find_sources(paths: Paths, workspace: Workspace, notes: Notes) -> list[SourceFile]:
    """The grids, or else the tables, among the paths. Archives are unpacked into the workspace."""
    unpacker = Unpacker()
    given = _expand_paths(paths)
    files = [file for path in given for file in _walk(path)]
    found = [source for file in files for source in _unpacked(file, file.name, 0, unpacker, workspace)]
    sources = list(_distinctly_named(found))
    if not sources:
        raise InputError(f"There are no data files in {listed(path.name for path in given)}.", "files")
    others = [source for source in sources if source.kind == "table"]
    if len(others) == len(sources):
        return sources
    if named := [source.name for source in others if source.path in given]:
        cure = "Open tables and grids separately."
        raise InputError(
            f"{listed(named)}: not NetCDF, GRIB or Zarr, as the other files are. {cure}", "files"
        )
    if others:
        notes.add(f"Not read, as they are not grids: {listed(source.name for source in others)}.")
    return [source for source in sources if source.kind != "table"]


def _unpacked(
    path: Path, name: str, depth: int, unpacker: Unpacker, workspace: Workspace
) -> Iterator[SourceFile]:
    with reading(name):
        kind = _kind(path, name)
        if kind not in ARCHIVES:
            yield SourceFile(path, name, kind)
            return
        cure = "Unpack it first."
        limits.require_at_most(depth + 1, limits.MAX_ARCHIVE_DEPTH, f"Layers of packing in {name}", cure)
        folder = workspace.new_folder()
        unpacker.unpack(path, kind, name, folder, outermost=depth == 0)
    for member in _walk(folder):
        is_whole = member == folder or kind not in ("zip", "tar")
        inner = name if is_whole else f"{member.name} in {name}"
        yield from _unpacked(member, inner, depth + 1, unpacker, workspace)


def _distinctly_named(sources: list[SourceFile]) -> Iterator[SourceFile]:
    """Number the files that share a name, so that messages tell them apart."""
    copies, seen = Counter(source.name for source in sources), Counter[str]()
    for source in sources:
        seen[source.name] += 1
        name = f"{source.name} (number {seen[source.name]} of that name)"
        yield replace(source, name=name) if copies[source.name] > 1 else source


def _expand_paths(paths: Paths) -> list[Path]:
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        text = os.fspath(given)
        if "://" in text:
            raise InputError(f"{text} is an address. Download the file, and give its path.", "files")
        path = Path(text).expanduser().absolute()
        matches = [path] if os.path.exists(path) else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH110, PTH207
        if not matches or not text:
            raise InputError(f"There is no file {text!r}. Check the path.", "files")
        found += matches
    if not found:
        raise InputError("No file was given. Give at least one.", "files")
    return list(dict.fromkeys(found))


def _walk(path: Path, whole_stores: bool = True) -> list[Path]:
    def walk(item: Path, in_store: bool) -> Iterator[Path]:
        is_store = item.is_dir() and any((item / mark).exists() for mark in _ZARR_MARKS)
        if not item.is_dir() or (is_store and whole_stores):
            yield item
            return
        for child in sorted(item.iterdir()):
            is_litter = child.name.startswith((".", "__MACOSX")) or child.suffix in (".idx", ".part")
            is_loop = child.is_symlink() and child.is_dir()
            if (in_store or is_store or not is_litter) and not is_loop:
                yield from walk(child, in_store or is_store)

    with reading(path.name):
        files = list(islice(walk(path, False), limits.MAX_FILES + 1))
    limits.require_at_most(len(files), limits.MAX_FILES, f"Files in {path.name}", "Open fewer at a time.")
    return files


def _kind(path: Path, name: str) -> str:
    if path.is_dir():
        return "zarr"
    if not path.is_file():
        raise InputError(f"{name} is not a regular file. Save the data to one first.", "files")
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise InputError(f"{name} is empty. Download or copy it again.", "files")
    kind = next((kind for marks, kind in _SIGNATURES.items() if head.startswith(marks)), None)
    if other := next((name for start, name in _OTHER_FORMATS.items() if re.match(start, head)), None):
        raise InputError(f"{name} cannot be read: it is {other}.", "files")
    if kind:
        return "table" if kind == "zip" and tables.is_workbook(path) else kind
    if head[257:262] == b"ustar":
        return "tar"
    if any(head.startswith(b"\x89HDF\r\n\x1a\n", at) for at in (0, 512, 1024, 2048)):
        return "hdf5"
    # A bulletin heading may come before the first message.
    if (at := head.find(b"GRIB")) >= 0 and head[at + 7 : at + 8] in (b"\x01", b"\x02"):
        return "grib"
    if path.suffix.lower() in _GRID_SUFFIXES:
        raise InputError(
            f"{name} is not NetCDF or GRIB: it is corrupt, or an error page that was saved in its place. "
            "Download it again.",
            "files",
        )
    return "table"

"""A workbook's sheet as tab-separated text, so that one reader serves both."""

import re
import zipfile
import zlib
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.table import TOO_LARGE, ParsedTable

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MAIN_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_BREAKS = str.maketrans('\t\n\r"', "   '")
_ROW = re.compile(rb'row [^>]*?\br="(\d+)"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')


def is_workbook(path: Path) -> bool:
    """By content: xlsx, xlsb and ods are zips with a known member."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature != b"PK\x03\x04":
        return signature == _XLS_SIGNATURE
    try:
        with zipfile.ZipFile(path) as archive:
            return not _MAIN_PARTS.isdisjoint(archive.namelist())
    except zipfile.BadZipFile:
        return False


def sheet_text(path: Path, table: ParsedTable) -> str:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _choose(workbook, table)
            cells = (sheet.total_height + 1) * (sheet.total_width + 1)
            limits.require_at_most(cells, limits.MAX_SHEET_CELLS, "Cells in a sheet", TOO_LARGE)
            rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The workbook cannot be read ({error}). Save it again, without a password."
        ) from None
    mark = "," if table.options.decimal == "comma" else "."  # as in the cells that hold numbers as text
    return "".join("\t".join(_as_text(cell, mark) for cell in row) + "\n" for row in rows)


def _as_text(cell: object, decimal_mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal_mark)
    return cell.translate(_BREAKS) if isinstance(cell, str) else str(cell)


def _check_size(path: Path) -> None:
    limits.require_at_most(path.stat().st_size, limits.MAX_WORKBOOK_BYTES, "Bytes", TOO_LARGE)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        limits.require_at_most(len(members), limits.MAX_WORKBOOK_MEMBERS, "Parts", TOO_LARGE)
        size = sum(member.file_size for member in members)
        limits.require_at_most(size, limits.MAX_WORKBOOK_BYTES, "Bytes when unpacked", TOO_LARGE)
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                what = "Cells in a sheet, empty ones included"
                limits.require_at_most(_extent(archive, member), limits.MAX_SHEET_EXTENT, what, TOO_LARGE)


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """The cells in a sheet's bounding rectangle, all of which the parser would allocate."""
    rows, columns = 1, 26
    with archive.open(member) as sheet:
        while chunk := sheet.read(2**23):
            # Formatted, empty rows at the end do not count.
            filled = chunk[: chunk.rfind(b"</c>") + 1] or chunk
            if last := _ROW.search(filled, max(0, filled.rfind(b"<row "))):
                rows = max(rows, int(last[1]))
            for letters in set(_FAR_COLUMN.findall(filled)):
                number = sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))
                columns = max(columns, number)
    return rows * columns


def _choose(workbook: CalamineWorkbook, table: ParsedTable) -> CalamineSheet:
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    listed = ", ".join(map(repr, names))
    if wanted := table.options.sheet:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        if (name := known.get(wanted.strip().casefold())) is None:
            raise InputError(
                f"There is no sheet {wanted!r}. Set sheet to one of {listed}, or its number.", "sheet"
            )
        names = [name]
    if not names:
        raise InputError("The workbook has no sheet of cells.")
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if len(workbook.sheet_names) > 1:
        reason = "" if wanted else ", the largest"
        table.notes.add(
            f"Sheet {sheet.name!r} is read{reason}. The sheets are {listed}.", "sheet", sheet.name
        )
    return sheet

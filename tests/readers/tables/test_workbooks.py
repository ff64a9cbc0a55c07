import zipfile
from datetime import datetime

import openpyxl
import pytest

from driftmap.core import limits
from driftmap.core.errors import InputError, LimitError
from driftmap.readers.tables import TableOptions, is_workbook, read_table


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["About these data"])
    sheet = book.create_sheet("Hourly")
    for row in (["Buoy 7"], [], [None, "When", "Flux\n(W/m2)"]):
        sheet.append(row)
    for hour, value in enumerate([1.234, "#N/A", "2.5"]):
        sheet.append([None, datetime(2024, 1, 2, hour), value])
    for row in (["t", "x"], [1, 5], [2, 6]):
        (book["Short"] if "Short" in book else book.create_sheet("Short")).append(row)
    return book


def saved(book, folder):
    book.save(path := folder / "named.dat")
    return path


def test_the_largest_sheet_is_read_and_known_by_content(book, tmp_path):
    table = read_table(saved(book, tmp_path), TableOptions())
    assert table.time.dt.hour.values.tolist() == [0, 1, 2]
    assert table["Flux"].fillna(0).values.tolist() == [1.234, 0, 2.5]
    assert table["Flux"].attrs["units"] == "W/m2"


@pytest.mark.parametrize("sheet", [3, "short"])
def test_a_sheet_by_number_or_name(book, tmp_path, sheet):
    assert read_table(saved(book, tmp_path), TableOptions(sheet=sheet))["x"].values.tolist() == [5, 6]


def test_an_unknown_sheet_lists_the_others(book, tmp_path):
    with pytest.raises(InputError, match="'Hourly', 'Short'") as raised:
        read_table(saved(book, tmp_path), TableOptions(sheet="Daily"))
    assert raised.value.field == "sheet"


def test_a_stray_cell_in_the_far_corner_is_refused_before_parsing(book, tmp_path):
    book["Short"]["XFD1048576"] = 1
    with pytest.raises(LimitError, match="Cells in a sheet"):
        read_table(saved(book, tmp_path), TableOptions())


def test_the_unpacked_size_is_limited(book, tmp_path, monkeypatch):
    path = saved(book, tmp_path)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", path.stat().st_size + 1)
    with pytest.raises(LimitError, match="unpacked"):
        read_table(path, TableOptions())


def test_a_damaged_workbook(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "broken.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook")
    assert is_workbook(path)
    with pytest.raises(InputError, match=r"broken\.xlsx"):
        read_table(path, TableOptions())


def test_text_limits(read, monkeypatch):
    with pytest.raises(LimitError, match="Columns"):
        read("1.5," * 2000 + "\n")
    with pytest.raises(LimitError, match="one line"):
        read("1" * 200_000)
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 10)
    with pytest.raises(LimitError, match="Bytes"):
        read("1.5\n" * 10)


def test_a_decimal_comma_in_text_cells_leaves_the_numbers_alone(book, tmp_path):
    book["Hourly"]["C6"] = "2,5"
    table = read_table(saved(book, tmp_path), TableOptions(decimal="comma"))
    assert table["Flux"].fillna(0).values.tolist() == [1.234, 0, 2.5]

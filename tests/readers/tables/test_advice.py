"""Doing what a message says gives the right result."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import driftmap
from driftmap.core.errors import InputError

JANUARY = ["2024-01-01", "2024-01-02"]
SUMMERS = [f"{year}-{month:02}" for year in (2000, 2001) for month in (6, 7, 8)]
BY_SUMMER = "".join(f"{month.replace('-', ',')},{n}.5\n" for n, month in enumerate(SUMMERS))
HOURS = [f"2024-01-{day}T0{hour}" for day in (13, 14) for hour in (1, 2, 3)]
BY_HOUR = "".join(f"{hour.replace('T', ',')},{n}.5\n" for n, hour in enumerate(HOURS))
SIX = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]

# The text, what the message must quote, the option that it names, an answer, and the times and values then.
QUESTIONS = [
    (
        "date,x\n01/02/2024,1\n01/03/2024,2\n",
        "Line 2.*'01/02/2024'",
        "date_order",
        "day_first",
        ["2024-02", "2024-03"],
        [1, 2],
    ),
    ('t,x\n1,"1,234"\n2,"2,500"\n', "Line 2.*'1,234'", "decimal", "point", [1, 2], [1234, 2500]),
    ("t;x\n1;987\n2;1.234\n", "Line 3.*'1.234'", "decimal", "comma", [1, 2], [987, 1234]),
    ("3,5\n1,25\n2,5\n", "Line 1.*'3,5'", "decimal", "comma", [0, 1, 2], [3.5, 1.25, 2.5]),
    ("Date,x\n45292,1\n45293,2\n", "Line 2.*45292", "time_kind", "excel", JANUARY, [1, 2]),
    ("Date,x\n45292,1\n45293,2\n", "Line 2.*45292", "time_kind", "numbers", [45292, 45293], [1, 2]),
    ("Date,x\n240101,1\n240102,2\n", "Line 2.*240101", "date_format", "%y%m%d", JANUARY, [1, 2]),
    (
        "Ages are years BP\n\n10 5.5\n20 7.5\n30 6.5\n",
        "Line 3.*10",
        "time_kind",
        "age",
        [-30, -20, -10],
        [6.5, 7.5, 5.5],
    ),
    ("depth,x\n2,1\n4,3\n6,2\n", "Line 2.*depth", "time_kind", "age", [-6, -4, -2], [2, 3, 1]),
    ("TIMESTAMP,x\n45292,1\n45293,2\n", "Line 2.*45292", "time_kind", "excel", JANUARY, [1, 2]),
    ("date,x\n2024-01-01,1\n2024-01-01,2\n", "Lines 2 and 3", "repeats", "mean", JANUARY[:1], [1.5]),
    ("date,x\n2024-01-01,1\n2024-01-01,2\n", "Lines 2 and 3", "time_column", "none", [0, 1], [1, 2]),
    ("date,x\n2024-001,1\n2024-002,2\n", "Line 2.*2024-001", "date_format", "%Y-%j", JANUARY, [1, 2]),
    (
        "date,x\nday 1 of 2024,1\nday 2 of 2024,2\n",
        "Line 2.*day 1",
        "date_format",
        "day %j of %Y",
        JANUARY,
        [1, 2],
    ),
    ("x\n1.5\n2.5\n".encode("utf-16"), "Line 1", "encoding", "utf-16", [0, 1], [1.5, 2.5]),
    ("x\n1.5\n2.5\n# 50°N\n".encode("cp1252"), "Line 4", "encoding", "cp1252", [0, 1], [1.5, 2.5]),
    ("year,period,x\n" + BY_SUMMER, "column 'period'", "time_column", "year,period", SUMMERS, SIX),
    ("date,HE,x\n" + BY_HOUR, "column 'HE'", "time_column", "date,HE", HOURS, SIX),
    (
        "year,month,day,HE,x\n" + BY_HOUR.replace("-", ","),
        "column 'HE'",
        "time_column",
        "year,month,day,HE",
        HOURS,
        SIX,
    ),
    ("Mauna Loa CO2\n" + BY_SUMMER.replace(",", " "), "Line 1.*title", "header_line", 0, SUMMERS, SIX),
    ("a,b,c\n2024-01-01,1,2,3\n2024-01-02,2,3,4\n", "Line 1.*3 names", "header_line", 0, JANUARY, [3, 4]),
    ("at 0.5,0.25\n1.5,3\n0.5,4\n", "Line 1.*mixes", "header_line", 1, [0, 1], [3, 4]),
]


@pytest.mark.parametrize(("text", "quoted", "option", "answer", "times", "values"), QUESTIONS)
def test_the_option_that_a_message_names_settles_it(read, text, quoted, option, answer, times, values):
    with pytest.raises(InputError, match=quoted) as raised:
        read(text)
    assert option in str(raised.value)
    assert raised.value.field in str(raised.value)
    assert option == "date_format" or str(answer) in str(raised.value)
    table = read(text, **{option: answer})
    assert list(table.values())[-1].values.tolist() == values
    np.testing.assert_array_equal(table.time, np.array(times, table.time.dtype))


@pytest.mark.parametrize(
    "text",
    [
        "year,period,x\n" + BY_SUMMER,
        "date,site,x\n" + "".join(f"{day},{site},{n}.5\n" for day in JANUARY for n, site in enumerate("ABC")),
    ],
)
def test_a_mean_over_months_or_places_is_never_advised(read, text):
    with pytest.raises(InputError, match="differ in column") as raised:
        read(text)
    assert "repeats" not in str(raised.value)
    assert raised.value.field == "time_column"


@pytest.mark.parametrize("encoding", ["cp1252", "windows-1252", "latin1", "utf-16", "UTF8"])
def test_names_and_units_keep_their_letters(read, encoding):
    table = read("t;Dépôt (µg/m²)\n1;2\n2;3\n".encode(encoding), encoding=encoding)
    assert table["Dépôt"].attrs["units"] == "µg/m²"


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("x\n1.5\n2.5\n", "sheet", 2),
        ("x\n1.5\n2.5\n", "date_order", "day_first"),
        ("x\n1.5\n2.5\n", "time_kind", "age"),
        ("t,x\n1,1.5\n2,2.5\n", "time_step", 5),
        ("t,x\n1,1.5\n2,2.5\n", "date_order", "day_first"),
        ("date,x\n2024-01-01,1.5\n", "time_step", 5),
        ("date,x\n2024-01-01,1.5\n", "time_unit", "s"),
        ("date,x\n2024-01-01,1.5\n", "time_kind", "age"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(read, text, option, value):
    with pytest.raises(InputError, match=f"{option} does not apply") as raised:
        read(text, **{option: value})
    assert raised.value.field == option


def written(save, content):
    save(file := io.BytesIO(), content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (written(savemat, {"x": np.ones(5)}), "MATLAB"),
        (b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n", "MATLAB"),
        (b"PAR1\x15\x04\x15\xa0", "Parquet"),
        (b"ARROW1\0\0", "Feather"),
        (b"RDX3\nX\n\0\0\0\3", "R data"),
        (pickle.dumps([1.5]), "pickle"),
        (b"\x0e\x03\x13\x01\0", "HDF4"),
        (b'{"a": [1.5, 2.5],\n "b": [1, 2]}', "JSON"),
        (written(np.save, np.ones((4, 3, 2))), "shape (4, 3, 2)"),
        (written(np.save, np.ones((2, 30))), "shape (2, 30)"),
        (written(np.save, np.ones(0)), "NumPy array"),
        (written(np.save, np.array([{}, {}])), "NumPy array cannot be read"),
        (written(np.save, np.ones(50))[:-8], "NumPy array cannot be read"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_what_is_not_read_is_named(tmp_path, content, name):
    (path := tmp_path / "series.dat").write_bytes(content)
    with pytest.raises(InputError, match=re.escape(name)):
        driftmap.open(path)


def test_a_table_that_pandas_saves_as_advised_opens(read):
    frame = pd.DataFrame({"date": pd.to_datetime(JANUARY), "x": [1.5, 2.5]})
    assert read(frame.to_csv()).to_dataframe().equals(frame.set_index("date"))


def test_numpy_arrays(read):
    assert read(written(np.save, np.array([3, 1, 2], ">i2")))["value"].values.tolist() == [3, 1, 2]
    table = read(written(np.save, np.array([[0, 1.5], [0.5, -999], [1, 1.25]])))
    assert table.time.values.tolist() == [0, 0.5, 1]
    np.testing.assert_array_equal(table["value"], [1.5, np.nan, 1.25])

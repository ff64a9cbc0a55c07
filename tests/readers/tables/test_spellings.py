"""One small table, saved in the many ways that people save it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.assumptions import assumptions_of

ROWS = "2024-01-30,1234.5,-2\n2024-01-31,7.25,3\n2024-02-01,-0.5,4\n"
CLEAN = "date,flux,n\n" + ROWS
DAYS = np.array(["2024-01-30", "2024-01-31", "2024-02-01"], "datetime64[ns]")


def dated(pattern):
    days = pd.DatetimeIndex(DAYS).strftime(pattern)
    return "date;flux;n\n" + "".join(
        f"{day};{rest}\n" for day, rest in zip(days, ["1234.5;-2", "7.25;3", "-0.5;4"], strict=True)
    )


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "aligning tabs": CLEAN.replace(",", "\t").replace("7.25\t", "7.25\t\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"$1,234.5"'),
    "thousands spaces": CLEAN.replace("1234", "1\u00a0234"),
    "typeset minus": CLEAN.replace("-0.5", "\u22120.5"),
    "fortran exponent": CLEAN.replace("7.25", "0.725D+01"),
    "title": "Fluxes at 50 N, 145 W\n\n" + CLEAN,
    "export details": "latitude,longitude,depth\n50.1,-145,3\n\n" + CLEAN,
    "commented header": "# made in 2024\n# " + CLEAN,
    "units row": "date,flux,n\nUTC,W/m2,count\n" + ROWS,
    "units in names": "date,flux (W/m2),n [1]\n" + ROWS,
    "group row": ",surface,surface\n" + CLEAN,
    "ruled": "date flux n\n---- ---- -\n" + ROWS.replace(",", " "),
    "ticker rows": "Price,flux,n\nTicker,^GSPC,^GSPC\nDate,,\n" + ROWS,
    "footer": CLEAN + "Total,1241.25,5\n\nSource: survey of 2024\n,,\n",
    "empty rows": CLEAN.replace("3\n", "3\n\n  \n,,\n# checked\n"),
    "header again": CLEAN.replace("3\n", "3\ndate,flux,n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "newest first": "date,flux,n\n" + "".join(ROWS.splitlines(keepends=True)[::-1]),
    "a row twice": CLEAN + ROWS.splitlines()[0],
    "text column first": "".join(f"Papa 1,{line}\n" for line in CLEAN.splitlines()).replace(
        "Papa 1", "site", 1
    ),
    "row numbers": ",date,flux,n\n" + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.split())),
    "row names of R": '"date" "flux" "n"\n'
    + "".join(f'"{n + 1}" {row}\n' for n, row in enumerate(ROWS.split())).replace(",", " "),
    "split date": "Year,Month,Day,flux,n\n" + ROWS.replace("-01-", ",1,").replace("-02-", ",2,"),
    "day of year": "year,doy,flux,n\n" + ROWS.replace("-01-", ",").replace("-02-01", ",32"),
    "unix time": "timestamp,flux,n\n1706572800,1234.5,-2\n1706659200,7.25,3\n1706745600,-0.5,4\n",
    "days since": "time (days since 2024-01-30),flux,n\n0,1234.5,-2\n1,7.25,3\n2,-0.5,4\n",
    "accents in a comment": "# 50°N\n" + CLEAN,
    "line break in a name": 'date,"flux\n(W/m2)",n\n' + ROWS,
    "line break above the units": 'date,flux,"n\n"\nUTC,W/m2,count\n' + ROWS,
    "line breaks in a remark": CLEAN.replace(",n\n", ",n,remark\n")
    .replace("-2\n", '-2,"calm,\n""really"":\n\n2024-03-01,5,6"\n')
    .replace("4\n", '4,"a\r\nb"\n'),
    "inches in a remark": CLEAN.replace(",n\n", ",n,remark\n")
    .replace("-2\n", '-2,3"\n')
    .replace("4\n", '4,5"\n'),
} | {
    pattern: dated(pattern)
    for pattern in (
        *(
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d %b %Y",
            "%d-%b-%y",
            "%d%b%Y",
            "%B %d, %Y",
        ),
        *("%m/%d/%y", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00-05:00", "%m/%d/%Y 12:00 AM", "%Y%m%d0000"),
        *("%a %b %d %H:%M:%S %Y", "%a %b %e %H:%M:%S UTC %Y", "%a, %d %b %Y %H:%M:%S +0000", "%A %d %B %Y"),
        *("%a %d/%m/%Y", "%B %dth, %Y", "%a %b %d %Y 00:00:00 GMT+0100 (Central European Standard Time)"),
    )
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_same_as_the_clean_table(read, text):
    table = read(text)
    assert {name: column.values.tolist() for name, column in table.items()} == {
        "flux": [1234.5, 7.25, -0.5],
        "n": [-2, 3, 4],
    }
    np.testing.assert_array_equal(table.time, DAYS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("date,x\n", "no rows of numbers"),
        (CLEAN.replace("7.25", "about 7"), "Line 3, column 'flux': 'about 7' is not a number"),
        (CLEAN.replace("01-31", "02-31"), "Line 3, column 'date': '2024-02-31' is not a date"),
        (CLEAN.replace("2024-02", "2O24-02"), "Line 4, column 'date'"),
        (CLEAN.replace("1234.5", "1,234.5"), "Line 2, column 4: -2 stands beyond"),
        (CLEAN.replace("3\n", "3\nsensor changed\n"), "Line 4: 'sensor changed'"),
        (CLEAN.replace("7.25", '"7.25'), "Line 3 opens a quote"),
        ("t a b\n1 2.5 3.5\n2 4.5\n3 5.5 6.5\n4 1.5 2.5\n", "Line 3 .* has 2 of 3 cells"),
        ("about 0.5,0.25\n0.1,0.7\n0.3,0.2\n", "Line 1 .* mixes words and numbers"),
        ("year,month,x\n2000,12,1\n2000,13,2\n", "Line 3, column 'month': 13 is not a month"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(InputError, match=f"index.txt: .*{message}"):
        read(text)


def test_first_days_of_many_months_settle_the_order(read):
    months = pd.date_range("1955-01-01", periods=30, freq="MS")
    table = read("date,x\n" + "".join(f"{month:%d/%m/%Y},1.5\n" for month in months))
    np.testing.assert_array_equal(table.time, months)
    assert ("date_order", "day_first") in [(item.option, item.value) for item in assumptions_of(table)]


def test_two_digit_years_are_not_in_the_future(read):
    assert read("Date,x\n12/30/50,1\n12/31/99,2\n1/14/00,3\n").time.dt.year.values.tolist() == [
        1950,
        1999,
        2000,
    ]


def test_zones_become_utc(read):
    table = read("time,x\n2024-03-31T01:00+01:00,1\n2024-03-31T03:00+02:00,2\n")
    assert table.time.dt.hour.values.tolist() == [0, 1]


def test_names_are_legal_in_netcdf(read, tmp_path):
    table = read("time,u/v,[Ca] x,lat,x,x\n1,2,3,4,5,6\n2,3,4,5,6,7\n")
    table.to_netcdf(tmp_path / "names.nc")
    assert len(table) == 5
    assert table["u_v"].attrs["long_name"] == "u/v"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    values=st.lists(
        st.floats(-90, 90).map(lambda value: round(value, 4)) | st.just(np.nan), min_size=8, max_size=40
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " ."]),
    step=st.sampled_from(["10min", "6h", "D", "MS", "YS"]),
    newest_first=st.booleans(),
)
def test_what_pandas_writes_is_read_back(read, values, marks, step, newest_first):
    frame = pd.DataFrame({"a": values, "b": 0.5}, pd.date_range("1979-01-01", periods=len(values), freq=step))
    written = frame[::-1] if newest_first else frame
    table = read(written.to_csv(sep=marks[0], decimal=marks[1], na_rep="NaN", index_label="time"))
    np.testing.assert_array_equal(table.time, frame.index)
    np.testing.assert_allclose(table["a"], values)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [
                *'\n\n\n,,;\t "#-.:',
                "1",
                "12",
                "2024",
                "-99.9",
                "2024-01-31",
                "Jan",
                "year",
                "month",
                "age",
                "time",
                "NaN",
                "12:30",
                "1e999",
            ]
        ),
        max_size=40,
    ),
    st.sampled_from([None, None, "1,2", "2,1,3", "1,1"]),
)
def test_any_text_is_read_or_refused_with_a_message(read, pieces, time_column):
    try:
        table = read("".join(pieces), time_column=time_column)
    except InputError:
        return
    assert table.indexes["time"].is_monotonic_increasing
    assert table.indexes["time"].is_unique


def test_too_many_different_texts_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXTS", 20)
    path = tmp_path / "a.csv"
    path.write_text("".join(f"{day}.01.2024,{day}.5\n" for day in range(1, 32)))
    with pytest.raises(InputError, match="different texts"):
        driftmap.open(path)

"""The layouts of producers' files, with made-up values."""

import numpy as np
import pandas as pd
import pytest

from driftmap.axes.step import find_step
from driftmap.core.errors import InputError
from driftmap.readers.assumptions import assumptions_of

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
YEARS = [
    [str(year), *(f"{year - 1990 + month / 100:.2f}" for month in range(12))] for year in (1990, 1991, 1992)
]
MONTHLY = [year + month / 100 for year in range(3) for month in range(12)]


def lines(rows, separator="  "):
    return "".join(separator.join(row) + "\n" for row in rows)


def stamps(table, unit="D"):
    return table.time.values.astype(f"datetime64[{unit}]").astype(str).tolist()


BY_MONTH = {
    "bare": lines(YEARS),
    "psl": " 1990 1992\n" + lines(YEARS) + " -99.9\n index\n 1981 2010\n base 1981 to 2010\n",
    "no name over the years": lines([["", *MONTHS], *YEARS]),
    "numbered months": lines([["Year", *map(str, range(1, 13))], *YEARS], ","),
    "annual means beside": "Global means\n"
    + lines([["Year", *MONTHS, "J-D", "DJF"], *([*row, "9", "***"] for row in YEARS)], ","),
    "pairs of months": lines(
        [["YEAR", "DJ", "JF", "FM", "MA", "AM", "MJ", "JJ", "JA", "AS", "SO", "ON", "ND"], *YEARS]
    ),
    "second table": lines(
        [["ANOMALY"], ["YEAR", *MONTHS], *YEARS, ["STANDARDIZED"], ["YEAR", *MONTHS], *YEARS]
    ),
    "long, no header": lines([row[0], str(month), row[month]] for row in YEARS for month in range(1, 13)),
    "month names": lines(
        [
            ["Year", "Month", "x"],
            *([row[0], name, row[n + 1]] for row in YEARS for n, name in enumerate(MONTHS)),
        ]
    ),
    **{
        f"months named {month}": lines(
            [[year, month, "x"], *([row[0], str(n), row[n]] for row in YEARS for n in range(1, 13))], ","
        )
        for year, month in [("YEAR", "MON/MMM"), ("obs_year", "Month (1-12)"), ("Y", "M"), ("vuosi", "kk")]
    },
    "station first": lines(["Papa", row[0], f"M{n:02}", row[n]] for row in YEARS for n in range(1, 13)),
    "on its side": lines(zip(["Month", *MONTHS], *YEARS, strict=True), ","),
    "starred years": lines([*YEARS[:2], ["1992**", *YEARS[2][1:]]]),
    "unpadded month": lines([f"{row[0]}.{month}", row[month]] for row in YEARS for month in range(1, 13)),
    "month after the point": lines(
        [f"{row[0]}.{month:02}", row[month]] for row in YEARS for month in range(1, 13)
    ),
    "years below months": lines(
        [["", "x"], *([row[0] + f"{n:02}", row[n]] for row in YEARS for n in range(1, 13))], ","
    )
    + "\nAnnual\n,x\n1990,1.5\n",
    "packed": lines([row[0] + f"{month:02}", row[month]] for row in YEARS for month in range(1, 13)),
    "starts of months": lines([f"{1990 + n / 12:.2f}", str(value)] for n, value in enumerate(MONTHLY)),
    "middles of months": lines(
        [f"{1990 + (n + 0.5) / 12:.3f}", str(value)] for n, value in enumerate(MONTHLY)
    ),
}


@pytest.mark.parametrize("text", BY_MONTH.values(), ids=BY_MONTH)
def test_monthly_series(read, text):
    table = read(text)
    (series,) = table.values()
    np.testing.assert_allclose(series, MONTHLY)
    assert stamps(table)[::35] == ["1990-01-01", "1992-12-01"]
    assert find_step(table.time).joined.all()


@pytest.mark.parametrize(
    "last", ["1993  3.00  3.01\n", "1993  3.00  3.01" + "-999.9" * 10 + "\n", "1993 3.0 3.01\n"]
)
def test_a_year_under_way(read, last):
    (series,) = read(lines([["YEAR", *MONTHS], *YEARS]) + last).values()
    np.testing.assert_allclose(series.dropna("time"), [*MONTHLY, 3, 3.01])


def test_the_second_table_can_be_chosen(read):
    text = lines([["YEAR", *MONTHS], *YEARS, ["STANDARDIZED"], ["YEAR", *MONTHS], *YEARS[:2]])
    assert any("line 6" in item.text for item in assumptions_of(read(text)))
    assert read(text, header_line=6).time.size == 24


def test_running_seasons(read):
    table = read(
        " SEAS  YR   TOTAL   ANOM\n  OND 1950  25.1  -0.6\n  NDJ 1950  25.2  -0.7\n  DJF 1951  25.3  -0.8\n"
    )
    assert stamps(table, "M") == ["1950-11", "1950-12", "1951-01"]


def test_weekly_regions_with_fused_numbers(read):
    table = read(
        " Weekly data from 3Jan1990\n\n              East        West\n Week        SST SSTA    SST SSTA\n"
        " 03JAN1990   23.5-0.4    25.1 0.3\n 10JAN1990   23.6 0.1    25.2-0.2\n"
    )
    assert stamps(table) == ["1990-01-03", "1990-01-10"]
    assert table["West_SSTA"].values.tolist() == [0.3, -0.2]


def test_old_buoy_files(read):
    table = read(
        "YY MM DD hh WD   WSPD BAR    ATMP\n98 12 31 22  99  8.2  999.0 999.0\n"
        "98 12 31 23 999 99.0 9999.0   8.7\n99 01 01 00 350  7.0 1011.4   8.5\n"
        "99 01 01 01 10  6.0 1012.4   8.1\n"
    )
    assert stamps(table, "h")[1:3] == ["1998-12-31T23", "1999-01-01T00"]
    np.testing.assert_array_equal(
        table.to_dataarray()[:, :2], [[99, np.nan], [8.2, np.nan], [999, np.nan], [np.nan, 8.7]]
    )


def test_recent_buoy_files(read):
    table = read(
        "#YY MM DD hh mm WSPD PTDY\n#yr mo dy hr mn m/s hPa\n"
        "2024 01 01 00 10 MM +0.5\n2024 01 01 00 00 3.0 MM\n"
    )
    np.testing.assert_array_equal(table["WSPD"], [3, np.nan])


def test_station_hours_that_run_to_24(read):
    table = read(
        "# T : temperature\n# STN,YYYYMMDD,   HH,    T\n\n  260,20240101,   23,   51\n"
        "  260,20240101,   24,     \n  260,20240102,    1,   49\n"
    )
    assert stamps(table, "h") == ["2024-01-01T23", "2024-01-02T00", "2024-01-02T01"]
    np.testing.assert_array_equal(table["T"], [51, np.nan, 49])


def test_an_empty_cell_between_spaces_is_found_by_alignment(read):
    table = read("t    a    b\n1  2.5  3.5\n2       4.5\n3  5.5\n4  1.5  0.5\n")
    np.testing.assert_array_equal(table.to_dataarray(), [[2.5, np.nan, 5.5, 1.5], [3.5, 4.5, np.nan, 0.5]])


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Depth (m)  Age (yr BP)  d18O", "year"),
        ("depth_m\tage_calkaBP\td18O", "kyr"),
        ("depth\tka b2k\td18O", "kyr"),
    ],
)
def test_ages_run_forward(read, header, unit):
    separator = "\t" if "\t" in header else "  "
    table = read(
        header + "\n" + lines([["1.5", "10", "-35"], ["2.7", "20", "-36"], ["3.1", "30", "-37"]], separator)
    )
    assert table.time.values.tolist() == [-30, -20, -10]
    assert table.time.attrs["units"] == unit
    assert table["d18O"].values.tolist() == [-37, -36, -35]


def test_a_staircase_is_read_once(read):
    table = read("age,depth,x\n0,0,5\n20,2,5\n20,2,7\n40,3,7\n40,3,6\n60,5,6\n")
    assert table.time.values.tolist() == [-50, -30, -10]
    assert table["x"].values.tolist() == [6, 7, 5]
    assert table["depth"].values.tolist() == [4, 2.5, 1]


@pytest.mark.parametrize(
    ("remark", "values", "options", "missing"),
    [
        ("# Missing value: -1", [0.5, -1, 2], {}, [1]),
        ("# -8 = no data", [0.5, -8, 2], {}, [1]),
        ("# missing values: 2", [0.5, 1, 2], {}, []),
        ("", [0.5, -99.99, 2, -999], {}, [1, 3]),
        ("", [0.5, 1e20, 2], {}, [1]),
        *(("", [0.5, code, 2], {}, [1]) for code in (-7999, 7999, -6999, -8888, -999.25, -327.68, 6553.5)),
        *(("", [0.5, code, 2], {}, [1]) for code in (65535, -2147483648, -1e10, 9.96921e36)),
        ("", [0.5, -7999, 2, 7999, -6999], {}, [1, 3, 4]),
        ("", [7997, 7998, 7999], {}, []),
        ("", [0.1, -0.99, -0.99, 0.2], {}, [1, 2]),
        ("", [0.1, -0.99, -0.99, -0.1], {}, []),
        ("", [95, 99, 40], {}, []),
        ("", [3, 99, 5], {}, []),
        ("", [-20.5, -99.9, -97.3], {}, []),
        ("", [0.5, -999, 2], {"missing": []}, []),
        ("", [0.5, 0, 2], {"missing": 0}, [1]),
    ],
)
def test_missing_codes(read, remark, values, options, missing):
    table = read(f"{remark}\nt,x\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values)), **options)
    assert np.flatnonzero(table["x"].isnull()).tolist() == missing
    assert any(item.option == "missing" for item in assumptions_of(table)) == bool(missing)


def test_a_stray_value_that_is_no_usual_code_is_kept_and_pointed_out(read):
    text = "p\n" + "".join(f"{0 if n % 9 == 0 else 1000 + n % 7}\n" for n in range(30))
    table = read(text)
    assert table["p"].count() == 30
    assert any(item.text.startswith("0 comes again and again") for item in assumptions_of(table))
    assert read(text, missing=0)["p"].min() == 1000


MONTH_ROWS = lines([row[0], str(n), "7.5", row[n]] for row in YEARS for n in range(1, 13))


@pytest.mark.parametrize(
    "above",
    [
        "# Means of daily values\n",
        "# Mauna Loa CO2 Record\n",
        "# monthly mean carbon dioxide\n",
        "# Monthly mean carbon dioxide\n# in ppm\n",
        "# Time series of CO2\n",
        "# Smith, Jones, Brown, Green\n",
        "Means of daily values\n",
    ],
)
def test_a_sentence_with_a_word_for_each_column_is_no_header(read, above):
    table = read(above + MONTH_ROWS)
    assert list(table) == ["column_3", "column_4"]
    np.testing.assert_allclose(table["column_4"], MONTHLY)
    assert stamps(table)[-1] == "1992-12-01"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# year month a b\n# the unit is ppm\n" + MONTH_ROWS, ["a", "b"]),
        ("# Values of the day\n# yr mo a b\n" + MONTH_ROWS, ["a", "b"]),
        ("# Mauna Loa CO2\n1959 315.9 0.1\n1960 316.9 0.2\n1961 317.6 0.1\n", ["column_2", "column_3"]),
        ("year,mm\n2000,5\n2001,7\n", ["mm"]),
        ("# u v\n0.5 1.5\n0.2 0.1\n0.7 0.3\n", ["u", "v"]),
        ("# Sea level\n0.5 1.5\n0.2 0.1\n0.7 0.3\n", ["column_1", "column_2"]),
        ("# date, depth of water\n2024-01-01,1.5\n2024-01-02,2.5\n", ["depth of water"]),
        ("# Buoy 7, North Sea\n2024-01-01,1.5\n2024-01-02,2.5\n", ["value"]),
        ("# heat flux (W/m2)\n1.5\n0.5\n", ["heat flux"]),
        ("# run7\n# counter, 1 s gate, maser reference\n1.5\n0.5\n", ["value"]),
    ],
)
def test_names_in_comments(read, text, names):
    assert list(read(text)) == names


@pytest.mark.parametrize(
    ("name", "prefix", "options"),
    [("qtr", "", {}), ("quarter", "Q", {}), ("Q", "", {"time_column": "year,Q"})],
)
def test_quarters(read, name, prefix, options):
    table = read(f"year,{name},x\n" + "".join(f"2000,{prefix}{n},1.5\n" for n in range(1, 5)), **options)
    assert stamps(table, "M") == ["2000-01", "2000-04", "2000-07", "2000-10"]


@pytest.mark.parametrize(("name", "options"), [("week", {}), ("W", {"time_column": "year,W"})])
def test_iso_weeks(read, name, options):
    mondays = pd.date_range("2019-12-02", periods=70, freq="7D")
    table = read(f"year,{name},x\n" + "".join(mondays.strftime("%G,%V,1.5\n")), **options)
    np.testing.assert_array_equal(table.time, mondays)


def test_no_time_column(read):
    table = read("T,S\n15.5,35.1\nNaN,NaN\n,\n15.2,35.2\n15.4,35.0\n", time_step=0.5, time_unit="s")
    assert table.time.values.tolist() == [0, 0.5, 1, 1.5, 2]
    assert table.time.attrs["units"] == "s"
    np.testing.assert_array_equal(table["T"], [15.5, np.nan, np.nan, 15.2, 15.4])


def test_an_unnamed_first_column_that_counts_is_the_time(read):
    text = "0.00 1.5\n0.01 1.2\n0.02 1.7\n"
    assert find_step(read(text).time).size == pytest.approx(0.01)
    assert list(read(text, time_column="none")) == ["column_1", "column_2"]


@pytest.mark.parametrize("every_year_is_long", [False, True])
def test_days_as_fractions_of_a_year(read, every_year_is_long):
    days = pd.date_range("1903-01-01", periods=900)
    long = days.is_leap_year | every_year_is_long
    place = days.day_of_year - 1 + (long & ~days.is_leap_year & (days.month > 2))
    table = read(lines([f"{year:.4f}", "1.5"] for year in days.year + place / (365 + long)))
    np.testing.assert_array_equal(table.time, days)


def test_left_aligned_columns_that_start_late(read):
    table = read("Age   depth  d18O\n10    0.5\n20    10.25  -35.5\n30    11.5   -36\n40    12     -37\n")
    np.testing.assert_array_equal(table["d18O"], [-37, -36, -35.5, np.nan])


def test_a_data_logger_header(read):
    table = read(
        "TOA5,site,CR1000,7\nTIMESTAMP,LE\nTS,W/m^2\n,Avg\n2024-01-01 00:30,1.5\n2024-01-01 01:00,2\n"
    )
    assert table["LE"].attrs["units"] == "W/m^2"


def test_a_packed_date_beside_a_packed_time(read):
    table = read(
        "Time: 1200 7 Jun 2007 to 9 Jun 2007\n"
        "YYYYMMDD HHMM  QLAT\n20070607 0000  1.5\n20070607 0030  2.5\n20070607 0100  0.5\n"
    )
    assert stamps(table, "m") == ["2007-06-07T00:00", "2007-06-07T00:30", "2007-06-07T01:00"]


@pytest.mark.parametrize(
    ("name", "first"), [("WY", "1989-10"), ("end year", "1989-10"), ("start year", "1990-10")]
)
def test_rows_that_run_from_october_to_september(read, name, first):
    text = "\n".join(map(",".join, [["Year", *MONTHS[9:], *MONTHS[:9]], *YEARS]))
    with pytest.raises(InputError, match=r'from Oct to Sep.*"start year".*"end year"'):
        read(text)
    found = read(text.replace("Year", name))["index"].to_series()
    assert found.index.equals(pd.date_range(first, periods=36, freq="MS"))
    np.testing.assert_allclose(found, MONTHLY)


@pytest.mark.parametrize("header", ["", " ".join(["Year", "Day", *MONTHS]) + "\n"])
def test_a_row_for_each_day_of_the_month(read, header):
    truth = pd.Series(np.arange(731.0), pd.date_range("1999", "2000-12-31"))
    wide = truth.groupby([truth.index.year, truth.index.day, truth.index.month]).first().unstack()
    found = read(header + wide.to_csv(sep=" ", header=False, na_rep="-999"))["index"].to_series()
    assert found.index.equals(truth.index)
    np.testing.assert_array_equal(found, truth)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Year,Month,Day,Hour,Min,Max\n2020,1,1,9,12,20\n2020,1,2,9,11,21\n", ["Min", "Max"]),
        ("% Year, Month, Anomaly, Unc.\n1990 1 0.5 0.1\n1990 2 0.4 0.1\n", ["Anomaly", "Unc."]),
        ("# Decadal CO2 means\n1960 1.5 0.1\n1970 0.5 0.3\n1980 2.5 0.2\n", ["column_2", "column_3"]),
    ],
)
def test_names_that_mislead(read, text, names):
    assert list(read(text)) == names

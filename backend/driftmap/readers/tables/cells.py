"""Splitting one line into cells, and telling what a cell holds."""

import csv
import re
import unicodedata
from typing import Literal

Kind = Literal["blank", "missing", "number", "date", "clock", "word"]

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MISSING_WORDS = ("NaN", "NA", "N/A", "n.a.", "n.d.", "<NA>", "NaT", "null", "None", "missing", "MM", "?", ".")
# Stands for each further line of a row whose quoted cell holds line breaks.
CONTINUED = "\v"

CLOCK = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?",
    re.IGNORECASE,
)
COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|!|//|```)[#%!]*")
# Fixed-width files leave no space before a wide negative number: "20.6-0.1", "2027-999.9".
FUSED_MINUS = re.compile(r"-(?<=\d-)(?=\d*\.\d|999)")

_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_DAY = (
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}[-/m]\d{1,2}|\d{1,2}[-/]\d{4}|\d{4}[- ]?q[1-4]|\d{8}(?=[T ]\d)"
    rf"|\d{{1,4}}\.?[-/ ]?{_MONTH}(?:[-/, ]{{0,2}}\d{{1,4}})?"
    rf"|{_MONTH}[-/ ]?\d{{1,4}}(?:[-/, ]{{1,2}}\d{{2,4}})?"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[T_, ]{{1,2}}\d{{1,2}}:\d\d[-+:.\w ]*|T\d[\d.]*Z?)?", re.IGNORECASE)
# A weekday, the "th" of 24th, and the name in "GMT+0100 (CET)".
_ORNAMENT = re.compile(
    r"^(?:[a-z]{3,9},|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?) +"
    r"|(?<=\d)(?:st|nd|rd|th)\b|(?<=\d{4}) \(.*\)$",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"([a-z]{3}) +(\d\d?) (\d\d:\d\d.*) (\d{4})", re.IGNORECASE)  # as C and date write it
_NUMBER = re.compile(
    r"[-+]?[$€£¥]?[-+]?(?:\d{1,3}(?:[ ,.']\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d*)?|[.,]\d+)"
    r"(?:[ed][-+]?\d+)? ?[%€]?\**",
    re.IGNORECASE,
)
_MISSING = re.compile(
    "|".join(map(re.escape, MISSING_WORDS))
    + r"|[-\u2013\u2014]{1,4}|\*+|#N/A|#[A-Z/0]+[!?]|[-+]?(?:inf(?:inity)?|nan|∞)",
    re.IGNORECASE,
)
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')


def normalise(cell: str) -> str:
    """A cell with ordinary digits, spaces and minus signs."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").replace("\u2019", "'")
    return cell.strip()


def plain_date(cell: str) -> str:
    """A date without ornament, and with its time of day last."""
    cell = _ORNAMENT.sub("", cell)
    return "{1} {0} {3} {2}".format(*found.groups()) if (found := _YEAR_LAST.fullmatch(cell)) else cell


def kind_of(cell: str) -> Kind:
    cell = normalise(cell)
    if not cell:
        return "blank"
    if len(cell) > 80:
        return "word"
    if _NUMBER.fullmatch(cell):
        return "number"
    if _MISSING.fullmatch(cell):
        return "missing"
    if _DATE.fullmatch(plain_date(cell)):
        return "date"
    return "clock" if CLOCK.fullmatch(cell) else "word"


def is_value(kind: Kind) -> bool:
    return kind in ("number", "date", "clock")


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _SPACED_CELL.findall(FUSED_MINUS.sub(" -", line))]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_blank(line: str) -> bool:
    """Whether a line holds nothing but separators and quotes."""
    return not line.strip(' \t,;|"' + CONTINUED)


def filled_width(cells: list[str]) -> int:
    """The number of cells, not counting empty ones at the end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)

"""What a user can say about a table. Each option is found from the file when it is omitted."""

import codecs
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from driftmap.core import limits
from driftmap.core.parameters import Parameters

Text = Annotated[str, Field(min_length=1, max_length=200)]
Encoding = Literal[
    "utf-8", "utf-16", "cp1252", "latin-1", "cp1250", "cp1251", "cp850", "mac-roman", "cp932", "gbk"
]


class TableOptions(Parameters):
    sheet: Text | None = Field(
        None,
        title="Sheet",
        description="A workbook's sheet, by name or by number from 1.",
        coerce_numbers_to_str=True,
    )
    header_line: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_LINES_AROUND,
        title="Line of column names",
        description="The line or row that names the columns, counted from 1; 0 if there is none.",
    )
    separator: Literal["comma", "semicolon", "tab", "bar", "space"] | None = Field(
        None, title="Separator", description="What stands between the columns of a text table."
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, title="Decimal mark", description="Whether one and a half is 1.5 (point) or 1,5 (comma)."
    )
    missing: list[float] | None = Field(
        None,
        max_length=100,
        title="Missing-value codes",
        description='Numbers that mean no value, such as -99.99, or "none". They replace the codes found.',
    )
    time_column: Text | None = Field(
        None,
        title="Time column",
        description='The column that holds the time, by name or by number from 1, or "none" to count rows. '
        'Several, as in "Y,M,D", are the year, month, day, hour, minute and second.',
        coerce_numbers_to_str=True,
    )
    time_kind: Literal["dates", "years", "age", "numbers", "unix", "excel"] | None = Field(
        None,
        title="Meaning of the time column",
        description="Dates, calendar years (1854.083), ages that run backwards, plain numbers, "
        "seconds since 1970 (unix) or spreadsheet day numbers (excel).",
    )
    date_order: Literal["day_first", "month_first", "year_first"] | None = Field(
        None, title="Order in dates", description="How to read a date such as 01/02/03."
    )
    date_format: Text | None = Field(
        None, title="Date format", description="A strftime pattern for unusual dates, such as %Y-%j."
    )
    time_step: float | None = Field(
        None,
        ge=1e-12,
        le=1e12,
        title="Time between rows",
        description="For a table with no time column; 1 if omitted.",
    )
    time_unit: Text | None = Field(
        None, title="Unit of time", description="For times that are numbers rather than dates, such as s."
    )
    repeats: Literal["mean", "first", "last"] | None = Field(
        None, title="Repeated times", description="What to keep when one time has different values."
    )
    encoding: Encoding = Field(
        "utf-8", title="Text encoding", description="The encoding in which a text table was saved."
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _one_code_is_a_list(cls, value: Any) -> Any:
        if value in ("none", ["none"]):
            return []
        return [value] if isinstance(value, int | float) else value

    @field_validator("encoding", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        with suppress(LookupError, TypeError, ValueError):
            return {codecs.lookup(name).name: name for name in get_args(Encoding)}[codecs.lookup(value).name]
        return value

"""Paging and searching, shared by the lists of datasets and jobs."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, and_, func, or_, select, true
from sqlalchemy.orm import Session

from driftmap.api.schemas.common import Text
from driftmap.core import limits

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many match, over all pages.")
    limit: int
    offset: int


class ListQuery(BaseModel):
    q: Text = Field("", max_length=200, description="Words that must all occur, in any letter case.")
    owner: Text | None = Field(None, description="The owner's id.")
    limit: int = Field(50, ge=1, le=limits.MAX_PAGE_ITEMS)
    offset: int = Field(0, ge=0, le=10**9)

    def found_in(self, *columns: Any) -> ColumnElement[bool]:
        words = self.q.lower().split()
        found = (
            or_(*(func.lower(column).contains(word, autoescape=True) for column in columns)) for word in words
        )
        return and_(true(), *found)

    def page(self, session: Session, matching: Select[Any]) -> dict[str, Any]:
        """The fields of a ``Page``, with the rows still to be turned into its items."""
        total = session.scalar(select(func.count()).select_from(matching.order_by(None).subquery()))
        rows = session.scalars(matching.limit(self.limit).offset(self.offset)).all()
        return {"items": rows, "total": total, "limit": self.limit, "offset": self.offset}


def equal_where_given(*pairs: tuple[Any, str | None]) -> list[ColumnElement[bool]]:
    return [column == value for column, value in pairs if value is not None]

"""What training learnt about how a column's cells are written."""

from dataclasses import dataclass
from typing import Any

from bunrui.data.spelling import DecimalMark


@dataclass(frozen=True, kw_only=True)
class ColumnForm:
    """The defaults are for a column of which only the type is known."""

    unit: str = ""
    decimal: DecimalMark | None = None
    span: tuple[float, float] | None = None
    """A number column's least and greatest value."""
    markers: tuple[str, ...] = ()
    """The stray cells among numbers or dates, which stand for missing ones."""
    offsets: tuple[int, ...] = (0,)
    """The seconds by which a date column's zones are ahead of UTC, commonest first."""
    aliases: tuple[tuple[str, int], ...] = ()
    """A category's other spellings, each with its level's position, or −1 for a missing cell.
    In a number column, words with their numbers."""
    exact: bool = False
    """Whether each of a category's spellings is a level."""

    def state(self) -> dict[str, Any]:
        return {name: of for name, of in vars(self).items() if of != getattr(ColumnForm, name)}

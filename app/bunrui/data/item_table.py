"""A file of structured items, with the fields that its format keeps beside them."""

from collections.abc import Callable, Sequence
from typing import Any

from bunrui.data.json_table import VectorTable, levels_of
from bunrui.data.limits import check_items
from bunrui.data.table import Levels
from bunrui.errors import InputError


class ItemTable(VectorTable):
    is_text = True

    def __init__(
        self,
        items: list[Any],
        fields: Sequence[dict[str, str]],
        where: Callable[[int], str],
        labels: Sequence[str | None] | None = None,
    ) -> None:
        if not items:
            raise InputError("The file has no rows.", code="no_rows")
        names = list(dict.fromkeys(name for record in fields for name in record))
        check_items(len(items), len(names) * len(items))
        super().__init__([[record.get(n) for n in names] for record in fields], len(names), names)
        self.own_items, self._where, self._labels = items, where, labels

    def where(self, row: int) -> str:
        return self._where(row)

    def own_labels(self) -> Levels | None:
        return None if self._labels is None else levels_of(self._labels)

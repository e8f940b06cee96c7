from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

Part = TypeVar("Part")


def by_column(
    by_row: Iterable[Iterable[Part]], column_of: Callable[[Part], str]
) -> dict[str, tuple[list[int], list[Part]]]:
    """Each column's contributions and their rows, so that its cells are fetched in one call."""
    found = defaultdict[str, tuple[list[int], list[Part]]](lambda: ([], []))
    for row, contributions in enumerate(by_row):
        for one in contributions:
            rows, of_column = found[column_of(one)]
            rows.append(row)
            of_column.append(one)
    return found

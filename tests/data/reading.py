"""A file as its reader hands it over."""

from bunrui.data.readers import Expected, read_file
from bunrui.schemas.training import TableOptions


def read(file, like=None, **options):
    """With `like`, as for a model that was trained on that table."""
    expected = Expected(like.names, True, True, reading=like.reading) if like else Expected()
    content = file.encode() if isinstance(file, str) else file
    return read_file(content, TableOptions(**options), expected)


def rows_of(table):
    return [list(row) for row in zip(*(of.texts.to_pylist() for of in table.columns), strict=True)]

"""The TU graph format: several text files in one zip archive, which is never extracted."""

import zipfile
from typing import IO, Any

from bunrui.data.item_table import ItemTable
from bunrui.data.readers.text import ZIP_ERRORS, TextFile
from bunrui.data.table import Table
from bunrui.errors import InputError, count, quote

_MAX_BYTES = 200 * 2**20
_PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "edge_labels")


def read_tu(file: IO[bytes]) -> Table:
    files = _lines_by_part(file)
    for needed in _PARTS[:2]:
        if needed not in files:
            raise InputError(f"The TU files lack NAME_{needed}.txt.", code="malformed_file")
    owners = [
        _numbers(line, 1, "graph_indicator", at)[0] for at, line in enumerate(files[_PARTS[1]])
    ]
    if set(owners) != set(range(1, len(set(owners)) + 1)):
        raise InputError("graph_indicator must number the graphs from 1 up.", code="malformed_file")
    graphs: list[dict[str, Any]] = [{"nodes": [], "edges": []} for _ in set(owners)]
    places = []
    for owner, label in zip(owners, _labels(files, "node_labels", len(owners)), strict=True):
        places.append(len(graphs[owner - 1]["nodes"]))
        graphs[owner - 1]["nodes"].append(label)
    bonds = _labels(files, "edge_labels", len(files["A"]))
    for at, (line, bond) in enumerate(zip(files["A"], bonds, strict=True)):
        a, b = (node - 1 for node in _numbers(line, 2, "A", at))
        if not (min(a, b) >= 0 and max(a, b) < len(owners) and owners[a] == owners[b]):
            detail = f"Line {at + 1} of the A file, {quote(line)}, is not two nodes of one graph."
            raise InputError(detail, code="malformed_file")
        graphs[owners[a] - 1]["edges"].append([places[a], places[b], bond])
    labels = _labels(files, "graph_labels", len(graphs)) if "graph_labels" in files else None
    return ItemTable(graphs, [{}] * len(graphs), lambda row: f"Graph {row + 1}", labels)


def _lines_by_part(packed: IO[bytes]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    try:
        archive, room = zipfile.ZipFile(packed), _MAX_BYTES
        for member in archive.infolist():
            name = member.filename.rpartition("/")[2].lower()
            part = next((p for p in _PARTS if name.endswith(f"_{p.lower()}.txt")), None)
            if part is None or name.startswith("._"):
                continue
            if part in files:
                raise InputError(f"There is more than one {part} file.", code="malformed_file")
            if (room := room - member.file_size) < 0:
                detail = f"The TU files hold more than {_MAX_BYTES >> 20} MB."
                raise InputError(detail, code="too_large")
            with archive.open(member) as file:
                lines = TextFile(file.read(member.file_size), None).read().splitlines()
            files[part] = [line.strip() for line in lines if line.strip()]
    except InputError:
        raise
    except ZIP_ERRORS as error:
        raise InputError("The zip archive cannot be read.", code="malformed_file") from error
    return files


def _numbers(line: str, how_many: int, part: str, at: int) -> list[int]:
    cells = line.replace(",", " ").split()
    if len(cells) != how_many or not all(cell.isdecimal() and len(cell) < 12 for cell in cells):
        raise InputError(
            f"Line {at + 1} of the {part} file, {quote(line)}, is not {count(how_many, 'number')}.",
            code="malformed_file",
        )
    return list(map(int, cells))


def _labels(files: dict[str, list[str]], part: str, expected: int) -> list[str]:
    labels = files.get(part, [""] * expected)
    if len(labels) != expected:
        detail = f"The {part} file has {count(len(labels), 'line')}, but needs {expected:,}."
        raise InputError(detail, code="malformed_file")
    return labels

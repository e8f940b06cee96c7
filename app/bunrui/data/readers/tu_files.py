"""The TU graph format: several text files in one zip archive, which is never extracted."""

from typing import Any

from bunrui.data.item_table import ItemTable
from bunrui.data.limits import check_items
from bunrui.data.readers.archive import Member, members
from bunrui.data.readers.survey import filled_lines, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError, count, quote

_MAX_BYTES = 200 * 2**20
_PARTS = ("A", "graph_indicator", "graph_labels", "node_labels", "edge_labels")


def read_tu(archive: Upload) -> Table:
    files = _lines_by_part(archive)
    for needed in _PARTS[:2]:
        if needed not in files:
            raise InputError(f"The TU files lack NAME_{needed}.txt.", code="malformed_file")
    owners = [
        _numbers(line, 1, "graph_indicator", at)[0] for at, line in enumerate(files[_PARTS[1]])
    ]
    if set(owners) != set(range(1, len(set(owners)) + 1)):
        raise InputError("graph_indicator must number the graphs from 1 up.", code="malformed_file")
    check_items(max(owners, default=0), len(owners))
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


def _lines_by_part(archive: Upload) -> dict[str, list[str]]:
    found: dict[str, Member] = {}
    for member in members(archive):
        name = member.about.filename.rpartition("/")[2].lower()
        part = next((p for p in _PARTS if name.endswith(f"_{p.lower()}.txt")), None)
        if part is None or name.startswith("._"):
            continue
        if part in found:
            raise InputError(f"There is more than one {part} file.", code="malformed_file")
        found[part] = member
    if sum(member.about.file_size for member in found.values()) > _MAX_BYTES:
        raise InputError(f"The TU files hold more than {_MAX_BYTES >> 20} MB.", code="too_large")
    files = {part: TextFile(member, None) for part, member in found.items()}
    for part, file in files.items():
        lines = (filled_lines(piece, b"") for piece in file.pieces())
        survey(((size * (part == "graph_labels"), size) for size in lines), check_items)
    return {part: list(filter(None, map(str.strip, of.lines()))) for part, of in files.items()}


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

"""FASTA: a `>` header line, then the sequence on any number of lines."""

import re

from bunrui.data.item_table import ItemTable
from bunrui.data.limits import check_items
from bunrui.data.readers.survey import initials, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.table import LABEL_NAMES, Table
from bunrui.errors import InputError, quote

_START = re.compile(r"\s*(?:[;#][^\r\n]*\s+)*>[^\r\n]*\s+[A-Za-z*-]+[A-Za-z* \t-]*(?:[\r\n]|$)")
_FIELD = re.compile(r'\[([^\s=\]]+)=([^\]]*)\]|([^\s|=]+)=(?:"([^"]*)"|([^\s|]*))|([^\s|]+)')
_STRUCTURE = re.compile(r"([.()]+)(?:\s+\(\s*[-+\d.]+\))?")  # RNAfold adds an energy


def looks_like_fasta(text: str) -> bool:
    return _START.match(text[: 1 << 16]) is not None


def _counts(piece: bytes) -> tuple[int, int]:
    firsts = initials(piece)
    return firsts.count(b">"), len(firsts.translate(None, b"\n;#"))


def read_fasta(file: TextFile) -> Table:
    survey(map(_counts, file.pieces()), check_items)
    records: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if line.startswith(">"):
            records.append((number, line[1:].strip(), []))
        elif line and not line.startswith((";", "#")):
            if not records:
                raise InputError(f"Line {number} comes before any > header.", code="malformed_file")
            records[-1][2].append(line)

    def where(row: int) -> str:
        return f"Record {quote(records[row][1])} (line {records[row][0]})"

    headers = [_header(header) for _, header, _ in records]
    named = any(name.lower() in LABEL_NAMES for _, keyed in headers for name in keyed)
    # In `>id label` or `>label` the label can only be the last word. More words need `target`.
    plain = not named and all(1 <= len(words) <= 2 for words, _ in headers)
    order = dict.fromkeys(name for _, keyed in headers for name in keyed)
    most = max((len(words) for words, _ in headers), default=0)
    check_items(len(records), len(records) * (len(order) + min(most, 21)))
    fields = [
        {f"word {at}": (words[:-1] + [""] * most)[at] for at in range(min(most - 1, 20))}
        | dict.fromkeys(order, "")
        | keyed
        | {"label" if plain else "last word": "".join(words[-1:])}
        for words, keyed in headers
    ]
    return ItemTable([_item(lines) for _, _, lines in records], fields, where)


def _header(header: str) -> tuple[list[str], dict[str, str]]:
    found = _FIELD.findall(header)
    keyed = {f[0] or f[2]: f[1] or f[3] or f[4] for f in found if not f[5]}
    return [field[5] for field in found if field[5]], keyed


def _item(lines: list[str]) -> str | dict[str, str]:
    folds = [_STRUCTURE.fullmatch(line) for line in lines]
    letters = (line for line, fold in zip(lines, folds, strict=True) if not fold)
    sequence = "".join("".join(letters).split()).removesuffix("*")
    structure = "".join(fold[1] for fold in folds if fold)
    return {"sequence": sequence, "structure": structure} if structure else sequence

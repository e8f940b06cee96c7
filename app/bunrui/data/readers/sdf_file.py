"""SDF molecules, as graphs of their heavy atoms."""

import re
from typing import Any

from bunrui.data.item_table import ItemTable
from bunrui.data.limits import check_items
from bunrui.data.readers.survey import occurrences, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.table import Table
from bunrui.errors import InputError

_COUNTS_LINE = re.compile(r"^[ \d]{6,40}V[23]000\s*$|^M  END\s*$", re.MULTILINE)


def looks_like_sdf(text: str) -> bool:
    return _COUNTS_LINE.search(text[: 1 << 16]) is not None


def read_sdf(file: TextFile) -> Table:
    counts = ((piece.count(b"$$$$"), occurrences(piece, b"\n")) for piece in file.pieces())
    survey(counts, check_items)
    try:
        from rdkit import Chem, rdBase
    except ImportError:
        detail = "SDF files need RDKit; install Bunrui with its chem extra, as in '.[chem]'."
        raise InputError(detail, code="unknown_format") from None

    supplier, graphs, properties = Chem.SDMolSupplier(), [], []
    with rdBase.BlockLogs():
        supplier.SetData(b"".join(file.pieces()).decode().rstrip() + "\n")
        for number, molecule in enumerate(supplier, 1):
            if molecule is None:
                raise InputError(
                    f"Molecule {number} cannot be read: its record or its chemistry is not valid.",
                    code="malformed_item",
                )
            graphs.append(_graph(molecule))
            properties.append({n: molecule.GetProp(n).strip() for n in molecule.GetPropNames()})
    return ItemTable(graphs, properties, lambda row: f"Molecule {row + 1}")


def _graph(molecule: Any) -> dict[str, Any]:
    """RDKit marks aromatic rings as such, so that either way of drawing one is the same graph."""
    return {
        "nodes": [atom.GetSymbol() for atom in molecule.GetAtoms()],
        "edges": [
            [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), bond.GetBondType().name.lower()]
            for bond in molecule.GetBonds()
        ],
    }

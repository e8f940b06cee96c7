"""Whatever is done to a valid input, our parsers read it or refuse it with an InputError."""

import contextlib
import io
import random
import zipfile

import pytest

from bunrui.errors import InputError
from tests.kernels.samples import NEWICK
from tests.training import Trained

PIECES = [*"\"'(),:;.-+>#%@ \t\r\n\0{}[]\\", "e999", "nan", "-1", "9" * 25, "é", "\ufeff", "$$$$"]
TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n",
    "graph_indicator": "1\n1\n2\n2\n",
    "graph_labels": "0\n1\n",
    "node_labels": "0\n1\n1\n1\n",
    "edge_labels": "0\n0\n1\n1\n",
}


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        end = at + chance.choice([0, 0, 1, 1, 4, len(text)])
        text = text[:at] + chance.choice([chance.choice(PIECES), "", text[at:end] * 2]) + text[end:]
    return text


def svm(kernel, **fields):
    return {"algorithm": "svm", "params": {"kernel": kernel}, **fields}


def graphs(chance):
    file, broken = io.BytesIO(), chance.choice(list(TU))
    with zipfile.ZipFile(file, "w") as archive:
        for part, text in TU.items():
            archive.writestr(f"G_{part}.txt", mutated(text, chance) if part == broken else text)
    return svm("weisfeiler_lehman", file=file.getvalue())


def file_of(text, **fields):
    return lambda chance: fields | {"file": mutated(text, chance)}


def items(kernel, *rows):
    return lambda chance: svm(kernel, rows=[mutated(rows[0], chance), *rows[1:]], labels=[0, 1])


REQUESTS = {
    "csv": file_of(
        'n,day,note,label\n1.5,2026-01-31,"a, ""b""",x\n"1,200.5",2026-02-01 10:00,c,y\n'
    ),
    "dates": file_of(
        "day;label\n13/01/2026 9:30 PM;x\n2 Feb 2026;y\n2026年3月1日;x\n", types={"day": "date"}
    ),
    "libsvm": file_of("+1 1:0.5 3:-2e3\n-1 2:1 # note\n"),
    "arff": file_of(
        "@relation r\n@attribute n numeric\n@attribute c {x,y}\n@data\n1,x\n{0 2, 1 y}\n"
    ),
    "jsonl": file_of('{"n": 1, "label": "x"}\n{"n": null, "label": "y"}\n{"n": 3, "label": "y"}\n'),
    "fasta": file_of(">one label=x\nACGT\nAC\n>two label=y\nGGGT\n", **svm("spectrum")),
    "tu": graphs,
    "tree": items("subset_tree", "(S (NP (D a) (N cat)) (V sat))", "(S (V go))"),
    "rna": items("rna", "GGGAAACCC", "ACGU"),
    "protein": items("local_alignment", "HEAGAWGHEE", "PAWHEAE"),
    "newick": lambda chance: svm(
        {"type": "phylogenetic_profile", "tree": mutated(NEWICK, chance)},
        rows=[[0, 1, 0, 1, 1], [1, 1, 0, 0, 0]],
        labels=[0, 1],
    ),
}


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_mutated_input_is_read_or_refused(kind):
    read = 0
    for seed in range(200):
        fields = REQUESTS[kind](random.Random(seed))
        with contextlib.suppress(InputError):
            read += Trained(**fields, validation="none")["rows"] > 0
    assert 0 < read < 200  # so the original is valid, and the damage is real

"""The kinds of model that requests are made to, each with rows and files that it can read."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import skops.io
from rdkit import Chem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bunrui.kernels import KERNELS
from tests.data.forms import FORMS, STATS_FORMS
from tests.kernels.samples import sample

SIZE = 24
TWO, THREE = ["no", "yes"] * (SIZE // 2), [0, 1, 2] * (SIZE // 3)


@dataclass
class Subject:
    name: str
    rows: list
    labels: list | None
    training: dict
    """The fields of its training, or nothing if it is imported."""
    uploads: list = field(default_factory=list)
    """Each is the files of one form, with the labels."""

    @property
    def words(self):
        columns = list(self.rows[0]) if isinstance(self.rows[0], dict) else ["x0", "x1", "x2"]
        return [*columns, *map(str, dict.fromkeys(self.labels or ())), "label", "1", "production"]

    @property
    def data(self):
        return {"rows": self.rows} | ({"labels": self.labels} if self.labels else {})


def _uploads(frame, labels):
    frame = frame.assign(label=labels) if labels else frame
    writers = [lambda it: it.to_csv(index=False)] * 8 + [*(FORMS | STATS_FORMS).values()]
    contents = [write(frame) for write in writers]
    return [[("data", one.encode() if isinstance(one, str) else one)] for one in contents]


def _customers(random):
    notes = ["paid late again and asked for more time", "a happy customer who always pays early"]
    return [
        {
            "age": None if at == 5 else round(random.normal(40 + 9 * (at % 2), 6), 1),
            "town": str(random.choice(["oslo", "京都", "lima"])),
            "since": f"2025-{random.integers(1, 13):02}-{random.integers(13, 29)}",
            "note": " ".join(random.permutation(notes[at % 2].split())),
            "price": f"${random.integers(5, 900)}.50",
            "member": str(random.choice(["true", "false"])),
        }
        for at in range(SIZE)
    ]


def _graph_uploads():
    molecules = [Chem.MolToMolBlock(Chem.MolFromSmiles(one)) for one in ("c1ccccc1", "CC=O")] * 2
    sdf = "".join(f"{one}> <label>\n{TWO[at]}\n\n$$$$\n" for at, one in enumerate(molecules))
    parts = {"A": b"1, 2\n2, 1\n3, 4\n4, 5\n", "graph_indicator": b"1\n1\n2\n2\n2\n"}
    parts |= {"graph_labels": b"no\nyes\n", "node_labels": b"0\n1\n0\n0\n2\n"}
    return [[("data", sdf.encode())], [(f"S_{name}.txt", part) for name, part in parts.items()]]


def _of_kernel(name):
    kernel, rows = sample(name, SIZE)
    subject = Subject(name, rows, TWO, {"algorithm": "svm", "params": {"kernel": kernel}})
    if name == "spectrum":
        fasta = "".join(f">s{at} {TWO[at]}\n{row}\n" for at, row in enumerate(rows))
        subject.uploads = [[("data", fasta.encode())]]
    elif name == "weisfeiler_lehman":
        subject.uploads = _graph_uploads()
    return subject


def subjects():
    """Those that are tables, and one for each kernel."""
    random = np.random.default_rng(0)
    vectors = (random.normal(size=(SIZE, 3)) + 2 * np.eye(3)[THREE]).round(3).tolist()
    frame, people = pd.DataFrame(vectors, columns=["x0", "x1", "x2"]), _customers(random)
    sparse = "".join(f"{THREE[at]} 1:{a} 2:{b} 3:{c}\n" for at, (a, b, c) in enumerate(vectors))
    numbers = _uploads(frame, THREE) + [[("data", sparse.encode())]] * 4
    mixed = _uploads(pd.DataFrame(people), TWO)
    members = [{"algorithm": "knn"}, {"algorithm": "boosted_trees", "params": {"rounds": 3}}]
    blend = {"algorithm": "blend", "params": {"members": members}}
    costs = {"algorithm": "logistic", "costs": {"yes": {"no": 4}}, "types": {"note": "text"}}
    tables = [
        Subject("vectors", vectors, THREE, {"algorithm": "svm"}, numbers),
        Subject("customers", people, TWO, costs, mixed),
        Subject("blend", people, TWO, blend, mixed),
        Subject("plane", vectors, None, {"algorithm": "pca"}, _uploads(frame, None)),
        Subject("views", vectors, None, {"algorithm": "cca", "paired_rows": vectors[::-1]}),
        Subject("imported", vectors, THREE, {}, numbers),
    ]
    return tables, [_of_kernel(name) for name in KERNELS]


def skops_file(subject):
    pipeline = make_pipeline(StandardScaler(), SVC())
    return skops.io.dumps(pipeline.fit(subject.rows, subject.labels))

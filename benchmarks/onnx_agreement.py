"""How often a float32 ONNX graph gives the label that the server gives."""

import numpy as np
import onnxruntime
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

from benchmarks.measure import Table
from bunrui.learners import CLASSIFIERS
from bunrui.services.releases.transfer import export_version
from tests.interchange.samples import labels, numbers, trained

NEW_ROWS = 5000


def tables():
    """Training rows, labels and new rows, whose cells each come from one of two training rows."""
    random = np.random.default_rng(0)
    for load in (load_breast_cancer, load_wine, load_digits):
        rows, targets = (part[:600] for part in load(return_X_y=True))
        first, second = rows[random.integers(len(rows), size=(2, NEW_ROWS))]
        yield rows, targets, np.where(random.random(first.shape) < 0.5, first, second)
    (rows, targets), new = numbers(size=600), numbers(size=NEW_ROWS, seed=1)[0]
    far = np.array([2000, 1e6, -300, 0])
    yield rows.round(2) + far, targets, new.round(2) + far


def run():
    scales = {"Default scaling": {}, "Unscaled": {"scale": "none"}}
    table = Table(f"float32 ONNX: labels that differ, of {4 * NEW_ROWS:,}", "Method", *scales)
    for algorithm in CLASSIFIERS:
        differing = dict.fromkeys(scales, 0)
        for rows, targets, new in tables():
            for name, fields in scales.items():
                model = trained(algorithm, rows, targets, validation="none", **fields)
                content = export_version(model.stored, model.summary, "onnx", dtype="float32")
                given = new[:, model.stored.schema.source_positions]
                session = onnxruntime.InferenceSession(content)
                (found,) = session.run(["label"], {"input": given.astype(np.float32)})
                differing[name] += int((found != labels(model.stored, given)).sum())
        table.row(f"`{algorithm}`", *differing.values())
        table.expect(max(differing.values()) <= 4 * NEW_ROWS / 200, f"{algorithm} agrees on 99.5%")
    yield table

"""Seeded tables, and a way to ask any pipeline for labels."""

import numpy as np
import pandas as pd

from bunrui.data.json_table import json_table
from bunrui.interchange.uploads import read_model
from bunrui.services.releases.transfer import export_version
from tests.training import Trained


def numbers(classes=4, size=240, seed=0, whole=False):
    """Overlapping classes, so that duels go round in circles. Whole numbers bring ties."""
    random = np.random.default_rng(seed)
    targets = random.permutation(np.arange(size) % classes)
    rows = random.normal(size=(size, 4)) + np.eye(classes, 4)[targets]
    return (rows * 1.5).round() if whole else rows * [1, 10, 0.1, 3] + [0, 50, -2, 0], targets


def mixed(classes=3, size=150, seed=0):
    rows, targets = numbers(classes, size, seed)
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(rows, columns=["a", "幅", "c", "d"])
    frame.insert(
        1, "town", np.array(["oslo", "京都", "lima"])[(targets + random.integers(2, size=size)) % 3]
    )
    frame.loc[::11, "a"] = np.nan
    frame.loc[::13, "town"] = np.nan
    return frame, targets


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def trained(algorithm, rows, targets, **fields):
    rows = records(rows) if isinstance(rows, pd.DataFrame) else rows.tolist()
    return Trained(algorithm, rows=rows, labels=np.asarray(targets).tolist(), **fields)


def exported(model, kind, dtype=None):
    return export_version(model.stored, model.summary, kind, kind == "bundle", dtype)


def imported(content, features=None):
    """As it comes back from a bundle, which tries its stored form too."""
    pipeline, report, _ = read_model(content, features)
    return read_model(export_version(pipeline, report, "bundle"), None)[0]


def decided(pipeline, rows):
    rows = records(rows) if isinstance(rows, pd.DataFrame) else rows.tolist()
    return pipeline.decide(pipeline.read(json_table(rows))[0])


def labels(pipeline, rows):
    return [pipeline.classes[at] for at in decided(pipeline, rows)[1]]

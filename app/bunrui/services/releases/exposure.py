"""Which rows a version has already seen, itself or through their entity or their time."""

import numpy as np

from bunrui.data.folds import fingerprints, has_few_distinct
from bunrui.data.relations import NO_GROUP, Relation
from bunrui.data.schema import Cells
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import TrainingReport


def trained_on(model: Model, report: TrainingReport, cells: Cells, sha256: str) -> Array:
    """`sha256` is that of the data behind `cells`."""
    if model.seen is None:
        return np.full(cells.size, sha256 == report.data_sha256)
    if has_few_distinct(len(model.seen), report.rows) and sha256 != report.data_sha256:
        return np.zeros(cells.size, bool)
    return model.has_seen(fingerprints(cells))


def familiar(model: Model, seen: Array, relation: Relation) -> Array:
    """The `seen` rows, those of their entities or the model's, and those from before either end."""
    known = seen | model.extent.covers(relation, len(seen))
    if relation.groups is not None:
        known |= np.isin(relation.groups, relation.groups[seen]) & (relation.groups != NO_GROUP)
    if relation.moments is not None and seen.any():
        # A later row may repeat an earlier one, and says nothing of when the training ended.
        order = np.argsort(relation.moments, kind="stable")
        lead = np.cumsum(np.where(seen[order], 1.0, -min(seen.mean() / 2, 0.25)))
        last = order[(lead - np.minimum.accumulate(np.append(0, lead))[:-1]).argmax()]
        known |= relation.moments <= relation.moments[last]
    return known

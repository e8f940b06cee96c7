"""Business tables as their index lists them, split once into training rows and test rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from tests.public_data import public


class Business(NamedTuple):
    name: str
    target: str
    codes: list[str]
    """Columns of numbers that name categories."""
    train: pd.DataFrame
    test: pd.DataFrame

    @property
    def classes(self):
        return sorted(set(self.train[self.target]))

    def error(self, probabilities):
        """1 − ROC AUC for two classes, and log loss for more."""
        truth = self.test[self.target]
        if len(self.classes) == 2:
            return 1 - roc_auc_score(truth == self.classes[1], probabilities[:, 1])
        probabilities = np.asarray(probabilities, float)
        return log_loss(truth, probabilities / probabilities.sum(1)[:, None], labels=self.classes)


def index():
    return pd.read_csv(public("business/index.tsv"), sep="\t", dtype=str, index_col=0).fillna("")


def load(name, seed=0):
    """Every cell as text. Repeated rows, and classes of under ten rows, are dropped."""
    entry = index().loc[name]
    frame = pd.read_csv(public(f"business/{name}.csv.gz"), dtype=str, keep_default_na=False)
    frame = frame.drop_duplicates().sample(frac=1, random_state=seed)
    frame = frame[frame.groupby(entry.target)[entry.target].transform("size") >= 10]
    cut, codes = int(0.7 * len(frame)), [code for code in entry.codes.split(",") if code]
    return Business(name, entry.target, codes, frame[:cut][:100_000], frame[cut:][:20_000])

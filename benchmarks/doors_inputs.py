"""A seeded table of numbers, categories, dates and gaps, and the peers' way to a matrix."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

NUMBERS = [f"n{at}" for at in range(12)]
_LEVELS = {"plan": 3, "region": 8, "product": 20}


def mixed_table(rows, seed):
    """Its `label` has three classes, which overlap and are not linear in the columns."""
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(rows, len(NUMBERS)))
    frame = pd.DataFrame(hidden * 10.0 ** (np.arange(len(NUMBERS)) % 4), columns=NUMBERS).round(3)
    frame["n1"], frame["n2"] = np.exp(hidden[:, 1]).round(2), frame["n2"].round()
    codes = {name: random.integers(levels, size=rows) for name, levels in _LEVELS.items()}
    for name, own in codes.items():
        frame[name] = np.char.add(f"{name} ", own.astype(str))
    days = random.integers(1000, size=rows)
    frame["joined"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    for name in ("n0", "n5", "region", "joined"):
        frame[name] = frame[name].mask(random.random(rows) < 0.05)
    worth = hidden[:, 0] + hidden[:, 1] * hidden[:, 2] + np.sin(2 * hidden[:, 3]) + days / 1000
    worth += codes["plan"] / 2 + codes["product"] % 2 + random.normal(size=rows) / 2
    return frame.assign(label=np.array(["low", "middle", "top"])[np.digitize(worth, [1, 2.5])])


def _seconds(dates):
    return (pd.to_datetime(dates["joined"]) - pd.Timestamp(0)).dt.total_seconds().to_frame()


def peer_encoder():
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(_LEVELS)),
        (
            make_pipeline(FunctionTransformer(_seconds), SimpleImputer(), StandardScaler()),
            ["joined"],
        ),
    )

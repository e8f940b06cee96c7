"""Run in the peers' environment: one contestant on a training file, and its test probabilities."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def catboost(train, labels, deadline):
    from catboost import CatBoostClassifier

    names = list(train.select_dtypes("category"))

    def as_text(frame):
        return frame.assign(**{name: frame[name].astype(object).fillna("") for name in names})

    model = CatBoostClassifier(cat_features=names, verbose=0, allow_writing_files=False)
    model.fit(as_text(train), labels)
    return lambda rows: model.predict_proba(as_text(rows))


def lightgbm(train, labels, deadline):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1, n_jobs=2).fit(train, labels).predict_proba


def lightgbm_in_time(train, labels, deadline):
    """Its defaults, but for as many rounds as help on a twentieth of the rows and fit the time."""
    import lightgbm

    losses = []

    def in_time(state):
        losses.append(state.evaluation_result_list[0][2])
        if time.perf_counter() > deadline:
            raise lightgbm.callback.EarlyStopException(
                state.iteration, state.evaluation_result_list
            )

    held = np.arange(len(labels)) % 20 == 0
    model = lightgbm.LGBMClassifier(n_estimators=100_000, verbose=-1, n_jobs=2)
    stops = [lightgbm.early_stopping(20, verbose=False), in_time]
    model.fit(train[~held], labels[~held], eval_set=[(train[held], labels[held])], callbacks=stops)
    return lambda rows: model.predict_proba(rows, num_iteration=int(np.argmin(losses)) + 1)


def autogluon(train, labels, deadline):
    from autogluon.tabular import TabularPredictor

    metric = "roc_auc" if labels.max() == 1 else "log_loss"
    kind = "binary" if labels.max() == 1 else "multiclass"
    model = TabularPredictor("label", kind, metric, tempfile.mkdtemp(dir=sys.argv[2]), verbosity=0)
    model.fit(train.assign(label=labels), time_limit=30)
    return lambda rows: model.predict_proba(rows).to_numpy()


def tfidf(train, labels, deadline):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline, make_union

    grams = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    tuned = GridSearchCV(
        LogisticRegression(), {"C": [10, 30, 100]}, scoring="neg_log_loss", cv=3, n_jobs=2
    )
    model = make_pipeline(grams, tuned).fit(train.iloc[:, 0].astype(str), labels)
    return lambda rows: model.predict_proba(rows.iloc[:, 0].astype(str))


def main(contestant, directory, target, codes):
    started, types = time.perf_counter(), dict.fromkeys([target, *json.loads(codes)], str)

    def read(name):
        return pd.read_csv(Path(directory, name), dtype=types, na_values="?", low_memory=False)

    train = read("train.csv")
    labels = np.unique(train.pop(target), return_inverse=True)[1]
    kinds = {
        name: pd.CategoricalDtype(train[name].dropna().unique())
        for name in train.select_dtypes(object)
    }

    def typed(frame):
        frame = frame.astype(kinds) if contestant != "tfidf" else frame
        return frame.set_axis([f"c{at}" for at in range(frame.shape[1])], axis=1)

    predict = globals()[contestant](typed(train), labels, started + 30)
    seconds = time.perf_counter() - started
    test = read("test.csv").drop(columns=target)
    np.savez(Path(directory, "answer.npz"), probabilities=predict(typed(test)), seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])

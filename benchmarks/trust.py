"""Whether probabilities, sets, novelty and reported scores mean what they say, on unseen rows."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, log_loss, recall_score, roc_auc_score
from sklearn.svm import SVC

from benchmarks import classic
from benchmarks.measure import Table, timed
from bunrui.fitting.warm_up import load_compiled_code


def answer(model, part, *include):
    rows = part.frame.astype(object).where(part.frame.notna(), None).to_dict("records")
    return model.predict(rows, *include)


def covered(result, labels):
    return np.array([label in chosen for label, chosen in zip(labels, result["sets"], strict=True)])


def probabilities():
    table = Table(
        "The default SVM's probabilities", "Table", "Log loss", "LIBSVM's", "90% sets cover"
    )
    rows = []
    for name in classic.NAMES:
        frame, labels = classic.load(name)
        found = []
        for seed in range(3 if len(labels) <= 2000 else 1):
            train, test = classic.split(frame, labels, seed)
            ours = answer(train.trained("svm"), test, "probabilities", "sets")
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                theirs = (
                    classic.peer(SVC(probability=True, random_state=0))
                    .fit(*train)
                    .predict_proba(test.frame)
                )
            losses = (
                log_loss(test.labels, p, labels=ours["classes"])
                for p in (ours["probabilities"], theirs)
            )
            found.append([*losses, covered(ours, test.labels).mean()])
        rows.append(np.mean(found, axis=0))
        table.row(classic.short(name), *map(float, rows[-1]))
    ours, theirs, coverage = map(float, np.mean(rows, axis=0))
    table.row("Mean", ours, theirs, coverage)
    table.expect(ours <= theirs, "no worse than LIBSVM")
    table.expect(0.89 <= coverage <= 0.96, "coverage of 89 to 96%")
    return table


def rare_events():
    columns = (
        "Rows",
        "Seconds",
        "Recall",
        "F1",
        "Mean probability",
        "90% sets cover of the positives",
    )
    table = Table("`auto` with 2% positives", "Table", *columns)
    for name in ("tables/magic.csv", "tables/adult.data"):
        frame, labels = classic.load(name)
        positive = pd.Series(labels).value_counts().idxmin()
        found, others = (np.flatnonzero((labels == positive) == side) for side in (True, False))
        found = np.random.default_rng(0).permutation(found)
        cut = np.append(others, found[: len(others) // 49])
        train, test = classic.split(frame.iloc[cut], labels[cut], 0, most=len(cut))
        times, model = timed(lambda train=train: train.trained("auto"), 1)
        ours, truth = answer(model, test, "probabilities"), test.labels == positive
        chosen = np.array(ours["labels"]) == positive
        mean = ours["probabilities"][:, ours["classes"].index(positive)].mean()
        spare = classic.Part(frame.iloc[found[-2000:]], labels[found[-2000:]])  # cut, so never seen
        coverage, recall = (
            covered(answer(model, spare, "sets"), spare.labels).mean(),
            recall_score(truth, chosen),
        )
        table.row(
            classic.short(name),
            len(train.labels),
            times,
            recall,
            f1_score(truth, chosen),
            f"{mean:.2%}",
            float(coverage),
        )
        table.expect(
            recall > 0.2 and 0.015 < mean < 0.025 and coverage > 0.82, f"rare events on {name}"
        )
        table.expect(times[0] <= 36, f"within the budget on {name}")
    return table


def noise():
    table = Table("`auto` on labels that are noise", "Rows", "Seeds", "Reported")
    scores = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        part = classic.Part(
            pd.DataFrame(random.normal(size=(200, 10))).add_prefix("c"), np.arange(200) % 2
        )
        model = part.trained("auto", budget=2)
        scores.append(model["metrics"]["accuracy"])
    reported, error = np.mean(scores), np.std(scores) / 30**0.5
    table.row(200, 30, f"{reported:.1%} ±{error:.1%}")
    table.expect(abs(reported - 0.5) < 0.02, "chance")
    return table


def novelty():
    table = Table(
        "Novelty of a class withheld from training",
        "Table",
        "ROC AUC",
        "Over 0.95",
        "Known rows over 0.95",
    )
    for name, fields in [
        ("digits", {"scale": "minmax"}),
        ("tables/letter.csv", {}),
        ("tables/penguins.csv", {}),
    ]:
        train, test = classic.split(*classic.load(name), seed=0)
        found = []
        for withheld in np.unique(train.labels)[:10]:
            known = train.labels != withheld
            model = classic.Part(train.frame[known], train.labels[known]).trained(
                "knn", validation="none", **fields
            )
            scores, new = answer(model, test, "novelty")["novelty"], test.labels == withheld
            found.append(
                [
                    roc_auc_score(new, scores),
                    np.mean(scores[new] > 0.95),
                    np.mean(scores[~new] > 0.95),
                ]
            )
        table.row(classic.short(name), *map(float, np.mean(found, axis=0)))
    return table


def run():
    load_compiled_code()
    yield from (probabilities(), rare_events(), noise(), novelty())

"""Made-up tables whose rows do or do not depend on each other, each with truly new rows."""

import numpy as np
import pandas as pd


def _frame(features, margins, **columns):
    numbers = pd.DataFrame(features.round(3)).add_prefix("m")
    return numbers.assign(**columns, label=np.where(margins > 0, "yes", "no"))


def _days(steps):
    return (pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, "h")).astype(str)


def _wandering(random, size, width, memory):
    values = random.normal(size=(size, width))
    for at in range(1, size):
        values[at] = memory * values[at - 1] + (1 - memory**2) ** 0.5 * values[at]
    return values


def series(random, size, dated=True, memory=0.97):
    """Neighbours in time are alike, in their features and in what those leave unexplained."""
    walk = _wandering(random, 2 * size, 6, memory)
    columns = {"when": _days(np.arange(2 * size) * 5)} if dated else {}
    frame = _frame(walk[:, :5], walk[:, 0] + 0.6 * walk[:, 1] + 0.9 * walk[:, 5], **columns)
    return frame[:size].sample(frac=1, random_state=0) if dated else frame[:size], frame[size:]


def undated_series(random, size):
    return series(random, size, dated=False)


def drifting(random, size):
    """Independent rows, whose rule turns slowly."""
    total = size + size // 5
    features, turn = random.normal(size=(total, 4)), np.arange(total) / size * 2.5
    margins = features[:, 0] * np.cos(turn) + features[:, 1] * np.sin(turn)
    frame = _frame(features, margins, when=_days(np.arange(total) * 5))
    return frame[:size], frame[size:]


def customers(random, size, name="customer"):
    """Six rows each, with the customer's own features and label."""
    who = np.arange(5 * size) // 6
    own = random.normal(size=(who[-1] + 1, 6))
    features = own[who, :5] + random.normal(0, 0.05, (len(who), 5))
    frame = _frame(features, own[who, 0] + own[who, 5], **{name: [f"K{at}" for at in who]})
    return frame[:size].sample(frac=1, random_state=0), frame[size:]


def numbered_entities(random, size):
    """A column of numbers under a name that says nothing."""
    who = np.arange(5 * size) // 8
    own = random.normal(size=(count := who[-1] + 1))
    features = random.normal(size=(count, 4))[who] + random.normal(0, 0.1, (len(who), 4))
    features[:, 0] += own[who]
    frame = _frame(features, own[who], ref=random.permutation(count)[who] + 1000)
    return frame[:size].sample(frac=1, random_state=0), frame[size:]


DEPENDENT = {
    "dated series": (series, "time"),
    "undated series": (undated_series, "time"),
    "turning rule": (drifting, "time"),
    "customers": (customers, "groups"),
    "numbered entities": (numbered_entities, "groups"),
}


def independent(random):
    """Dates and categories that may bear on the label, in any of the orders that files come in."""
    size = int(random.choice([150, 400, 1000, 3000]))
    features, hours = random.normal(size=(size, 4)), random.integers(24 * 700, size=size)
    shop, plan = (
        random.integers(random.choice([5, 40, 120]), size=size),
        random.integers(4, size=size),
    )
    age, weekend = random.integers(18, 80, size), hours // 24 % 7 > 4
    terms = [features[:, 0], features[:, 1] * features[:, 2], random.normal(size=120)[shop]]
    terms += [plan - 1.5, (age - 49) / 18, weekend - 0.3, random.normal(size=size)]
    margins = random.random(len(terms)) @ np.array(terms)
    margins -= np.quantile(margins, random.choice([0.5, 0.5, 0.9]))
    columns = {"signed up": _days(hours), "shop": [f"s{at}" for at in shop], "age": age}
    frame = _frame(features, margins, **columns, plan=np.array([*"wxyz"])[plan])
    by = random.choice(["", "", "label", "signed up", "age", "plan", "shop"])
    return frame.sort_values(by, kind="stable") if by else frame


def csv(frame):
    return frame.to_csv(index=False)


def plain(random, size, positives=0.5):
    features = random.normal(size=(size, 4))
    margins = features[:, 0] + features[:, 1] * features[:, 2] + random.normal(0, 0.7, size)
    return _frame(features, margins - np.quantile(margins, 1 - positives))


def fraud(random, size):
    """About 2% of the rows are "yes"."""
    features = random.normal(size=(size, 4))
    return _frame(features, features @ [1.5, 1, -0.5, 0] + random.logistic(size=size) - 5.4)

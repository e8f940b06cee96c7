"""False alarms on traffic that is like the training rows, and what becomes of strange texts."""

import numpy as np

from benchmarks import business
from benchmarks.measure import Table
from tests.training import Trained

TABLES = [
    "banking77",
    "amazon_employee_access",
    "diabetes130",
    "give_me_some_credit",
    "hotel_bookings",
    "hr_attrition",
    "stroke",
    "wine_quality",
]


def trained(data, rows, types=None):
    file, types = rows.to_csv(index=False), types or dict.fromkeys(data.codes, "category")
    return Trained(file=file, target=data.target, types=types, validation="none")


def has_drifted(model, cells):
    histograms = model.stored.histograms
    return bool(histograms.shifts(histograms.count(cells))[1].any())


def false_alarms():
    table = Table("Reports with a drifted column, on unseen rows", "Table", "Reports", "Alarms")
    for name in TABLES:
        data, alarms = business.load(name), []
        types = trained(data, data.train[:10_000]).types  # a few rows may show codes as numbers
        for seed, size in enumerate([300, 300, 1000, 1000, 5000]):
            model = trained(data, data.train.sample(frac=1, random_state=seed)[:size], types)
            cells = model.read(file=data.test[:3000].to_csv(index=False))[0]
            for rows in (30, 100, 400, 3000):
                parts = (slice(at, at + rows) for at in range(0, cells.size, rows)[:10])
                alarms += [has_drifted(model, cells.take(part)) for part in parts]
        table.row(name, len(alarms), sum(alarms))
        table.expect(np.mean(alarms) <= 0.02, f"at most 2% on {name}")
    return table


def texts():
    table = Table("Texts against banking77", "Texts", "Novelty over 0.95", "Over 0.99", "Drifted")
    data, random = business.load("banking77"), np.random.default_rng(0)
    model, letters = trained(data, data.train), [*"abcdefghijklmnopqrstuvwxyz"]
    words = ["".join(random.choice(letters, random.integers(3, 9))) for _ in range(2000)]
    gibberish = [" ".join(random.choice(words, random.integers(1, 10))) for _ in range(500)]
    for name, given, is_strange in [
        ("Unseen questions", data.test.text, False),
        ("Random letters", gibberish, True),
    ]:
        rows = [{"text": text} for text in given]
        novelty = model.predict(rows, "novelty")["novelty"]
        refused, drifted = float(np.mean(novelty > 0.95)), has_drifted(model, model.read(rows)[0])
        table.row(name, refused, float(np.mean(novelty > 0.99)), "yes" if drifted else "no")
        table.expect(drifted == is_strange and abs(refused - is_strange) < 0.07, name)
    return table


def run():
    yield from (false_alarms(), texts())

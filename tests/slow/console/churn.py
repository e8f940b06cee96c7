"""A believable table of customers, of whom about a fifth leave."""

import numpy as np
import pandas as pd

COSTS = {"left": {"stayed": 120}, "stayed": {"left": 30}}


def customers(size, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"C{seed}-{at:04}" for at in range(size)],
            "months": random.integers(1, 72, size),
            "monthly_fee": random.normal(60, 18, size).round(2),
            "complaints": random.poisson(1.1, size),
            "contract": random.choice(["monthly", "yearly"], size),
            "region": random.choice(["north", "south", "<b>east"], size),
        }
    )
    risk = 1.2 * frame.complaints - 0.06 * frame.months + 0.05 * frame.monthly_fee - 5.6
    risk += 2.0 * (frame.contract == "monthly")
    return frame.assign(status=np.where(risk > random.logistic(size=size), "left", "stayed"))


def as_file(frame):
    return frame.to_csv(index=False).encode()


def train_on(server, name, frame, algorithm="logistic", **fields):
    return server.train(name, algorithm, file=as_file(frame), target="status", **fields)

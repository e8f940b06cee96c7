"""What a team would write to score a file with LightGBM. It prints its seconds and megabytes."""

import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np

CLASSES = np.array(["no", "yes"])


def megabytes(kind):
    return int(Path("/proc/self/status").read_text().partition(kind)[2].split()[0]) / 1024


def train(source, trees):
    import pandas as pd

    frame = pd.read_csv(source)
    model = lightgbm.LGBMClassifier(verbose=-1, random_state=0)
    booster = model.fit(frame.drop(columns="label"), frame["label"] == "yes").booster_
    booster.save_model(trees)
    print(json.dumps(booster.dump_model()["tree_info"]))


def score(library, trees, source, output):
    frames, booster = __import__(library), lightgbm.Booster(model_file=trees)
    kind, before, started = Path(source).suffix[1:], megabytes("VmRSS:"), time.perf_counter()
    frame = getattr(frames, f"read_{kind}")(source)
    shares = booster.predict(frame[booster.feature_name()].to_numpy())
    columns = {"label": CLASSES[(shares > 0.5).astype(int)], "probability_no": 1 - shares}
    answer = frames.DataFrame({"id": frame["id"], **columns, "probability_yes": shares})
    if library == "pandas":
        getattr(answer, f"to_{kind}")(output, index=False)
    else:
        getattr(answer, f"write_{kind}")(output)
    print(json.dumps([time.perf_counter() - started, megabytes("VmHWM:") - before]))


if __name__ == "__main__":
    {"train": train, "score": score}[sys.argv[1]](*sys.argv[2:])

"""Run in the peers' environment: one contestant on one saved problem. Prints times and answers."""

import json
import sys
from functools import partial

import numpy as np

from benchmarks.measure import timed
from tests.oracles import dual_objective


def svm(contestant, rows, labels, queries, cost):
    if contestant == "oneDAL":
        from sklearnex.svm import SVC
    else:
        from sklearn.svm import SVC
    # oneDAL is fastest in float32; LIBSVM always converts to float64.
    rows, queries = (
        part.astype("f4" if contestant == "oneDAL" else "f8") for part in (rows, queries)
    )
    gamma = 1 / (rows.shape[1] * float(rows.var(dtype=float)))
    SVC().fit(rows[:: len(rows) // 100], np.arange(len(rows[:: len(rows) // 100])) % 2)
    fits, model = timed(
        lambda: SVC(C=float(cost), gamma=gamma, cache_size=2000).fit(rows, labels), seconds=5
    )
    predictions, predicted = timed(lambda: model.predict(queries), seconds=2)
    answer = {"fit": fits, "predict": predictions, "labels": predicted.tolist()}
    if contestant == "LIBSVM" and len(model.classes_) == 2:
        answer["objective"] = [dual_objective(model)]
    return answer


def knn(contestant, rows, labels, queries):
    rows, queries = rows.astype("f4"), queries.astype("f4")

    def with_faiss():
        import faiss

        index = faiss.IndexFlatL2(rows.shape[1])
        index.add(rows)
        return (labels[index.search(queries, 5)[1]].mean(axis=1) > 0.5).astype(int)

    def with_estimator(algorithm):
        if contestant == "oneDAL":
            from sklearnex.neighbors import KNeighborsClassifier
        else:
            from sklearn.neighbors import KNeighborsClassifier
        model = KNeighborsClassifier(5, algorithm=algorithm, n_jobs=-1)
        return model.fit(rows, labels).predict(queries)

    def warm_times(action):
        action()
        return timed(action, seconds=1.5)

    # A tree can only win in few dimensions. The faster way counts.
    algorithms = ["brute", "kd_tree"] if rows.shape[1] <= 16 else ["brute"]
    ways = (
        [with_faiss] if contestant == "FAISS" else [partial(with_estimator, a) for a in algorithms]
    )
    times, predicted = min(map(warm_times, ways), key=lambda result: result[0].median)
    return {"predict": times, "labels": predicted.tolist()}


if __name__ == "__main__":
    task, contestant, file = sys.argv[1:]
    json.dump({"svm": svm, "knn": knn}[task](contestant, **np.load(file)), sys.stdout)

"""Valid requests to every route. Those to a GET route come from the OpenAPI file alone."""

import json
import struct

import numpy as np

from tests.slow.generated.calls import Call
from tests.slow.generated.values import allowed

MODEL, VERSION = "/models/{name}", "/models/{name}/versions/{version}"
ALIAS = MODEL + "/aliases/{alias}"
_SHORT = {"max_epochs": 5, "epochs": 2, "rounds": 1, "trees": 3, "hidden": [4]}
_EXTRAS = ["scores", "probabilities", "sets", "novelty", "explanations", "reasons"]


class Valid:
    """`own` has what one caller alone may change or delete."""

    def __init__(self, random, stock, own):
        self.random, self.stock, self.own = random, stock, own
        self.subject = random.choice(stock.tables if random.random() < 0.7 else stock.kernels)

    def call(self, route):
        method, path = route.split()
        call = self.reading(path) if method == "GET" else MAKERS[route][1](self)
        names = {"name": self.subject.name, "version": "1", "alias": "production"}
        names |= {"job_id": self.stock.job, "dataset_id": self.stock.dataset}
        call.path = {n: v for n, v in (names | call.path).items() if f"{{{n}}}" in path}
        call.route, call.words = route, self.subject.words
        return call

    def reading(self, path):
        call, document = Call(), self.stock.document
        for one in document["paths"][path]["get"].get("parameters", ()):
            if one["in"] == "path" and "enum" in one["schema"]:
                call.path[one["name"]] = self.random.choice(one["schema"]["enum"])
            elif one["in"] == "query" and self.random.random() < 0.4:
                value = allowed(self.random, one["schema"], document, call.words)
                call.query.append((one["name"], value))
        return call

    def _table(self, **fields):
        if self.subject.uploads and self.random.random() < 0.4:
            target = {"target": "label"} if self.subject.labels else {}
            return Call(body=fields | target, files=self.random.choice(self.subject.uploads))
        return Call(body=self.subject.data | fields)

    def _some_rows(self):
        return self.random.sample(self.subject.rows, self.random.randint(1, 4))

    def _scoring(self, **fields):
        call = Call(body={"model": self.subject.name, **fields})
        if self.subject.uploads and self.random.random() < 0.35:
            call.files = self.random.choice(self.subject.uploads)
        else:
            call.body["rows"] = self._some_rows()
        if self.random.random() < 0.2:
            call.headers["Accept"], call.body["keep"] = "text/csv", ["*"]
        return call

    def predict(self):
        while not self.subject.labels:
            self.subject = self.random.choice(self.stock.tables)
        call = self._scoring(include=self.random.sample(_EXTRAS, self.random.randint(0, 2)))
        if "rows" in call.body and self.random.random() < 0.2:
            call.body["ids"] = list(range(len(call.body["rows"])))
        return call

    def transform(self):
        self.subject = self.random.choice([one for one in self.stock.tables if not one.labels])
        return self._scoring()

    def _params(self, entry):
        """Short to train, and with one parameter anywhere in its range."""
        fields = entry["params"].get("properties", {})
        params = {name: value for name, value in _SHORT.items() if name in fields}
        if fields and self.random.random() < 0.7:
            name = self.random.choice(list(fields))
            params[name] = allowed(self.random, fields[name], entry["params"], self.subject.words)
        return params

    def _method(self):
        entry = self.random.choice(self.stock.catalogue["algorithms"])
        return {"algorithm": entry["name"], "params": self._params(entry)}

    def _kernel(self):
        (entry,) = (k for k in self.stock.catalogue["kernels"] if k["name"] == self.subject.name)
        return self.subject.training["params"]["kernel"] | self._params(entry)

    def train(self):
        fields = self.subject.training or {"algorithm": "fisher"}
        if self.subject in self.stock.kernels:
            algorithm = self.random.choice(["svm", "knn", "kernel_fisher"])
            fields = {"algorithm": algorithm, "params": {"kernel": self._kernel()}}
        elif self.random.random() < 0.7:
            fields = fields | self._method()
        elif self.subject.name == "vectors":
            search = {"search": {"C": [1, 4], "kernel.gamma": [0.1]}}
            return Call(
                body=fields | search | {"name": self.own.new, "dataset": self.stock.dataset}
            )
        folds = self.random.choice(["none", 2, 2])
        return self._table(**fields, name=self.own.new, validation=folds)

    def gram(self):
        self.subject = self.random.choice(self.stock.kernels)
        return Call(body={"kernel": self._kernel(), "rows": self._some_rows()})

    def playground(self):
        points = [[self.random.uniform(-5, 5) for _ in "xy"] for _ in range(6)]
        return Call(body={"points": points, "labels": [0, 1] * 3, **self._method()})

    def import_model(self):
        file = self.random.choice(self.stock.model_files)
        return Call(body={"name": self.own.new}, files=[("model", file)])

    def table(self):
        return self._table()

    def append(self):
        self.subject = self.stock.tables[0]
        call = self._table()
        call.body.pop("target", None)
        call.path = {"dataset_id": self.own.dataset()}
        return call

    def ids(self):
        if self.random.random() < 0.4:
            return Call(body={}, files=[("ids", b"id\n0\n1\n")])
        return Call(body={"ids": [0, 1]})

    def outcomes(self):
        labels = (self.subject.labels or [0, 1])[:2]
        if self.random.random() < 0.4:
            return Call(
                body={}, files=[("told", "id,label\n0,{}\n1,{}\n".format(*labels).encode())]
            )
        return Call(body={"ids": [0, 1], "labels": labels})

    def set_alias(self):
        trials = [{}, {"canary": {"version": 2, "share": 0.5}}, {"shadow": {"version": 2}}]
        return Call({"name": self.own.model()}, {"version": 1} | self.random.choice(trials))

    def on_own_model(self):
        return Call({"name": self.own.model(), "version": "3"}, query=[("force", True)])

    def delete_dataset(self):
        return Call({"dataset_id": self.own.dataset()})

    def cancel(self):
        return Call({"job_id": self.own.job()})

    def invoke(self):
        rows = self._some_rows()
        if self.subject.uploads and self.random.random() < 0.25:
            return Call(tail=self.subject.uploads[0][0][1], headers={"Content-Type": "text/csv"})
        forms = [{"instances": rows}, {"inputs": rows}]
        if self.subject in self.stock.tables:
            names, cells = self.subject.words[: len(rows[0])], list(map(_cells, rows))
            forms += [
                {"dataframe_split": {"columns": names, "data": cells}},
                {"dataframe_records": [dict(zip(names, row, strict=True)) for row in cells]},
                {"inputs": dict(zip(names, map(list, zip(*cells, strict=True)), strict=True))},
            ]
        return Call(body=self.random.choice(forms))

    def invoke_default(self):
        self.subject = self.stock.tables[0]
        return self.invoke()

    def infer(self):
        rows, binary = self._some_rows(), self.random.random() < 0.5
        if self.subject in self.stock.tables and self.random.random() < 0.6:
            columns = zip(*map(_cells, rows), strict=True)
            named = zip(self.subject.words, columns, strict=False)
        else:
            named = [("input", [json.dumps(r) if isinstance(r, dict) else r for r in rows])]
        tensors, tails = zip(*(self._tensor(*one, binary) for one in named), strict=True)
        body = {"inputs": list(tensors)}
        if self.random.random() < 0.5:
            name = self.random.choice(["label", *_EXTRAS[:2]]) if self.subject.labels else "vectors"
            options = self.random.choice([{}, {"binary_data": True}, {"classification": 2}])
            body["outputs"] = [{"name": name, "parameters": options}]
        return Call(body=body, tail=b"".join(tails) if binary else None)

    def _tensor(self, name, cells, binary):
        if isinstance(cells[0], str):
            datatype, array = "BYTES", np.array(cells, object)
            content = b"".join(struct.pack("<I", len(c)) + c for c in map(str.encode, cells))
        else:
            datatype = self.random.choice(
                ["FP64", "FP64", "FP32", "FP16", "INT64", "UINT8", "BOOL"]
            )
            dtype = datatype.lower().replace("fp", "float")
            array = np.abs(np.nan_to_num(np.array(cells, float))).astype(dtype)
            content = array.tobytes()
        data = {"parameters": {"binary_data_size": len(content)}}
        data = data if binary else {"data": array.tolist()}
        return {"name": name, "shape": list(array.shape), "datatype": datatype} | data, content

    def nothing(self):
        return Call()


def _cells(row):
    return list(row.values()) if isinstance(row, dict) else row


# Each with how often it is drawn, where a GET route has 1. The slow ones are rare.
MAKERS = {
    "POST /train": (2.5, Valid.train),
    "POST /predict": (40, Valid.predict),
    "POST /transform": (6, Valid.transform),
    "POST /kernels/gram": (8, Valid.gram),
    "POST /playground": (0.7, Valid.playground),
    "POST /models/import": (3, Valid.import_model),
    f"POST {VERSION}/evaluate": (6, Valid.table),
    "POST /datasets": (1, Valid.table),
    "POST /datasets/preview": (6, Valid.table),
    "POST /datasets/{dataset_id}/rows": (1, Valid.append),
    "DELETE /datasets/{dataset_id}": (0.2, Valid.delete_dataset),
    f"POST {MODEL}/outcomes": (1, Valid.outcomes),
    f"POST {MODEL}/answers/delete": (0.2, Valid.ids),
    f"PUT {ALIAS}": (1, Valid.set_alias),
    f"POST {ALIAS}/rollback": (0.1, Valid.on_own_model),
    f"DELETE {ALIAS}": (0.1, Valid.on_own_model),
    f"DELETE {VERSION}": (0.1, Valid.on_own_model),
    f"DELETE {MODEL}": (0.1, Valid.on_own_model),
    "POST /jobs/{job_id}/cancel": (0.1, Valid.cancel),
    f"POST {MODEL}/invocations": (10, Valid.invoke),
    "POST /invocations": (2, Valid.invoke_default),
    f"POST /v2{MODEL}/infer": (10, Valid.infer),
    f"POST /v2{VERSION}/infer": (4, Valid.infer),
    "POST /v2/repository/index": (0.3, Valid.nothing),
}
_SLOW_READINGS = ("/plot", "/plots/{kind}", "/algorithms", "/metrics")


def weight_of(route):
    if route.startswith("GET"):
        return 0.1 if route.endswith(_SLOW_READINGS) else 1 if "{" in route else 0.3
    assert route in MAKERS, f"{route} needs a valid request in MAKERS"
    return MAKERS[route][0]

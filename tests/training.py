"""Training and prediction through the services, with no server between."""

import json
import pickle
from functools import cached_property

import pytest

from bunrui.data.sources import Source, table_for
from bunrui.errors import InputError
from bunrui.fitting.from_request import train
from bunrui.model.answers import answer_for
from bunrui.model.stored import load_model, state_of
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.training import TrainRequest

XOR = {"rows": [[0, 0], [0, 1], [1, 0], [1, 1]], "labels": ["no", "yes", "yes", "no"]}


def as_form(fields):
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in fields.items()}


def _bytes(file):
    return file.encode() if isinstance(file, str) else file


class Trained:
    def __init__(self, algorithm="nearest_prototype", file=None, **fields):
        request = json.dumps({"name": "test", "algorithm": algorithm, **fields})
        request = TrainRequest.model_validate_json(request)
        result, report = train(request, Source.of(request, _bytes(file)))
        self.fresh, self.summary = result.fit.model, report
        self.report = json.loads(report.model_dump_json())

    @cached_property
    def stored(self):
        """As it comes back from storage."""
        return load_model(pickle.loads(pickle.dumps(state_of(self.fresh))))

    def __getitem__(self, field):
        return self.report[field]

    @property
    def types(self):
        return {column["name"]: column["type"] for column in self["columns"]}

    def table(self, rows=None, file=None, view=1, **fields):
        model = self.stored if view == 1 else self.stored.paired
        body = json.dumps({"model": "test", "rows": rows, **fields})
        request = PredictRequest.model_validate_json(body)
        return table_for(model.schema, request, request.rows, _bytes(file))

    def read(self, rows=None, file=None, view=1, **fields):
        model = self.stored if view == 1 else self.stored.paired
        return model.read(self.table(rows, file, view, **fields), fields.get("date_order"))

    def scores(self, *rows, **fields):
        return self.stored.scores(self.read(*rows, **fields)[0])

    def vectors(self, rows, view=1):
        model = self.stored if view == 1 else self.stored.paired
        return model.vectors(self.read(rows, view=view)[0])

    def labels(self, *rows, **fields):
        chosen = self.stored.decide(self.read(*rows, **fields)[0])[1]
        return [self["classes"][position] for position in chosen]

    def predict(self, rows, *include, file=None, **fields):
        request = PredictRequest(model="test", include=include, **fields)
        cells, warnings = self.stored.read(table := self.table(rows, file))
        return answer_for(self.stored, request, cells, warnings, table) | {"warnings": warnings}


def refusal(action, *arguments, **fields):
    with pytest.raises(InputError) as caught:
        action(*arguments, **fields)
    return caught.value

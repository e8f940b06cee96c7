"""Training and prediction through the services, with no server between."""

import json
import pickle
from functools import cached_property

import pytest

from bunrui.errors import InputError
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.training import TrainRequest
from bunrui.services.answers import full_answer
from bunrui.services.pipeline import Pipeline
from bunrui.services.tables import table_for
from bunrui.services.training import Training

XOR = {"rows": [[0, 0], [0, 1], [1, 0], [1, 1]], "labels": ["no", "yes", "yes", "no"]}


def as_form(fields):
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in fields.items()}


def _bytes(file):
    return file.encode() if isinstance(file, str) else file


class Trained:
    def __init__(self, algorithm="nearest_prototype", file=None, **fields):
        request = json.dumps({"name": "test", "algorithm": algorithm, **fields})
        result, report = Training(TrainRequest.model_validate_json(request), _bytes(file)).run()
        self.fresh, self.summary = result.pipeline, report
        self.report = json.loads(report.model_dump_json())

    @cached_property
    def pipeline(self):
        """As it comes back from storage."""
        return Pipeline.from_state(pickle.loads(pickle.dumps(self.fresh.state())))

    def __getitem__(self, field):
        return self.report[field]

    @property
    def types(self):
        return {column["name"]: column["type"] for column in self["columns"]}

    def read(self, rows=None, file=None, view=1, **fields):
        pipeline = self.pipeline if view == 1 else self.pipeline.paired
        body = json.dumps({"model": "test", "rows": rows, **fields})
        request = PredictRequest.model_validate_json(body)
        return pipeline.read(
            table_for(pipeline.schema, request, request.rows, _bytes(file)), request.date_order
        )

    def scores(self, *rows, **fields):
        return self.pipeline.scores(self.read(*rows, **fields)[0])

    def vectors(self, rows, view=1):
        pipeline = self.pipeline if view == 1 else self.pipeline.paired
        return pipeline.vectors(self.read(rows, view=view)[0])

    def labels(self, *rows, **fields):
        chosen = self.pipeline.decide(self.read(*rows, **fields)[0])[1]
        return [self["classes"][position] for position in chosen]

    def predict(self, rows, *include, **fields):
        request = PredictRequest(model="test", include=include, **fields)
        cells, warnings = self.read(rows)
        return full_answer(self.pipeline, request, cells, warnings, True)[0] | {
            "warnings": warnings
        }


def refusal(action, *arguments, **fields):
    with pytest.raises(InputError) as caught:
        action(*arguments, **fields)
    return caught.value

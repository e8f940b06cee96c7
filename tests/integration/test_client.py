import asyncio
import inspect
import re
import subprocess
import sys

import httpx
import numpy as np
import onnx
import pandas as pd
import pytest

from bunrui.client import AsyncClient, Client, JobFailedError, ServerError, UnreachableError
from tests.integration.test_jobs import ENDLESS
from tests.interchange.samples import mixed, records
from tests.server import free_port
from tests.training import XOR


@pytest.fixture
def client(server):
    with Client(server.url, trust_env=False) as it:
        yield it


def test_lists_arrays_frames_and_paths_give_the_same_labels(client, server, name, tmp_path):
    frame, targets = mixed()
    frame["day"] = pd.date_range("2026-01-01", periods=len(frame)).where(targets > 0)
    frame["count"] = pd.array([None, *targets[1:] % 2], "Int64")
    version = client.train(name, frame, pd.Series(targets), algorithm="svm")
    assert [column.type for column in version.columns[-2:]] == ["date", "number"]
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    expected = server.predict(name, file=path)["labels"]
    for data in (
        frame,
        frame.to_numpy(),
        frame.to_dict("records"),
        path,
        str(path),
        path.read_bytes(),
    ):
        assert client.predict(name, data).labels == expected
    assert client.evaluate(name, frame, targets).seen_rows == len(frame)

    client.train(
        name,
        np.array(XOR["rows"], np.float32),
        np.array(XOR["labels"]),
        algorithm="knn",
        params={"k": np.int64(1)},
    )
    assert client.predict(name, pd.DataFrame(XOR["rows"])).labels == XOR["labels"]
    assert "Imputed 1" in client.predict(name, np.array([[np.nan, 1]])).warnings[0]
    with pytest.raises(ServerError, match="'inf' is not a number"):
        client.predict(name, np.array([[np.inf, 1]]))


def test_the_async_client_runs_a_whole_release(server):
    async def release(client, name="花 v1.0"):
        frame, targets = mixed()
        await asyncio.gather(
            *(client.train(name, records(frame), targets, algorithm=a) for a in ("svm", "knn"))
        )
        copy = await client.import_model(name, await client.export(name, 1))
        for version in (1, copy.version):
            await client.promote(name, version)
        answers = [await client.predict(name, frame, include=["scores"])]
        assert (await client.rollback(name)).version == (await client.version(name)).version == 1
        answers.append(await client.predict(name, frame, include=["scores"]))
        assert [(a.version, a.scores) for a in answers] == [
            (3, answers[0].scores),
            (1, answers[0].scores),
        ]
        assert [version.version for version in await client.versions(name)] == [3, 2, 1]
        await client.delete_model(name, force=True)
        assert name not in [model.name for model in await client.models()]
        await client.close()

    asyncio.run(release(AsyncClient(server.url, trust_env=False)))


def test_errors_carry_the_servers_sentence(client, name, capsys):
    with pytest.raises(ServerError, match=r"There is no model named '\.\.'") as caught:
        client.model("..")
    assert (caught.value.status, caught.value.code) == (404, "model_not_found")
    job = client.submit(
        name, ENDLESS["rows"], ENDLESS["labels"], algorithm="perceptron", params=ENDLESS["params"]
    )
    client.cancel(job.id)
    with pytest.raises(JobFailedError, match="cancelled"):
        client.wait(job, progress=True)
    assert "0% cancelled" in capsys.readouterr().err
    with pytest.raises(UnreachableError, match="No answer came from 127"):
        Client(f"127.0.0.1:{free_port()}", retries=1, trust_env=False).models()


class LosesFirstAnswers(httpx.HTTPTransport):
    """The server acts on each request, and the first answer on each path never arrives."""

    def __init__(self):
        super().__init__()
        self.paths = []

    def handle_request(self, request):
        response = super().handle_request(request)
        self.paths.append(request.url.path)
        if self.paths.count(request.url.path) == 1:
            response.close()
            raise httpx.ReadError("lost")
        return response


def test_only_what_is_safe_is_sent_again(client, server, name):
    flaky = Client(server.url, transport=LosesFirstAnswers(), trust_env=False)
    for expected in (1, 2, 3):
        assert (
            flaky.train(name, *XOR.values(), algorithm="svm", promote="always").version == expected
        )
    assert flaky.predict(name, [[0, 1]]).labels == ["yes"]
    with pytest.raises(UnreachableError):
        flaky.rollback(name)
    assert client.model(name).serving_version == 2


def calls_of(kind):
    return {name for name in dir(kind) if not name.startswith("_")} - {"close"}


def test_every_route_has_a_call(server):
    """Each call is made with placeholders, and must reach one of the documented routes."""
    paths = server.http.get("/openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    sent = []

    def refuse(request):
        sent.append((request.method, request.url.path))
        return httpx.Response(404)

    client = Client(transport=httpx.MockTransport(refuse))
    lists = {name: [[1]] for name in ["data", "rows", "points", "labels", "inputs", "ids"]}
    for call in (getattr(client, name) for name in calls_of(Client)):
        parameters = inspect.signature(call).parameters.values()
        needed = [
            p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
        ]
        given = {p.name: lists.get(p.name, "x") for p in needed}
        optional = {p.name: "x" for p in parameters if p.name in ("model", "version")}
        for arguments in (given, given | optional):
            with pytest.raises(ServerError):
                list(call(**arguments))
    routes.add(("POST", "/invocations"))  # documented only where there is a default model

    def route_of(method, path):
        fitting = [
            r
            for r in routes
            if r[0] == method and re.fullmatch(re.sub("{.+?}", "[^/]+", r[1]), path)
        ]
        return min(fitting, key=lambda route: route[1].count("{"), default=(method, path))

    assert {route_of(*request) for request in sent} == routes
    assert calls_of(AsyncClient) == calls_of(Client)


def test_the_other_calls_give_typed_answers(client, server, name):
    frame, targets = mixed(2, 60)
    dataset = client.create_dataset(frame[:40], targets[:40])
    assert client.append_rows(dataset.id, frame[40:], targets[40:]).rows == 60
    assert client.dataset(dataset.id) in client.datasets()
    job = client.submit(name, dataset=dataset.id, algorithm="fisher", promote="always")
    assert [*client.follow(job.id)][-1].status == "succeeded"
    assert job.id in [listed.id for listed in client.jobs("succeeded")]
    assert len(client.jobs(limit=1)) == len(client.mistakes(name, limit=1).items) == 1
    client.delete_dataset(dataset.id)
    assert client.audit(dataset.id)[0].action == "dataset.delete"
    assert len(client.thresholds(name).gains) == 10
    assert len(client.evaluate(name, mixed(2, 60, 1)[0], targets, by="town").by) == 4
    assert [*client.transform(name, frame, as_frame=True)] == ["component_1"]
    client.promote(name, 1, alias="staging")
    assert client.alias(name, "staging").version == client.alias_history(name)[0].version == 1
    assert client.delete_alias(name, "staging") is None
    assert client.is_live() and client.is_ready(only="predict") and client.v2_is_live()
    assert client.access().scope == "admin" and "bunrui_" in client.metrics()
    assert client.gram([[1], [2]], "linear").gram == [[1, 2], [2, 4]]
    assert client.v2_model(name).versions == ["1"] and client.v2_model_ready(name, 1).ready
    assert name in [entry.name for entry in client.v2_index()]
    assert client.mlflow_health() and client.mlflow_version().startswith("3.")
    graph = onnx.load_from_string(client.export(name, format="onnx", dtype="float32")).graph
    assert graph.output[1].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    answer = client.mlflow_invoke(name, dataframe_records=records(frame))
    assert answer.predictions == client.predict(name, frame).labels

    async def follow():
        async with AsyncClient(server.url, trust_env=False) as other:
            return [now.status async for now in other.follow(job.id)]

    assert asyncio.run(follow()) == ["succeeded"]


def test_the_client_loads_none_of_the_server():
    heavy = "{'numpy', 'pyarrow', 'fastapi', 'sqlalchemy'}"
    code = f"import sys, bunrui.client; print({heavy} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_frame_is_read_as_its_file_is(client, name):
    frame = pd.DataFrame(
        {
            "ward": pd.Categorical([11, 12, 13] * 4),
            "wait": pd.to_timedelta([5, 70, 9, 95] * 3, "min"),
            "month": pd.period_range("2026-01", periods=12, freq="M"),
            "ratio": [np.inf, *np.linspace(0.1, 3, 11)],
            "label": ["a", "b"] * 6,
        }
    )
    version = client.train(name, frame, algorithm="logistic")
    assert [column.type for column in version.columns] == ["category", "number", "date", "number"]
    expected = client.predict(name, frame, include=["scores"]).scores
    assert client.predict(name, frame.to_csv().encode(), include=["scores"]).scores == expected

"""Files through the server, the client and the command, at sizes that go by way of the disk."""

import asyncio
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

from bunrui.client import AsyncClient, Client, ServerError
from tests.server import Server, eventually, problem

ARROW, ROWS = "application/vnd.apache.arrow.stream", 200_000
CLASSES = 60  # with the rows, past the bound on an answer in JSON


def table_of(rows):
    random = np.random.default_rng(0)
    x = random.integers(0, CLASSES, rows) + random.uniform(-0.3, 0.3, rows)
    return pa.table({"id": np.arange(rows), "x": x, "y": random.normal(size=rows) / 1e3})


def as_arrow(table):
    with pa.ipc.new_stream(file := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("batches") / "models", max_json_mb=1) as it:
        rows = [{"x": at + side, "y": 0} for at in range(CLASSES) for side in (-0.1, 0.1)]
        labels = np.arange(CLASSES).repeat(2).tolist()
        for name in ("near", "counted"):
            it.train(
                name, "nearest_prototype", rows=rows, labels=labels, scale="none", validation="none"
            )
        yield it
        assert "traceback" not in it.log()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path, table = tmp_path_factory.mktemp("rows") / "rows.csv", table_of(ROWS)
    pyarrow.csv.write_csv(table, path)
    assert path.stat().st_size > 8 << 20
    return path, table["x"].to_numpy().round().astype(int).tolist()


def test_a_streamed_answer_has_no_bound(server, large, tmp_path):
    (path, labels), client = large, Client(server.url, trust_env=False)
    with pytest.raises(ServerError, match="accept CSV or Parquet"):
        client.predict("near", path, include=["scores"])
    scored = client.predict_file(
        "near", path, tmp_path / "out.arrow", include=["scores"], keep=["id"]
    )
    assert scored == ("near", 1, ROWS, [])
    found = pd.read_feather(tmp_path / "out.arrow")
    assert found.shape == (ROWS, 2 + CLASSES) and found.label.tolist() == labels
    assert found.id.astype(int).tolist() == list(range(ROWS))


def test_only_a_file_that_succeeds_is_counted_and_kept(server, large, tmp_path):
    bad, output = tmp_path / "bad.csv", tmp_path / "out" / "answer.parquet"
    bad.write_bytes(large[0].read_bytes() + b"-1,oops,0\n")
    output.parent.mkdir()

    async def score(file, **fields):
        async with AsyncClient(server.url, trust_env=False) as client:
            return await client.predict_file("counted", file, output, **fields)

    with pytest.raises(ServerError, match=f"Row {ROWS + 1} .line {ROWS + 2}., column 'x'"):
        asyncio.run(score(bad, id_column="id"))
    assert not [*output.parent.iterdir()]
    asyncio.run(score(as_arrow(some := table_of(20_000)), id_column="id"))
    found = pd.read_parquet(output)
    assert found.id.tolist() == [str(at) for at in range(len(some))]
    drift = eventually(lambda: (it := server.get("/models/counted/drift"))["rows"] and it)
    assert (drift["requests"], drift["rows"]) == (1, len(some))
    client = Client(server.url, trust_env=False)
    told = client.outcomes("counted", ids=[0, 19_999, 20_000], labels=found.label[[0, 19_999, 0]])
    assert told.matched == 2


def test_an_arrow_body_has_its_fields_in_the_query(server):
    def post(table, accept="*/*", **query):
        headers = {"Content-Type": ARROW, "Accept": accept}
        return server.http.post("/predict", params=query, content=as_arrow(table), headers=headers)

    few = table_of(5)
    fields = {"model": "near", "include": ["scores", "probabilities"], "version": 1}
    expected = server.predict(**fields, rows=few.to_pylist())
    assert post(few, **fields).json() == expected
    response = post(few, ARROW, **fields)
    assert json.loads(response.headers["Bunrui-Warnings"]) == expected["warnings"]
    found = pa.ipc.open_stream(response.content).read_all()
    assert found["label"].to_pylist() == expected["labels"]
    assert found["score_7"].to_pylist() == [row[7] for row in expected["scores"]]
    assert json.loads(found.schema.metadata[b"bunrui"])["classes"] == expected["classes"]
    assert post(table_of(100_000), "text/csv", model="near").headers["Bunrui-Rows"] == "100000"
    assert post(few[:0], "text/csv", model="near").text == "label\r\n"
    assert "colour" in problem(post(few, model="near", colour="red"), 422)["detail"]
    assert problem(post(few.drop_columns("x"), model="near"), 422)["code"] == "absent_column"


def test_the_command_writes_the_same_with_and_without_a_server(server, large, tmp_path):
    (path, labels), output = large, tmp_path / "out.csv"
    server.cli("predict", "near", path, "--keep", "id", "-o", output, "-s", "min_probability=0")
    assert pd.read_csv(output).label.tolist() == labels
    with path.open() as rows:
        printed = server.cli(
            "predict", "near", "-", "--keep", "id", "--url", server.url, stdin=rows
        )
    assert printed.stdout == output.read_text()
    refused = server.cli("predict", "near", path, "--keep", "absent", "-o", output, status=2)
    assert "'absent'" in refused.stderr and output.read_text() == printed.stdout

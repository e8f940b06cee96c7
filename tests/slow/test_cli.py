import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from tests.integration.test_jobs import ENDLESS
from tests.server import BUNRUI, Server, eventually, free_port


@pytest.fixture
def table(tmp_path):
    iris = load_iris(as_frame=True)
    names = ["=1+1", "[red]x\x1b[2J", "品種"]
    iris.data.assign(kind=[names[at] for at in iris.target]).to_csv(
        path := tmp_path / "flowers.csv", index=False
    )
    return path


def test_every_command_works_straight_on_a_data_directory(table, tmp_path):
    def run(*arguments, **options):
        return idle.cli(*arguments, cwd=tmp_path, **options)

    idle = Server(tmp_path / "models", shared={})
    assert "no registry" in run("models", status=2).stderr
    settings = ["-a", "svm", "-p", "kernel=rbf", "-p", "kernel.gamma=0.5", "-s", "validation=3"]
    model = json.loads(run("train", table, "-t", "kind", *settings, "--json").stdout)["model"]
    assert (model["name"], model["params"]["kernel"]["gamma"], model["metrics"]["method"]) == (
        "flowers",
        0.5,
        "3-fold",
    )
    run("keys", "create", "someone")  # keys guard the server, and not its own files
    assert run("export", "flowers").stdout == "flowers.bunrui.zip\n"
    assert "already there" in run("export", "flowers", status=2).stderr
    assert run("import", "flowers.bunrui.zip").stdout.splitlines() == [
        "flowers version 2: svm",
        "Not promoted. Version 1 goes on serving, as the request had no promote.",
    ]
    run("promote", "flowers", 1)
    assert run("predict", "flowers", "-", input=table.read_text()).stdout.splitlines()[:2] == [
        "label",
        "'=1+1",
    ]
    assert json.loads(run("models", "--json").stdout)[0]["aliases"] == {"production": 1}


def on_a_terminal(server, *arguments):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*BUNRUI, *map(str, arguments), "--url", server.url], stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece
    assert process.wait() == 0, shown
    return shown.decode()


def test_a_terminal_gets_a_bar_and_tables_with_text_as_text(server, table, name):
    trained = on_a_terminal(
        server, "train", table, "-n", name, "-t", "kind", "--budget", 2, "--promote", "always"
    )
    assert "100% succeeded" in trained and "Promoted." in trained
    shown = [on_a_terminal(server, command, name, table) for command in ("predict", "evaluate")]
    for text in (trained, *shown):
        assert r"[red]x\x1b[2J" in text and "品種" in text and "\x1b[2J" not in text
    assert "production" in on_a_terminal(server, "models", name)


def test_exit_codes(server, table, name):
    refused = server.cli("train", table, "-n", name, "-t", "colour", "--url", server.url, status=2)
    assert refused.stderr.startswith("Error: target names column 'colour'")
    assert "No answer" in server.cli("models", "--url", f"127.0.0.1:{free_port()}", status=1).stderr


def test_ctrl_c_cancels_the_training(server, name, tmp_path):
    pd.DataFrame(ENDLESS["rows"]).add_prefix("c").assign(label=ENDLESS["labels"]).to_csv(
        path := tmp_path / "rows.csv", index=False
    )
    options = ["-n", name, "-a", "perceptron", "-p", "max_epochs=1000000", "--url", server.url]
    process = subprocess.Popen([*BUNRUI, "train", path, *options])
    (job,) = eventually(
        lambda: [j for j in server.get("/jobs")["items"] if j["name"] == name and j["progress"]]
    )
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert server.job(job["id"])["status"] == "cancelled"


def test_without_a_server_only_keys_keep_a_new_version_from_serving(table, tmp_path):
    local = Server(tmp_path / "models", shared={})

    def train(*options):
        return local.cli("train", table, "-n", "m", "-t", "kind", "-a", "knn", *options).stdout

    assert "Not promoted" in train("--promote", "never")
    assert "promote one" in local.cli("export", "m", status=2, cwd=tmp_path).stderr
    assert "Not promoted" not in train() + train()
    local.cli("keys", "create", "shop")
    assert "Version 3 goes on serving" in train()

"""The peer servers, each serving the same scikit-learn pipeline on loopback with one worker."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.peer_environment import peer_python
from tests.server import free_port

QUIET = {
    "DO_NOT_TRACK": "true",
    "BENTOML_DO_NOT_TRACK": "True",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OTEL_SDK_DISABLED": "true",
}
SCIKIT_LEARN = "scikit-learn==1.9.1"


class Contestant(NamedTuple):
    command: list
    environment: dict
    path: str
    body: Callable
    labels: Callable


def by_hand(directory, model_file, port):
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "--port",
        port,
        "--log-level",
        "warning",
        "benchmarks.peers.by_hand:app",
    ]
    return Contestant(
        command,
        {"MODEL_FILE": model_file},
        "/predict",
        lambda rows: {"rows": rows},
        lambda a: a["labels"],
    )


def mlserver(directory, model_file, port):
    python = peer_python("mlserver", "mlserver", "mlserver-sklearn", SCIKIT_LEARN)
    ports = {"http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    server = {
        "host": "127.0.0.1",
        "parallel_workers": 0,
        "debug": False,
        "metrics_dir": str(directory / "metrics"),
        **ports,
    }
    model = {
        "name": "digits",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": model_file},
    }
    (directory / "settings.json").write_text(json.dumps(server))
    (directory / "model-settings.json").write_text(json.dumps(model))

    def body(rows):
        flat = [cell for row in rows for cell in row]
        return {
            "inputs": [{"name": "x", "shape": [len(rows), 64], "datatype": "FP64", "data": flat}]
        }

    command = ["env", "-C", directory, python.with_name("mlserver"), "start", directory]
    return Contestant(
        command, {}, "/v2/models/digits/infer", body, lambda a: a["outputs"][0]["data"]
    )


def bentoml(directory, model_file, port):
    python = peer_python("bentoml", "bentoml", SCIKIT_LEARN)
    command = [
        python.with_name("bentoml"),
        "serve",
        "benchmarks.peers.bento_service:Digits",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    environment = {"MODEL_FILE": model_file, "BENTOML_HOME": str(directory)}
    return Contestant(
        command, environment, "/predict", lambda rows: {"rows": rows}, lambda answer: answer
    )


def mlflow(directory, model_file, port):
    python, saved = peer_python("mlflow", "mlflow", SCIKIT_LEARN), directory / "model"
    save = (
        "import sys, joblib, mlflow.sklearn as s; "
        "s.save_model(joblib.load(sys.argv[1]), sys.argv[2], "
        "serialization_format='cloudpickle', pip_requirements=[])"
    )
    subprocess.run(
        [python, "-c", save, model_file, saved], env=QUIET, check=True, capture_output=True
    )
    command = [
        "env",
        "-C",
        directory,
        python.with_name("mlflow"),
        "models",
        "serve",
        "-m",
        saved,
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ]
    environment = {"PATH": f"{python.parent}:/usr/bin:/bin"}
    return Contestant(
        command,
        environment,
        "/invocations",
        lambda rows: {"inputs": rows},
        lambda a: a["predictions"],
    )


PEERS = {"FastAPI by hand": by_hand, "MLServer": mlserver, "BentoML": bentoml, "MLflow": mlflow}

"""The peer servers, each serving a saved estimator on loopback with one worker."""

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.peer_environment import peer_python
from benchmarks.wire_forms import Form, bare_floats, binary_tensors, in_json, json_tensors
from tests.server import free_port

QUIET = {
    "DO_NOT_TRACK": "true",
    "BENTOML_DO_NOT_TRACK": "True",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}
SCIKIT_LEARN = "scikit-learn==1.9.1"
_ESTIMATORS = SCIKIT_LEARN, "xgboost-cpu==3.2.0"
_ROWS_AND_LABELS = in_json("/predict", lambda rows: {"rows": rows}, lambda a: a["labels"])


class Contestant(NamedTuple):
    command: list
    environment: dict
    json: Form
    binary: Form | None = None


class Entry(NamedTuple):
    name: str
    prepare: Callable
    models: tuple = ("svm", "trees")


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
    return Contestant(command, {"MODEL_FILE": model_file}, _ROWS_AND_LABELS)


def mlserver(directory, model_file, port):
    python = peer_python("mlserver", "mlserver", "mlserver-sklearn", *_ESTIMATORS)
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
    command = ["env", "-C", directory, python.with_name("mlserver"), "start", directory]
    return Contestant(command, {}, json_tensors("digits", "FP64"))


def bentoml(directory, model_file, port):
    python = peer_python("bentoml", "bentoml", *_ESTIMATORS)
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
    form = in_json("/predict", lambda rows: {"rows": rows}, lambda answer: answer)
    return Contestant(command, environment, form)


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
    form = in_json("/invocations", lambda rows: {"inputs": rows}, lambda a: a["predictions"])
    return Contestant(command, environment, form)


def _granian_python():
    engines = "onnxruntime", "skl2onnx", "onnxmltools", "tl2cgen"
    return peer_python("granian", "granian>=3", "uvloop", "orjson", *engines, *_ESTIMATORS)


def _converted(model_file, suffix):
    if not (target := Path(model_file).with_suffix(suffix)).exists():
        command = [_granian_python(), "-m", "benchmarks.peers.convert", model_file, target]
        subprocess.run(command, env=os.environ | QUIET, check=True, stdout=subprocess.DEVNULL)
    return str(target)


def granian(suffix, directory, model_file, port):
    command = [
        *(_granian_python(), "-m", "granian"),
        *("--host", "127.0.0.1", "--port", port, "--interface", "rsgi", "--loop", "uvloop"),
        *("--http", "1", "--no-ws", "benchmarks.peers.granian_handler:app"),
    ]
    environment = {"MODEL_FILE": _converted(model_file, suffix)}
    return Contestant(command, environment, _ROWS_AND_LABELS, bare_floats("/binary"))


def triton(directory, model_file, port):
    python = peer_python("triton", "nvidia-pytriton", "onnxruntime")
    command = [
        python,
        "-m",
        "benchmarks.peers.triton_server",
        _converted(model_file, ".onnx"),
        port,
    ]
    # Its Python backend links to this interpreter's library.
    environment = {
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
        "PYTRITON_HOME": str(directory),
    }
    return Contestant(
        command, environment, json_tensors("digits", "FP32"), binary_tensors("digits")
    )


PEERS = {
    "fastapi": [Entry("FastAPI by hand", by_hand, ("svm",))],
    "mlserver": [Entry("MLServer", mlserver)],
    "bentoml": [Entry("BentoML", bentoml)],
    "mlflow": [Entry("MLflow", mlflow, ("svm",))],
    "triton": [Entry("Triton, ONNX Runtime", triton)],
    "granian": [
        Entry("Granian, ONNX Runtime", partial(granian, ".onnx")),
        Entry("Granian, TL2cgen", partial(granian, ".so"), ("trees",)),
    ],
}

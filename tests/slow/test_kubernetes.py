"""The manifests against Kubernetes' schema, and their containers as a kubelet would start them."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml
from numba.core.caching import UserProvidedCacheLocator

from bunrui.cli.options import settings_from
from bunrui.client import Client
from bunrui.numerics.compiled.tiles import finish
from bunrui.settings import Settings
from tests.cluster import parts
from tests.public_data import ROOT
from tests.server import BUNRUI, free_port

MANIFESTS = {
    file.stem: list(yaml.safe_load_all(file.read_text()))
    for file in (ROOT / "deploy/kubernetes").glob("*.yaml")
}
KEY = "open-sesame"
# Without its capabilities, root too must heed a file's mode.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def of_kind(form, *kinds):
    return [item for item in MANIFESTS[form] if item["kind"] in kinds]


def pods(form):
    templates = [item["spec"]["template"] for item in of_kind(form, "Deployment", "StatefulSet")]
    return {template["spec"]["containers"][0]["name"]: template for template in templates}


def service_links(name):
    stem, address = name.upper().replace("-", "_"), "tcp://127.0.0.1:80"
    values = {"SERVICE_HOST": "127.0.0.1", "SERVICE_PORT": "80", "SERVICE_PORT_HTTP": "80"}
    values |= {"PORT": address, "PORT_80_TCP": address, "PORT_80_TCP_ADDR": "127.0.0.1"}
    values |= {"PORT_80_TCP_PORT": "80", "PORT_80_TCP_PROTO": "tcp"}
    return {f"{stem}_{end}": value for end, value in values.items()}


@pytest.mark.parametrize("version", ["1.30", "1.37"])
@pytest.mark.parametrize("form", MANIFESTS)
def test_the_manifests_fit_the_schema(form, version):
    for item in MANIFESTS[form]:
        assert kubernetes_validate.validate(item, version, strict=True) == version


@pytest.mark.parametrize("form", MANIFESTS)
def test_pods_are_restricted_and_have_time_to_drain(form):
    for pod in pods(form).values():
        outer, (container,) = pod["spec"]["securityContext"], pod["spec"]["containers"]
        assert outer["runAsNonRoot"]
        assert outer["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
    for service in (item["spec"] for item in of_kind(form, "Service")):
        (pod,) = (p for p in pods(form).values() if p["metadata"]["labels"] == service["selector"])
        assert service["ports"][0]["targetPort"] == pod["spec"]["containers"][0]["ports"][0]["name"]
    api = pods(form)["api"]["spec"]
    (container,) = api["containers"]
    (drain,) = (int(v["value"]) for v in container["env"] if v["name"] == "BUNRUI_DRAIN_SECONDS")
    pause = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert api["terminationGracePeriodSeconds"] >= pause + drain + 10


def test_a_service_link_is_not_a_port(monkeypatch):
    plain = Settings()
    for service in ("bunrui", "bunrui-dask", "bunrui-workers", "bunrui-host", "bunrui-port"):
        for name, value in service_links(service).items():
            monkeypatch.setenv(name, value)
    assert Settings() == plain
    assert Settings(port="tcp://[::1]:80").port == 8000
    with pytest.raises(ValueError, match="port"):
        Settings(port="eighty")


def test_the_data_directory_stands_in_for_a_temporary_one(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(tempfile, "tempdir", None)
    # Python's other candidates are fixed, and only a mount could make them read-only.
    monkeypatch.setattr(
        tempfile, "_candidate_tempdir_list", lambda: [os.environ.get("TMPDIR", "/absent")]
    )
    settings_from(data_dir=tmp_path / "new")
    assert Path(tempfile.gettempdir()) == tmp_path / "new/tmp"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The package, a home and the compiled loops, none of which can be written to."""
    root = tmp_path_factory.mktemp("image")
    shutil.copytree(ROOT / "app/bunrui", root / "bunrui", ignore=shutil.ignore_patterns("*.nb?"))
    loops = UserProvidedCacheLocator.get_suitable_cache_subpath(root / "bunrui/numerics/compiled/a")
    shutil.copytree(finish.stats.cache_path, root / "cache" / loops)
    naming = "from bunrui.numerics.compiling import stamp_name; print(stamp_name())"
    stamp = subprocess.check_output([sys.executable, "-c", naming], cwd=root, text=True)
    (root / "cache" / loops / stamp.strip()).touch()
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    yield root
    subprocess.run(["chmod", "-R", "u+w", root], check=True)


def environment_in(image):
    settings = dict(re.findall(r"(BUNRUI_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))
    places = {"HOME": image, "PYTHONPATH": image, "NUMBA_CACHE_DIR": image / "cache"}
    return settings | places | {"PATH": os.environ["PATH"], "NUMBA_DEBUG_CACHE": "1"}


def container_part(form, role, image, directory, secret, is_up, *options):
    """Each volume is a folder of `directory`. `secret` also overrides any address."""
    (container,) = pods(form)[role]["spec"]["containers"]
    given = environment_in(image) | service_links("bunrui") | service_links("bunrui-dask")
    for source in container.get("envFrom", []):
        maps = {item["metadata"]["name"]: item["data"] for item in of_kind(form, "ConfigMap")}
        given |= maps[source["configMapRef"]["name"]] if "configMapRef" in source else secret
    for item in container.get("env", []):
        key = item.get("valueFrom", {}).get("secretKeyRef", {}).get("key")
        given[item["name"]] = secret[key] if key else item["value"]
    given |= {"TMPDIR": "/tmp", "BUNRUI_HOST": "127.0.0.1", "PYTHONUNBUFFERED": "1"}
    if "BUNRUI_DASK_ADDRESS" in given:
        given["BUNRUI_DASK_ADDRESS"] = secret["BUNRUI_DASK_ADDRESS"]
    volumes = {mount["mountPath"] for mount in container["volumeMounts"]}
    for volume in volumes:
        (directory / volume[1:]).mkdir(exist_ok=True)
    for name, value in given.items():
        if isinstance(value, str) and name != "PATH" and value.startswith("/"):
            assert f"/{Path(value).parts[1]}" in volumes
            given[name] = f"{directory}{value}"
    command = [*UNPRIVILEGED, *BUNRUI, *container["args"], *options]
    return parts.Part(directory, role, command, is_up, env=given)


def check_api(form, image, directory, secret, stack):
    port = free_port()
    http = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False))
    (container,) = pods(form)["api"]["spec"]["containers"]

    def passes(probe):
        """A kubelet sends no key, and names the pod's address as the host."""
        path = container[f"{probe}Probe"]["httpGet"]["path"]
        return http.get(path, headers={"Host": "pod.test:8000"}, timeout=60).status_code == 200

    api = container_part(
        form, "api", image, directory, secret, lambda _: passes("startup"), "--port", port
    )
    stack.callback(api.kill)
    api.start()
    assert passes("liveness")
    assert passes("readiness")
    with Client(str(http.base_url), KEY, trust_env=False) as client:
        client.train("m", [[0, 0], [1, 1], [5, 5], [6, 5]], labels=list("aabb"), algorithm="svm")
        assert client.predict("m", [[6, 6]]).labels == ["b"]
        if form == "single":
            assert client.plot("m", "boundary", format="png").startswith(b"\x89PNG")
    api.process.terminate()
    api.process.wait(45)
    assert "Application shutdown complete" in (log := api.log.read_text())
    assert "data loaded" in log
    assert "data saved" not in log  # nothing was compiled again


def test_one_replica_trains_plots_and_serves(image, tmp_path):
    with ExitStack() as stack:
        check_api("single", image, tmp_path, {"BUNRUI_API_KEY": KEY}, stack)


def test_the_cluster_trains_and_serves(image, tmp_path):
    with ExitStack() as stack:
        shared = parts.Infrastructure(workers=0)
        stack.push(shared)
        shared.start(shared.postgres, shared.store)
        secret = {name: text for name, text in shared.settings.items() if "_TLS_" not in name}
        (tmp_path / "tls").mkdir()
        for kind in ("crt", "key"):
            shutil.copy(shared.directory / f"dask.{kind}", tmp_path / f"tls/tls.{kind}")
        for role, sign in (("scheduler", "Scheduler at"), ("worker", "Registered to")):

            def is_up(part, sign=sign):
                return sign in part.log.read_text()

            shared.start(container_part("cluster", role, image, tmp_path, secret, is_up))
        check_api("cluster", image, tmp_path, secret | {"BUNRUI_API_KEY": KEY}, stack)


def cache_of_a_loop(image, **variables):
    """Runs one. Returns where it is cached, and whether it was found there."""
    program = (
        "import numpy as np; from bunrui.numerics.compiled.tiles import finish as loop;"
        "loop(np.ones(4)[::2], 1);"
        "print(loop.stats.cache_path, bool(loop.stats.cache_hits))"
    )
    command, given = (
        [*UNPRIVILEGED, sys.executable, "-c", program],
        environment_in(image) | variables,
    )
    printed = subprocess.check_output(command, env=given, text=True, cwd=image).split()
    return Path(printed[-2]), printed[-1] == "True"


@pytest.mark.parametrize("compiled_ahead", [True, False])
def test_what_the_image_lacks_is_compiled_once(image, tmp_path, compiled_ahead):
    variables = {"TMPDIR": tmp_path} | ({} if compiled_ahead else {"NUMBA_CACHE_DIR": ""})
    place, found = cache_of_a_loop(image, **variables)
    assert place.is_relative_to(tmp_path)
    assert not found
    assert cache_of_a_loop(image, **variables) == (place, True)


def test_a_cache_that_others_can_write_to_is_not_run(image, tmp_path):
    (shared := tmp_path / f"bunrui-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    place, _ = cache_of_a_loop(image, TMPDIR=tmp_path)
    assert not place.is_relative_to(shared)

"""PostgreSQL, an S3 store, Dask and nginx as real processes on loopback."""

import grp
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
from psycopg.conninfo import conninfo_to_dict

from tests.public_data import ROOT
from tests.server import environment, eventually, free_port

# PostgreSQL and PgBouncer refuse to run as root.
_UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}


def program(name):
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]
    debian = os.pathsep.join(map(str, [*versions, "/usr/sbin"]))
    found = shutil.which(name) or shutil.which(name, path=debian)
    assert found, f"{name} is not on PATH; see cluster_programs in scripts/_environment"
    return found


class Part:
    def __init__(self, directory, name, command, is_up, **options):
        self.log, self.command, self.options = directory / f"{name}.log", command, options
        self.directory, self._is_up = directory, is_up

    def launch(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                stdout=log,
                stderr=log,
                cwd=self.directory,
                start_new_session=True,
                **self.options,
            )

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with suppress(httpx.HTTPError, psycopg.OperationalError):
            return self._is_up(self)

    def start(self):
        self.launch()
        eventually(self.is_up, 180)

    def kill(self):
        """PostgreSQL's children leave its process group, so each is found by descent."""
        with suppress(psutil.NoSuchProcess):
            family = [root := psutil.Process(self.process.pid), *root.children(recursive=True)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()
            psutil.wait_procs(family[1:], 10)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        if self.process.poll() is None:
            self.kill()


def postgres(directory):
    data, password, port = directory / "postgres", secrets.token_hex(16), free_port()
    user = _UNPRIVILEGED
    data.mkdir(mode=0o700)
    (secret := directory / "password").touch(0o600)
    secret.write_text(password)
    for path in (data, secret) if user else ():
        shutil.chown(path, **user)
    initdb = [
        program("initdb"),
        "-D",
        data,
        "-U",
        "bunrui",
        "-E",
        "UTF8",
        "--locale=C",
        "--no-sync",
    ]
    options = ["--auth=scram-sha-256", f"--pwfile={secret}"]
    subprocess.run([*initdb, *options], check=True, capture_output=True, cwd=directory, **user)
    url = f"postgresql://bunrui:{password}@127.0.0.1:{port}/postgres"
    command = [
        program("postgres"),
        "-D",
        data,
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "-k",
        data,
        "-N",
        "300",
    ]
    part = Part(directory, "postgres", command, lambda _: _connects(url), **user)
    return part, {"BUNRUI_DATABASE_URL": url}


def pooler(directory, url):
    """PgBouncer, which gives each transaction another session and wipes the last one."""
    behind, port = conninfo_to_dict(url), free_port()
    (users := directory / "pooler.users").write_text(f'"bunrui" "{behind["password"]}"\n')
    (configuration := directory / "pooler.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={behind['port']}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\npool_mode = transaction\n"
        "default_pool_size = 3\nserver_round_robin = 1\nserver_reset_query_always = 1\n"
    )
    url = url.replace(f":{behind['port']}/", f":{port}/")
    command = [program("pgbouncer"), configuration]
    return Part(directory, "pooler", command, lambda _: _connects(url), **_UNPRIVILEGED), url


def _connects(url):
    return psycopg.connect(url).close() is None


def store(directory):
    (data := directory / "store").mkdir(mode=0o700)
    ports = {
        f"{server}.port{kind}": free_port()
        for server in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    keys = {"AWS_ACCESS_KEY_ID": "bunrui", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    command = [
        program("weed"),
        "server",
        "-s3",
        f"-dir={data}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]
    command += ["-volume.max=100", "-master.volumeSizeLimitMB=256", "-s3.port.iceberg=0"]
    command += ["-master.telemetry=false", "-volume.preStopSeconds=0"]
    command += [f"-{server}.localSocket={data}/{server}.sock" for server in ("filer", "s3")]
    command += [f"-{name}={port}" for name, port in ports.items()]

    def is_up(_):
        """A first file also makes the bucket."""
        with httpx.Client(trust_env=False) as http:
            probe = f"http://127.0.0.1:{ports['filer.port']}/buckets/bunrui/probe"
            return (
                http.put(probe, content=b"up").is_success
                and http.get(f"{endpoint}/status").is_success
            )

    part = Part(directory, "store", command, is_up, env=os.environ | keys)
    return part, keys | {"AWS_ENDPOINT_URL": endpoint, "BUNRUI_STORAGE_URL": "s3://bunrui"}


def dask(directory, workers):
    certificate, key = directory / "dask.crt", directory / "dask.key"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dask"]
    subprocess.run(
        [program("openssl"), *request, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    settings = {
        "BUNRUI_DASK_ADDRESS": f"tls://127.0.0.1:{free_port()}",
        "BUNRUI_DASK_TLS_CA": str(certificate),
        "BUNRUI_DASK_TLS_CERT": str(certificate),
        "BUNRUI_DASK_TLS_KEY": str(key),
    }

    def node(name, role, sign, *options):
        command = [sys.executable, "-m", "bunrui", "dask", role, *options]
        return Part(
            directory,
            name,
            command,
            lambda part: sign in part.log.read_text(),
            env=environment() | settings,
        )

    nodes = [node("scheduler", "scheduler", "Scheduler at")]
    local = f"--local-directory={directory}/dask"
    nodes += [node(f"worker-{at}", "worker", "Registered to", local) for at in range(workers)]
    return nodes, settings


def proxy(directory, replica_ports, port):
    """With the configuration that Compose uses."""
    (own := directory / "proxy").mkdir()
    shutil.copy(ROOT / "deploy/nginx.conf", own)
    servers = "".join(f"server 127.0.0.1:{at} fail_timeout=2s;" for at in replica_ports)
    (own / "upstream.conf").write_text(f"upstream replicas {{ {servers} keepalive 64; }}")
    (own / "listen.conf").write_text(f"listen 127.0.0.1:{port};")
    # Builds of nginx assume different names for this group.
    group = grp.getgrgid(pwd.getpwnam("nobody").pw_gid).gr_name
    command = [
        program("nginx"),
        "-e",
        "stderr",
        "-p",
        own,
        "-c",
        own / "nginx.conf",
        "-g",
        f"daemon off; user nobody {group};" if os.geteuid() == 0 else "daemon off;",
    ]
    live = f"http://127.0.0.1:{port}/health/live"
    return Part(directory, "proxy", command, lambda _: httpx.get(live, trust_env=False).is_success)


@contextmanager
def scratch():
    """A directory that PostgreSQL's user can enter, with a path short enough for sockets."""
    with tempfile.TemporaryDirectory(prefix="bunrui-") as directory:
        Path(directory).chmod(0o711)
        yield Path(directory)


@contextmanager
def running(*parts):
    with ExitStack() as stack:
        for part in parts:
            part.launch()
            stack.callback(part.kill)
        for part in parts:
            eventually(part.is_up, 180)
        yield


class Infrastructure:
    """What replicas share. `settings` has the environment variables that lead to it."""

    def __init__(self, workers=2):
        self.directory = Path(tempfile.mkdtemp(prefix="bunrui-cluster-"))
        self.directory.chmod(0o711)
        self.postgres, database = postgres(self.directory)
        self.store, bucket = store(self.directory)
        (self.scheduler, *self.workers), tls = dask(self.directory, workers)
        self.settings, self.running = database | bucket | tls, []

    def __enter__(self):
        try:
            self.start(self.postgres, self.store, self.scheduler, *self.workers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self, *parts):
        for part in parts:
            part.launch()
            self.running.append(part)
        for part in parts:
            eventually(part.is_up, 180)

    def __exit__(self, *_):
        for part in reversed(self.running):
            part.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

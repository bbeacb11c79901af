"""Real servers for the tests and the benchmarks, on loopback."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from http.client import parse_headers
from itertools import count
from pathlib import Path

import httpx
import psycopg

GITTINS = (sys.executable, "-m", "gittins")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean_environment(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("GITTINS_")} | extra


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


@asynccontextmanager
async def in_process(app):
    """Starts an ASGI app in this event loop, and gives a client of it."""
    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=transport, base_url="http://localhost") as http,
    ):
        yield http


def read_reply(stream):
    """The status and body of the next reply on a socket's `makefile("rb")`, or None once the server has closed it."""
    if not (line := stream.readline()):
        return None
    return int(line.split()[1]), stream.read(int(parse_headers(stream).get("content-length", 0)))


class Server:
    """`gittins serve` with these arguments, or another `command` that takes --port and answers /readyz."""

    def __init__(self, *arguments, command=(*GITTINS, "serve"), **environment):
        self.arguments, self.port = arguments, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60)
        self._command = [*command, "--port", str(self.port), *map(str, arguments)]
        self._environment = clean_environment(**environment)
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_for(self._is_ready, 240)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    @property
    def log(self):
        return self._log.read_text()

    def metric(self, prefix):
        lines = self.http.get("/metrics").text.splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(prefix))

    @property
    def peak_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1_024

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(40)
        finally:
            self.kill()
            self.http.close()
            self._folder.cleanup()


class Postgres:
    """A throw-away cluster. PostgreSQL will not run as root."""

    PROGRAM = max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=shutil.which("pg_ctl"))

    def __init__(self):
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder, self._port, self._names = tempfile.mkdtemp(), free_port(), count()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "--auth=trust --username=gittins --encoding=UTF8 --no-locale --no-sync")

    def _control(self, *arguments):
        command = [self.PROGRAM, "--pgdata", f"{self._folder}/data", "--silent", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._control("start", "--log", "log", "-o", f"-p {self._port} -h 127.0.0.1 -k {self._folder}")

    def crash(self):
        self._control("stop", "--mode", "immediate")

    def execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _url(self, name):
        return f"postgresql://gittins:s3cret@127.0.0.1:{self._port}/{name}"

    def new_database(self):
        name = f"test{next(self._names)}"
        self.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)


class PgBouncer:
    """A pool of two connections to one database, in transaction mode. It will not run as root."""

    PROGRAM = shutil.which("pgbouncer", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")

    def __init__(self, database_url):
        target, self._port = psycopg.conninfo.conninfo_to_dict(database_url), free_port()
        self.url = f"postgresql://gittins@127.0.0.1:{self._port}/pooled"
        self._folder = tempfile.TemporaryDirectory()
        Path(self._folder.name).chmod(0o755)
        Path(self._folder.name, "pool.ini").write_text(
            f"[databases]\npooled = {psycopg.conninfo.make_conninfo(**target)}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {self._port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\n"
        )

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def __enter__(self):
        user = "postgres" if os.geteuid() == 0 else None
        self._process = subprocess.Popen([self.PROGRAM, "--quiet", "pool.ini"], cwd=self._folder.name, user=user)
        wait_for(self._listens)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

"""A private PostgreSQL server on loopback. It runs only under Scripts/isolate."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from pcscd import wait_until

PORT = 54329
# PostgreSQL refuses to run as root, which is what the tests are inside their namespace.
UNPRIVILEGED = ["unshare", "--map-user=nobody", "--map-group=nogroup"]


def program(name: str) -> str:
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")))


class Server:
    def __init__(self) -> None:
        self.numbers = count()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://issuer@127.0.0.1:{PORT}/{database}"

    def sql(self, url: str, statement: str) -> str:
        command = [program("psql"), "--no-psqlrc", "--no-align", "--tuples-only", "-c", statement, url]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def new_database(self) -> str:
        name = f"cards{next(self.numbers)}"
        self.sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def server(folder: Path) -> Iterator[Server]:
    assert os.environ.get("SESHELL_ISOLATED") == "yes", "run these tests with `make test`"
    setup = ["--pgdata", str(folder), "--username=issuer", "--auth=trust", "--no-sync", "--encoding=UTF8"]
    subprocess.run([*UNPRIVILEGED, program("initdb"), *setup, "--locale=C"], check=True, capture_output=True)
    settings = ["-D", str(folder), "-p", str(PORT), "-h", "127.0.0.1", "-k", ""]
    with subprocess.Popen(
        [*UNPRIVILEGED, program("postgres"), *settings], stderr=subprocess.DEVNULL
    ) as process:
        try:
            probe = [program("pg_isready"), "--quiet", "-h", "127.0.0.1", "-p", str(PORT)]
            wait_until(lambda: subprocess.run(probe).returncode == 0)
            yield Server()
        finally:
            process.send_signal(signal.SIGQUIT)

"""A private PostgreSQL server on loopback. It runs only under Scripts/isolate."""

import os
import select
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from pcscd import wait_until

PORT = 54329
# PostgreSQL refuses to run as root, which is what the tests are inside their namespace.
UNPRIVILEGED = ["unshare", "--map-user=nobody", "--map-group=nogroup"]


def program(name: str) -> str:
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")))


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.numbers = count()

    def start(self) -> None:
        settings = ["-D", str(self.folder), "-p", str(PORT), "-h", "127.0.0.1", "-k", ""]
        # Recovery after `stop` would otherwise flush every file of every test's database.
        settings += ["-c", "fsync=off"]
        self.process = subprocess.Popen(
            [*UNPRIVILEGED, program("postgres"), *settings], stderr=subprocess.DEVNULL
        )
        probe = [program("pg_isready"), "--quiet", "-h", "127.0.0.1", "-p", str(PORT)]
        wait_until(lambda: subprocess.run(probe).returncode == 0)

    def stop(self) -> None:
        """Ends it at once, as a crash would."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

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
    running = Server(folder)
    try:
        running.start()
        yield running
    finally:
        running.stop()


class Relay:
    """Stands between stations and the server, and can fail as a network does."""

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.commits = 0
        # By the number of a COMMIT: whether the link ends "before" or "after" the server gets it.
        self.cuts: dict[int, str] = {}
        # From this COMMIT on, nothing is passed, and no connection ends.
        self.silent_from: int | None = None
        self.is_silent = threading.Event()
        threading.Thread(target=self.accept, daemon=True).start()

    def url(self, direct: str) -> str:
        return direct.replace(f":{PORT}/", f":{self.listener.getsockname()[1]}/")

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.carry, args=[self.listener.accept()[0]], daemon=True).start()

    def carry(self, station: socket.socket) -> None:
        with station, socket.create_connection(("127.0.0.1", PORT)) as server, suppress(OSError):
            while True:
                source = select.select([station, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data:
                    return
                if source is station and b"COMMIT\0" in data:
                    self.commits += 1
                    if self.commits == self.silent_from:
                        self.is_silent.set()
                    if self.cuts.get(self.commits) == "after":
                        server.sendall(data)
                        server.recv(1 << 16)
                    if self.commits in self.cuts:
                        return
                if not self.is_silent.is_set():
                    (server if source is station else station).sendall(data)

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

"""A private pcscd with two vpcd readers. It runs only under Scripts/isolate."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Seshell

SOCKET = Path("/run/pcscd/pcscd.comm")
READERS = ["Test 00 00", "Test 00 01"]
FIRST_PORT = 35963


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "waited 20 seconds in vain"
        time.sleep(0.05)


@contextmanager
def daemon(folder: Path, drivers: int = 1) -> Iterator[None]:
    """Each driver gives two readers."""
    assert os.environ.get("SESHELL_ISOLATED") == "yes", "run these tests with `make test`"
    folder.mkdir()
    for index in range(drivers):
        # Each driver keeps its state in its library, and so needs a copy of its own.
        port, library = FIRST_PORT + 2 * index, shutil.copy("/run/libifdvpcd.so", f"/run/vpcd{index}.so")
        (folder / f"vpcd{index}").write_text(
            f'FRIENDLYNAME "Test{index or ""}"\nDEVICENAME /dev/null:{port}\n'
            f"LIBPATH {library}\nCHANNELID {port}\n"
        )
    with subprocess.Popen(["pcscd", "--foreground", "--config", folder], stdout=subprocess.DEVNULL) as pcscd:
        try:
            wait_until(SOCKET.exists)
            yield
        finally:
            pcscd.kill()
            pcscd.wait()
            for leftover in SOCKET.parent.iterdir():
                leftover.unlink()


def address(slot: int = 0) -> str:
    return f"127.0.0.1:{FIRST_PORT + slot}"


def holds_card(seshell: Seshell, slot: int = 0) -> bool:
    return bool(seshell.json("readers")[0]["readers"][slot]["present"])


def wait_for_reset(seshell: Seshell) -> None:
    """pcscd resets a card whose user has given up on it, and shows it as in use until that is done."""
    wait_until(lambda: not seshell.json("readers")[0]["readers"][0]["inUse"])


@contextmanager
def card(seshell: Seshell, *command: str, slot: int = 0) -> Iterator[subprocess.Popen[str]]:
    """Keeps a card in a reader: by default `virtual serve`, or another command that takes --vpcd."""
    with seshell.start(*(command or ("virtual", "serve")), "--vpcd", address(slot)) as server:
        try:
            wait_until(lambda: server.poll() is not None or holds_card(seshell, slot))
            assert server.poll() is None, server.communicate()
            yield server
        finally:
            server.kill()
    wait_until(lambda: not holds_card(seshell, slot))

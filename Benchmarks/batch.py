"""Measures batches: cards a second at two sizes, checking rows, and eight readers against one.

It runs under Scripts/isolate. SESHELL_PROGRAM names another build than the release one.
"""

import os
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import bench  # noqa: F401
import pcscd
from batches import SCRIPT, Batch, table
from harness import Seshell
from misbehaving import Card, Relay

JOB = SCRIPT + "tap\n"
SIZES = [int(size) for size in sys.argv[1:]] or [1_000, 10_000]
CHECKED_ROWS = 100_000
READERS = 8
APDU_SECONDS = 0.02


def prepared(folder: Path, rows: int) -> Batch:
    folder.mkdir()
    batch = Batch(Seshell(folder / "home", reader=None), folder)
    batch.write(table(rows), JOB)
    return batch


def flush_seconds(folder: Path) -> float:
    with (folder / "flush").open("wb", buffering=0) as file:
        start = time.perf_counter()
        for _ in range(200):
            file.write(b"x" * 100)
            os.fsync(file.fileno())
        return (time.perf_counter() - start) / 200


def hopper(folder: Path) -> None:
    """Times each run from its first card to its last, which leaves out unlocking the keystore."""
    print(f"The badge job on one hopper; a flush takes {flush_seconds(folder) * 1000:.2f} ms on this disk")
    first = None
    for size in SIZES:
        batch = prepared(folder / f"hopper{size}", size)
        with batch.seshell.start(*batch.command()) as process:
            assert process.stderr
            times = [time.perf_counter() for line in process.stderr if line.startswith("PASS")]
            usage: resource.struct_rusage = os.wait4(process.pid, 0)[2]
        assert len(times) == size
        each = (times[-1] - times[0]) / (size - 1)
        first = first or each
        print(
            f"{size:7} cards  {1 / each:5.1f} a second  {each / first:.2f} of the first's cost a card"
            f"  {usage.ru_maxrss / 1024:.0f} MB at most"
        )


def checking(folder: Path) -> None:
    batch = prepared(folder / "checking", CHECKED_ROWS)
    start = time.perf_counter()
    assert batch.run("--unique", "number", "--limit", "0")["pending"] == CHECKED_ROWS
    print(f"{CHECKED_ROWS} rows checked in {time.perf_counter() - start:.1f} s, with unlocking the keystore")


def line_seconds(folder: Path, readers: int) -> float:
    """From the first APDU to the last, with one card in each reader."""
    batch = prepared(folder / f"line{readers}", readers + 1)
    batch.run("--limit", "1")
    host, times = batch.seshell, []

    def slowly(command: str, card: Card) -> str:
        start = time.perf_counter()
        answer = card(command)
        time.sleep(max(0, start + APDU_SECONDS - time.perf_counter()))
        times.extend([start, time.perf_counter()])
        return answer

    with ExitStack() as stack:
        stack.enter_context(pcscd.daemon(batch.folder / "readers", drivers=readers))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        host.run("readers")
        # The two slots of one driver take turns, so each card gets the first slot of its own.
        for slot in range(0, 2 * readers, 2):
            server: subprocess.Popen[str] = host.start("virtual", "serve", f"c{slot}", "--vpcd", address)
            stack.enter_context(server)
            stack.callback(server.kill)
            relay = Relay(
                socket.create_connection(("127.0.0.1", pcscd.FIRST_PORT + slot)), listener.accept()[0]
            )
            relay.misbehave(slowly)
            threading.Thread(target=relay.run, daemon=True).start()

        def holding() -> list[str]:
            return [each["name"] for each in host.json("readers")[0]["readers"] if each["present"]]

        pcscd.wait_until(lambda: len(holding()) == readers)
        first, *rest = holding()
        others = [word for name in rest for word in ("--reader", name)]
        assert batch.run("--allow-test-key", *others, reader=first)["issuedNow"] == readers
    return max(times) - min(times)


def scaling(folder: Path) -> None:
    one, many = line_seconds(folder, 1), line_seconds(folder, READERS)
    print(
        f"Through pcscd at {APDU_SECONDS * 1000:.0f} ms an APDU: one card in {one:.2f} s,"
        f" {READERS} in {many:.2f} s, {READERS * one / many:.2f} times as fast"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for measure in (checking, scaling, hopper):
            measure(Path(temporary))

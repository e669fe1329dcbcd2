"""Measures the virtual element: bytecodes, APDUs over vpcd's link, and what writing and opening cost.

It runs under Scripts/isolate. SESHELL_PROGRAM names another build than the release one. To race JCardEngine,
set JCARDENGINE to the class path of its tool, such as its jar; that needs javac too.
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import bench
from harness import BADGE, PROGRAM, Seshell

APPLETS = bench.ROOT / "Tests/Applets"
ECHO, LOOPS = "F053455354010001", "F053455354130001"
BALLAST = 3_000
RUNS = 11

# Seconds on the clock, and seconds of the card's CPU time.
Times = tuple[float, float]


class Link:
    """vpcd's end of the connection to a card's process."""

    def __init__(self, connection: socket.socket, pid: int) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection = connection
        # The id that clock_getcpuclockid(3) gives for a process.
        self.clock = ~pid << 3 | 2

    def time(self, command: str, count: int = 1, answer: str = "") -> Times:
        """The time for one of `count` commands, each of which must succeed and end in `answer`."""
        message, ending = bytes.fromhex(f"{len(command) // 2:04X}{command}"), bytes.fromhex(answer + "9000")
        send, receive = self.connection.sendall, self.connection.recv
        start, used = time.perf_counter(), time.clock_gettime(self.clock)
        for _ in range(count):
            send(message)
            # Both cards write an answer in one piece.
            if not (reply := receive(512)).endswith(ending):
                raise RuntimeError(f"{command} was answered with {reply.hex()}")
        return (time.perf_counter() - start) / count, (time.clock_gettime(self.clock) - used) / count


@contextmanager
def link(command: Callable[[int], list[str]], environment: dict[str, str], aid: str) -> Iterator[Link]:
    """Starts a card that connects to a port, powers it up and selects an applet."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command(server.getsockname()[1]), env=environment, stdout=quiet, stderr=quiet
        ) as card:
            try:
                with server.accept()[0] as connection:
                    connection.sendall(b"\0\1\1")
                    opened = Link(connection, card.pid)
                    opened.time(f"00A4040008{aid}")
                    yield opened
            finally:
                card.kill()


@contextmanager
def served(seshell: Seshell, name: str, applet: str, aid: str) -> Iterator[Link]:
    seshell.run("--reader", f"virtual:{name}", "gp", "install", str(APPLETS / applet / f"{applet}.cap"))
    serve = [PROGRAM, "virtual", "serve", name, "--vpcd"]
    with link(lambda port: [*serve, f"127.0.0.1:{port}"], seshell.environment, aid) as opened:
        yield opened


def medians(tasks: dict[str, Callable[[], Times]]) -> dict[str, Times]:
    return {
        name: (statistics.median(wall for wall, _ in runs), statistics.median(cpu for _, cpu in runs))
        for name, runs in bench.interleaved(tasks, RUNS).items()
    }


def bytecodes(seshell: Seshell) -> None:
    lines = (APPLETS / "Loops/bytecodes.txt").read_text().splitlines()
    loops = [line.split(maxsplit=2) for line in lines if not line.startswith("#")]
    rounds = 3_000
    with served(seshell, "loops", "Loops", LOOPS) as card:
        times = medians({name: partial(card.time, f"80{ins}{rounds:04X}") for ins, _, name in loops})
    print("Million bytecodes a second of CPU time; the goal is 100")
    for _, length, name in loops:
        print(f"  {name:24} {int(length) * rounds / times[name][1] / 1e6:7.0f}")


def echo(seshell: Seshell, folder: Path) -> None:
    with ExitStack() as stack:
        cards = {"seshell": stack.enter_context(served(seshell, "echo", "Echo", ECHO))}
        if class_path := os.environ.get("JCARDENGINE"):
            classes = str(folder / "classes")
            source = APPLETS / "Echo/src/Echo.java"
            subprocess.run(["javac", "-cp", class_path, "-d", classes, source], check=True)
            tool = ["java", "-cp", class_path, "pro.javacard.engine.tool.JCardTool", classes, "--aid", ECHO]
            tool += ["--vsmartcard-host", "127.0.0.1", "--vsmartcard-port"]
            cards["JCardEngine"] = stack.enter_context(
                link(lambda port: [*tool, str(port)], dict(os.environ), ECHO)
            )
        data = "A5" * 16
        tasks = {name: partial(card.time, f"8010000010{data}00", 2_000, data) for name, card in cards.items()}
        # The Java runtime needs this long to compile its hot paths.
        for task in [*tasks.values()] * 10:
            task()
        times = medians({**tasks})
    print("An echo of 16 bytes over vpcd's TCP link; the goal is twice JCardEngine's rate")
    for name, (wall, cpu) in times.items():
        print(f"  {name:24} {1 / wall:7.0f} APDUs a second, {cpu * 1e6:.1f} us of CPU time each")
    if peer := times.get("JCardEngine"):
        own = times["seshell"]
        print(f"  ratio {peer[0] / own[0]:26.2f} by the clock, {peer[1] / own[1]:.2f} by CPU time")
    else:
        print("  JCardEngine was not run: JCARDENGINE is not set.")


def writes(seshell: Seshell) -> None:
    with served(seshell, "small", "Loops", LOOPS) as small, served(seshell, "full", "Loops", LOOPS) as full:
        full.time(f"8022{BALLAST:04X}")
        cards = {"a bare applet": small, f"beside {BALLAST} objects": full}
        times = medians({name: partial(card.time, "80200000", 1_000) for name, card in cards.items()})
    print("A command that stores one field; the goal is the same cost whatever the heap holds")
    for name, (wall, cpu) in times.items():
        print(f"  {name:24} {wall * 1e6:7.1f} us, {cpu * 1e6:.1f} us of CPU time")


def opening(seshell: Seshell) -> None:
    seshell.run("--reader", "virtual:badge", "provision", BADGE)
    count, names = 50, iter(range(sys.maxsize))

    def repeat(command: Callable[[], str]) -> Times:
        start, before = time.perf_counter(), os.times()
        seshell.run("-c", "; ".join(command() for _ in range(count)))
        after = os.times()
        used = after.children_user + after.children_system - before.children_user - before.children_system
        return (time.perf_counter() - start) / count, used / count

    times = medians(
        {
            # With no count, `virtual tear` only opens the card and reads one number.
            "with a badge": partial(repeat, lambda: "virtual tear --card badge"),
            f"with {BALLAST} objects": partial(repeat, lambda: "virtual tear --card full"),
            "a new card": partial(repeat, lambda: f"virtual create new-{next(names)}"),
        }
    )
    print("Opening and closing a card; the goal is a few milliseconds")
    for name, (wall, cpu) in times.items():
        print(f"  {name:24} {wall * 1e3:7.2f} ms, {cpu * 1e3:.1f} ms of CPU time")


def main() -> None:
    print(f"Medians of {RUNS} interleaved runs")
    with tempfile.TemporaryDirectory() as temporary:
        seshell = Seshell(Path(temporary) / "home")
        bytecodes(seshell)
        echo(seshell, Path(temporary))
        writes(seshell)
        opening(seshell)


if __name__ == "__main__":
    main()

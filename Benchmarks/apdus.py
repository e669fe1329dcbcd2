"""Shows how a script's time grows with its length, and races scriptor through a private pcscd.

It runs under Scripts/isolate. SESHELL_PROGRAM names another build than the release one.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
os.environ.setdefault("SESHELL_PROGRAM", str(ROOT / ".build/release/seshell"))
sys.path.insert(0, str(ROOT / "Tests/EndToEnd"))

import pcscd  # noqa: E402
from harness import PROGRAM, Seshell  # noqa: E402

APDU = "80 CA 9F 7F 00\n"
SIZES = [1_000, 10_000, 100_000]
RACE = 1_000
RUNS = 21


def seconds(command: list[str], seshell: Seshell, count: int) -> float:
    """Times one run, and makes sure that it showed `count` successful answers."""
    start = time.perf_counter()
    output = subprocess.run(
        command, env=seshell.environment, check=True, capture_output=True, text=True
    ).stdout
    elapsed = time.perf_counter() - start
    answers = output.count("9F7F2A") + output.count("< 9F 7F 2A")
    assert answers == count, f"{command} showed {answers} answers of {count}"
    return elapsed


def medians(commands: list[tuple[list[str], int]], seshell: Seshell, runs: int) -> list[float]:
    # The commands take turns, so that a change in the machine's load falls on all of them.
    rounds = [[seconds(command, seshell, count) for command, count in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def script(path: Path, text: str) -> str:
    path.write_text(text)
    return str(path)


def growth(folder: Path) -> None:
    seshell = Seshell(folder / "home")
    seshell.run("info")
    commands = [([PROGRAM, "run", script(folder / f"{n}.sesh", "raw\n" + APDU * n)], n) for n in SIZES]
    print("One script on the virtual element; medians of 3 interleaved runs")
    for size, taken in zip(SIZES, medians(commands, seshell, 3), strict=True):
        print(f"{size:7} APDUs  {taken:7.3f} s  {taken / size * 1e6:6.1f} us each")


def race(folder: Path) -> None:
    host = Seshell(folder / "home", reader=None)
    theirs, ours = (
        script(folder / "race.txt", APDU * RACE),
        script(folder / "race.sesh", "raw\n" + APDU * RACE),
    )
    reader = pcscd.READERS[0]
    commands = {
        "scriptor": ["scriptor", "-r", reader, theirs],
        "seshell, the same file": [PROGRAM, "--reader", reader, "run", theirs],
        "seshell, its own language": [PROGRAM, "--reader", reader, "run", ours],
    }
    with pcscd.daemon(folder / "readers"), pcscd.card(host):
        times = medians([(command, RACE) for command in commands.values()], host, RUNS)
    print(f"{RACE} APDUs through pcscd; medians of {RUNS} interleaved runs")
    for name, taken in zip(commands, times, strict=True):
        print(f"{name:26} {taken * 1000:7.1f} ms, {taken / times[0]:.2f} of scriptor's time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        growth(Path(temporary))
        race(Path(temporary))

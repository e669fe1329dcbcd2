"""Times `seshell --reader virtual list` against an empty Swift program that links the same libraries."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = str(Path(__file__).resolve().parents[1] / ".build/release/seshell")
BADGE = "1a9b636d-5da5-4aff-8db4-190ee9b98213"
LIBRARIES = ["crypto", "sqlite3", "zip", "pcsclite", "readline"]
RUNS = 200


def build_empty_program(folder: Path) -> str:
    source, program = folder / "empty.swift", folder / "empty"
    source.write_text("import FoundationEssentials\n")
    links = [f"-l{library}" for library in LIBRARIES]
    subprocess.run(["swiftc", "-O", "-static-stdlib", source, "-o", program, *links], check=True)
    return str(program)


def milliseconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SESHELL_HOME"] = folder
        milliseconds([PROGRAM, "--reader", "virtual", "provision", BADGE])
        commands = [[build_empty_program(Path(folder))], [PROGRAM, "--reader", "virtual", "list"]]
        # The two take turns, so that a change in the machine's load falls on both.
        rounds = [[milliseconds(command) for command in commands] for _ in range(RUNS)]
    empty, listing = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"Medians of {RUNS} interleaved runs, with one credential on the card")
    print(f"empty program  {empty:5.1f} ms")
    print(f"list           {listing:5.1f} ms, {listing / empty:.2f} times as long")
    print(f"budget         {2 * empty + 5:5.1f} ms (twice the empty program, plus 5 ms)")


if __name__ == "__main__":
    main()

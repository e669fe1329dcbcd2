"""Times `seshell --reader virtual list` against an empty Swift program that links the same libraries."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import bench
from harness import BADGE, PROGRAM, Seshell

LIBRARIES = ["crypto", "sqlite3", "zip", "pcsclite", "readline"]
RUNS = 200


def build_empty_program(folder: Path) -> str:
    source, program = folder / "empty.swift", folder / "empty"
    source.write_text("import FoundationEssentials\n")
    links = [f"-l{library}" for library in LIBRARIES]
    subprocess.run(["swiftc", "-O", "-static-stdlib", source, "-o", program, *links], check=True)
    return str(program)


def milliseconds(command: list[str], seshell: Seshell) -> float:
    return bench.timed(command, seshell.environment)[0] * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seshell = Seshell(Path(folder) / "home")
        seshell.run("provision", BADGE)
        commands = {"empty": [build_empty_program(Path(folder))], "list": [PROGRAM, "list"]}
        tasks = {name: partial(milliseconds, command, seshell) for name, command in commands.items()}
        empty, listing = bench.medians(tasks, RUNS).values()
    print(f"Medians of {RUNS} interleaved runs, with one credential on the card")
    print(f"empty program  {empty:5.1f} ms")
    print(f"list           {listing:5.1f} ms, {listing / empty:.2f} times as long")
    print(f"budget         {2 * empty + 5:5.1f} ms (twice the empty program, plus 5 ms)")


if __name__ == "__main__":
    main()

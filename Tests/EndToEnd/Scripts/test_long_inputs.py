"""Inputs so large that a quadratic cost would pass the harness's time limit, and signals during long work."""

import json
import os
import signal
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest
from harness import Seshell, ask
from pcscd import wait_until

SELECT = "> 00A4040008A00000015100000000\n< 6F108408A000000151000000A5049F6501FF9000\n"
LONG_SCRIPTS = {
    "block": "if true {\n" + "let n = n + 1\n" * 20_000 + "}\n",
    "list": "for i in [\n" + "1,\n" * 20_000 + "] { let n = n + i }\n",
    "continued line": "let n = 0 \\\n" + "+ 1 \\\n" * 20_000 + "\n",
    "variables": "".join(f"let v{number} = {number}\n" for number in range(40_000)) + "let n = v20000\n",
}


@pytest.mark.parametrize("kind", LONG_SCRIPTS)
def test_a_long_script_on_a_pipe(seshell: Seshell, kind: str) -> None:
    assert seshell.run(stdin=f"let n = 0\n{LONG_SCRIPTS[kind]}print ${{n}}\n").stdout == "20000\n"


def test_a_block_on_a_pipe_has_the_limit_of_a_script(seshell: Seshell) -> None:
    source = "if true {\n" + f"# {'x' * 1_000_000}\n" * 17 + "print inside\n}\n"
    results = seshell.json(stdin=source, code=2)
    assert len(results) == 1 and "longer than 16777216 bytes" in results[0]["error"]["message"]


def peak_memory(process: subprocess.Popen[str]) -> int:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


@pytest.mark.parametrize("option", ["", "--json"], ids=["text", "json"])
def test_a_long_trace_is_decoded_in_little_memory(seshell: Seshell, tmp_path: Path, option: str) -> None:
    trace = tmp_path / "trace"
    trace.write_text(SELECT * 14_000)
    with seshell.start() as process:
        try:
            assert process.stdin and process.stdout
            ask(process, "version --json")
            before = peak_memory(process)
            print(f"decode trace {trace} {option}; print done", file=process.stdin, flush=True)
            shown = "".join(takewhile(lambda line: line != "done\n", process.stdout))
            assert peak_memory(process) - before < 25 * trace.stat().st_size
        finally:
            process.kill()
    assert shown.count("00A4040008A00000015100000000") == 14_000


@pytest.mark.parametrize(
    ("command", "line"),
    [(["decode", "trace"], SELECT), (["run", "--check"], "let n = 1\n")],
    ids=["trace", "script"],
)
def test_a_signal_ends_the_reading_of_a_long_file(
    seshell: Seshell, tmp_path: Path, command: list[str], line: str
) -> None:
    # A named pipe shows when the program has got to the file. Only the last line is bad.
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with seshell.start("--json", *command, str(path)) as process:
        try:
            path.write_text(line * (8_000_000 // len(line)) + "> '\n")
            process.terminate()
            assert json.loads(process.communicate(timeout=60)[0])["error"]["code"] == "cancelled"
        finally:
            process.kill()


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["text", "json"])
def test_a_signal_ends_output_that_nobody_reads(seshell: Seshell, tmp_path: Path, options: list[str]) -> None:
    (tmp_path / "trace").write_text(SELECT * 2000)
    with seshell.start(*options, "decode", "trace", str(tmp_path / "trace")) as process:
        try:
            assert process.stdout and process.stdout.read(1)
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: process.poll() is not None)
            assert process.returncode == 1
        finally:
            process.kill()

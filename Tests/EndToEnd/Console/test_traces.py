"""Recording, replay and `decode trace`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
import vectors
from harness import ISSUE, MAIN_JOB, OPENED, Seshell

SECURE = "raw; select A000000151000000; secure open; 80F28002024F0000"


def elsewhere(recording: Path) -> Seshell:
    return Seshell(recording.parent / "empty", reader=f"replay:{recording}", passphrase=None)


def test_the_main_job_replays_here_and_in_an_empty_home(seshell: Seshell, tmp_path: Path) -> None:
    recording = tmp_path / "job.trace"
    recorded = seshell.json("--yes", "--record", str(recording), "run", MAIN_JOB)
    assert recording.stat().st_mode & 0o777 == 0o600
    assert recording.read_text().startswith("# seshell recording 1\n# secrets: yes\n")
    before = {path: path.read_bytes() for path in seshell.home.glob("*.db")}
    for player in (replace(seshell, reader=f"replay:{recording}"), elsewhere(recording)):
        assert player.json("--yes", "run", MAIN_JOB) == recorded
    assert before == {path: path.read_bytes() for path in seshell.home.glob("*.db")}
    assert not (tmp_path / "empty").exists()
    decoded = seshell.json("decode", "trace", str(recording), "--keys", "@test")[0]
    assert decoded["unchecked"] == 0 and decoded["verified"] > 10
    assert {exchange["interface"] for exchange in decoded["exchanges"]} == {"wire", "field"}
    assert any("registry" in exchange["decoded"] for exchange in decoded["exchanges"])
    assert any("cplc" in exchange["decoded"] for exchange in decoded["exchanges"])


def test_a_recording_carries_the_names_of_earlier_credentials(seshell: Seshell, tmp_path: Path) -> None:
    recording, job = tmp_path / "tap.trace", "emulate Office; tap; end; reset"
    seshell.run("-c", ISSUE)
    seshell.run("--yes", "--record", str(recording), "-c", job)
    assert OPENED in elsewhere(recording).run("--yes", "-c", job).stdout


def test_a_replay_stops_at_the_first_difference_and_masks_it(seshell: Seshell, tmp_path: Path) -> None:
    recording = tmp_path / "pin.trace"
    seshell.run("--record", str(recording), "-c", "raw; apdu 002000800431323334 --expect any")
    error = elsewhere(recording).error("-c", "raw; apdu 002000810435363738", code=3)
    assert error["code"] == "replayMismatch" and "outcome" not in error
    assert "expected 00200080 [masked], actual 00200081 [masked]" in error["message"]
    recording.write_text("# seshell recording 2\n")
    assert "Upgrade" in elsewhere(recording).error("info", code=2)["message"]


def test_another_file_is_never_overwritten(seshell: Seshell, tmp_path: Path) -> None:
    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "not a recording" in seshell.error("--record", str(notes), "info", code=2)["message"]
    assert notes.read_text() == "mine"


def test_trace_output_shows_plain_forms_and_decodes(seshell: Seshell, tmp_path: Path) -> None:
    trace = seshell.run("--trace", "-c", SECURE).stderr
    assert "# plain command 80F28002024F0000" in trace
    path = tmp_path / "trace"
    path.write_text(trace.replace("\n", "\r\n"), encoding="utf-16")
    arguments = ("decode", "trace", str(path), "--keys", "@test")
    assert "80F28002024F0000" in [item["command"] for item in seshell.json(*arguments)[0]["exchanges"]]
    assert seshell.error(*arguments[:-1], "@test:kdf3", code=4)["code"] == "wrongKey"
    path.write_text(trace.replace("> 84F28002", "> 84F24002"))
    assert "MAC of the command" in seshell.error(*arguments, code=1)["message"]
    lines = trace.splitlines()
    answer = 1 + next(index for index, line in enumerate(lines) if line.startswith("> 84F28002"))
    lines[answer] = "< 00" + lines[answer][2:]
    path.write_text("\n".join(lines))
    assert "MAC of the answer" in seshell.error(*arguments, code=1)["message"]
    pin = ("--trace", "-c", "raw; apdu 002000800431323334 --expect any")
    assert "31323334" not in seshell.run(*pin).stderr
    assert "31323334" in seshell.run("--show-secrets", *pin).stderr


def test_a_log_with_only_plain_commands_has_its_answers_unwrapped(seshell: Seshell, tmp_path: Path) -> None:
    lines = seshell.run("--trace", "-c", SECURE).stderr.splitlines()
    at = next(index for index, line in enumerate(lines) if line.startswith("> 84F28002"))
    lines[at] = "25/12 06:48:04 OPGP_send_APDU: Command --> 80F28002024F0000"
    (tmp_path / "log").write_text("\n".join(lines[: at + 2]))
    last = seshell.json("decode", "trace", str(tmp_path / "log"), "--keys", "@test")[0]["exchanges"][-1]
    assert (last["mac"], last["response"]) == ("verified", lines[at + 3].removeprefix("# plain answer "))


@pytest.mark.parametrize(
    "text",
    [
        "> 80CA004200\n< 6C04\n> 80CA004204\n< 42026102\n> 00C0000002\n< ABCD9000\n> 80CA004500",
        "A>> T=1 (4+0000) 80CA0042 04\nA<< (0004+2) (9ms) 4202ABCD 9000\nA>> T=1 (4+0000) 80CA0045 00\n",
        "Command --> 80CA004200\nWrapped command --> 80CA004204\nResponse <-- 4202ABCD9000\n"
        "Unwrapped response <-- 4202ABCD9000\nCommand --> 80CA004500\n",
    ],
)
def test_each_format_gives_the_same_exchanges(seshell: Seshell, tmp_path: Path, text: str) -> None:
    (tmp_path / "log").write_text(text)
    exchanges = seshell.json("decode", "trace", str(tmp_path / "log"))[0]["exchanges"]
    pairs = [(item["command"], item["response"]) for item in exchanges]
    assert pairs == [("80CA004204", "4202ABCD9000"), ("80CA004500", None)]


def sessions() -> list[Any]:
    if not vectors.ARE_EXPECTED:
        return [pytest.param(None, marks=pytest.mark.skip(reason=vectors.ABSENCE))]
    items = vectors.load("secure-channel.json")["items"]
    return [pytest.param(item, id=item["id"]) for item in items if item["scp"] != "11" and item["exchanges"]]


@pytest.mark.parametrize("item", sessions())
def test_recorded_sessions_unwrap(seshell: Seshell, tmp_path: Path, item: Any) -> None:
    keys = " ".join(item["static_keys"][name] for name in ("enc", "mac", "dek"))
    lines = []
    for exchange in item["exchanges"]:
        # One log has a command in plain form only; its answer's MAC can still be checked.
        lines.append(f"> {exchange['wire_command'] or exchange['plain_command']}")
        if exchange["wire_response"]:
            lines.append(f"< {exchange['wire_response']}")
    (tmp_path / "trace").write_text("\n".join(lines))
    (tmp_path / "keys").write_text(keys)
    job = f"key import card --type scp --file {tmp_path}/keys; decode trace {tmp_path}/trace --keys card"
    decoded = seshell.json("-c", job)[-1]
    assert decoded["unchecked"] == 0
    assert [(exchange["command"], exchange["response"]) for exchange in decoded["exchanges"]] == [
        (exchange["plain_command"], exchange["plain_response"]) for exchange in item["exchanges"]
    ]

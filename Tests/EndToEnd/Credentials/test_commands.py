"""The command line on the virtual element: results, JSON, exit codes and state between processes."""

import random
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest
from harness import BADGE, BADGE_CAP, ISSUE, MAIN_JOB, OPENED, ROOT, Seshell, ask
from pcscd import wait_until


def test_the_main_job(seshell: Seshell) -> None:
    result = seshell.run("--yes", "run", MAIN_JOB)
    assert OPENED in result.stdout
    assert b"Test Holder".hex().upper() in result.stdout
    assert "public test key" in result.stderr
    assert "Back up" in result.stderr
    assert seshell.names() == []


def test_each_step_in_a_process_of_its_own(seshell: Seshell) -> None:
    provisioned = seshell.json("provision", BADGE.upper(), "--name", "Office")[0]
    seshell.run("exchange-keys", "--credential", "Office")
    seshell.run("--credential", provisioned["identifier"], "personalize", "holder=Test Holder", "number=1042")
    [listed] = seshell.json("list")[0]["credentials"]
    assert (listed["name"], listed["configuration"], listed["state"]) == ("Office", BADGE, "installed")
    assert listed["identifier"] == provisioned["identifier"]
    assert listed["instances"][0]["packageAID"] == "F05345534801"
    assert seshell.json("-c", "wired Office; 80CA010100")[1] == {
        "ok": True,
        "data": b"Test Holder".hex().upper(),
        "sw": "9000",
    }
    assert "--detach" in seshell.run("emulate", "Office", "--yes").stderr
    seshell.run("tap", code=1)
    seshell.run("emulate", "Office", "--detach", "--yes")
    # A door needs the CA's certificate and no passphrase.
    assert replace(seshell, passphrase=None).json("tap")[0]["holder"] == "Test Holder"
    seshell.run("tap", code=1)
    seshell.run("delete", "Office", "--yes")
    actions = [entry["action"] for entry in seshell.json("log")[0]["entries"]]
    assert actions == ["provisioned", "exchange-keys", "personalize", "maintain", "deleted"]


@pytest.mark.parametrize(
    ("arguments", "code", "name"),
    [
        (["provision", "not-a-uuid"], 2, "invalidInput"),
        (["provision", BADGE.replace("1a", "2a")], 2, "invalidProductConfigID"),
        (["provision"], 2, "invalidInput"),
        (["lsit"], 2, "invalidInput"),
        (["list", "--nope"], 2, "invalidInput"),
        (["--timeout", "soon", "list"], 2, "invalidInput"),
        (["--reader", "virtual:../x", "list"], 2, "invalidInput"),
        (["-c", "raw; 80CA0Z"], 2, "invalidInput"),
        (["run", "/nonexistent"], 2, "invalidFile"),
        (["gp", "install", MAIN_JOB], 2, "invalidFile"),
        (["80CA010100"], 1, "invalidSessionState"),
        (["exchange-keys"], 1, "invalidSessionState"),
        (["-c", "raw; list"], 1, "invalidSessionState"),
        (["wired", "Nobody"], 1, "credentialDoesNotExist"),
        (["-c", "raw; 80FF000000"], 1, "cardRefused"),
        (["-c", "raw; 80CA9F7F00 --expect 6A8X"], 1, "expectationFailed"),
        (["--sd", "A000000001", "list"], 1, "ineligible"),
        (["--keys", "absent", "list"], 4, "keyNotFound"),
    ],
)
def test_a_failure_has_its_code(seshell: Seshell, arguments: list[str], code: int, name: str) -> None:
    assert seshell.error(*arguments, code=code)["code"] == name
    plain = seshell.run(*arguments, code=code)
    assert plain.stdout == ""
    assert "error: " in plain.stderr


def test_a_mistake_later_in_the_line_stops_it_before_the_card(seshell: Seshell) -> None:
    assert "> " not in seshell.run("--trace", "-c", f"provision {BADGE}; apdu 00A4040005AA", code=2).stderr
    assert not seshell.home.exists()


def test_consent_and_the_passphrase_do_not_stand_in_for_each_other(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    assert "--yes" in seshell.error("delete", "Office", code=1)["message"]
    assert "--yes" in seshell.error("emulate", "Office", code=1)["message"]
    for passphrase in [None, "wrong"]:
        other = replace(seshell, passphrase=passphrase)
        assert other.error("--yes", "emulate", "Office", code=4)["code"] == "wrongPassphrase"
    # A start of a name is enough only at the prompt, and --yes holds only for the command that has it.
    assert seshell.error("--yes", "delete", "Off", code=1)["code"] == "credentialDoesNotExist"
    seshell.run("-c", "emulate Office --yes; end; delete Office", code=1)
    assert seshell.names() == ["Office"]


def test_a_badge_with_keys_gets_new_ones_only_with_consent(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    assert "--yes" in seshell.error("exchange-keys", "--credential", "Office", code=1)["message"]
    seshell.run("exchange-keys", "--credential", "Office", "--yes")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_emulation_in_good_order(seshell: Seshell, number: int) -> None:
    seshell.run("-c", ISSUE)
    with seshell.start("--json", "--yes") as process:
        assert ask(process, "emulate Office")["ok"]
        wait_until(lambda: "pipe" in Path(f"/proc/{process.pid}/wchan").read_text())
        process.send_signal(number)
        assert process.wait() == 1
    assert "No credential answers" in seshell.error("tap", code=1)["message"]


def test_values_come_from_files_but_a_variable_is_literal(seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("-c", ISSUE)
    (tmp_path / "name").write_bytes("\ufeffZoë\r\n".encode())
    (tmp_path / "trick").write_text("@name; delete Office --yes")
    script = tmp_path / "set.sesh"
    script.write_text("personalize --credential Office holder=${who} number=7")

    def holder() -> str:
        return bytes.fromhex(seshell.json("-c", "wired Office; 80CA010100")[1]["data"]).decode()

    seshell.run("personalize", "--credential=Office", f"holder=@{tmp_path}/name", "number=@-", stdin="007\n")
    assert holder() == "Zoë"
    assert seshell.json("--yes", "-c", "emulate Office; tap")[1]["number"] == "007"
    seshell.run("run", str(script), f"who=@{tmp_path}/trick")
    assert holder() == "@name; delete Office --yes"


def test_a_pipe_stops_at_a_failure_unless_a_program_reads_json(seshell: Seshell) -> None:
    assert seshell.run(stdin="print a\r\nend\nprint b", code=1).stdout == "a\n"
    with seshell.start("--json") as process:
        assert ask(process, "end")["ok"] is False
        assert ask(process, "if false { print a }") == {"ok": True, "block": "if"}
        assert ask(process, "raw")["state"] == "raw"
        assert ask(process, "secure open --level 01")["protocol"] == "SCP03"
        assert ask(process, "80F28002024F0000")["data"].startswith("E3")
        process.communicate()
    assert process.returncode == 1


@pytest.mark.parametrize("level", ["00", "01", "03", "11", "13", "33"])
def test_every_scp03_level(seshell: Seshell, level: str) -> None:
    answers = seshell.json("-c", f"raw; secure open --level {level}; 80F28002024F0000; 80F28002024F0000")
    assert "A000000151000000" in answers[2]["data"]
    assert answers[2] == answers[3]


def test_text_from_a_card_cannot_drive_the_terminal(seshell: Seshell) -> None:
    assert seshell.run("-c", "print ${text(0x1B5B324A)}").stdout == "\\u{1B}[2J\n"
    assert seshell.json("-c", "print ${text(0x1B22)}")[0]["text"] == '\x1b"'


def test_a_closed_output_is_a_failure(seshell: Seshell) -> None:
    with seshell.start() as process:
        assert process.stdout and process.stdin
        process.stdout.close()
        process.stdin.write(f"print a\nprovision {BADGE}\n")
    assert process.returncode == 1
    assert seshell.names() == []


def test_plain_globalplatform(seshell: Seshell) -> None:
    def applications() -> list[str]:
        return [entry["aid"] for entry in seshell.json("gp", "list")[0]["applications"]]

    seshell.run("gp", "install", BADGE_CAP)
    assert "F0534553480100" in applications()
    assert "already" in seshell.error("gp", "install", BADGE_CAP, code=1)["message"]
    seshell.run("gp", "install", BADGE_CAP, "--replace", "--yes")
    assert "F0534553480100" in seshell.error("gp", "delete", "F05345534801", "--yes", code=1)["message"]
    seshell.run("gp", "delete", "F05345534801", "--cascade", "--yes")
    assert "F0534553480100" not in applications()


def test_a_bundle_is_added_without_a_code_change(seshell: Seshell, tmp_path: Path) -> None:
    bundle = Path(shutil.copytree(ROOT / "Applets/Badge", tmp_path / "Visitor"))
    manifest, configuration = bundle / "bundle.json", BADGE.replace("1a", "2b")
    manifest.write_text(manifest.read_text().replace(BADGE, configuration).replace('"Badge"', '"Visitor"'))
    assert "already uses" in seshell.error("catalog", "add", str(bundle), code=2)["message"]
    manifest.write_text(manifest.read_text().replace("F0534553480101", "F0534553480102"))
    (bundle / "maintain.sesh").write_text("80CA010100\nexport found=${text(data)}")
    seshell.run("catalog", "add", str(bundle))
    shutil.rmtree(bundle)
    answers = seshell.json("--yes", "-c", ISSUE.replace(BADGE, configuration) + "; wired Office; maintain")
    assert answers[-1] == {"ok": True, "found": "Test Holder"}
    assert OPENED in seshell.run("--yes", "-c", "emulate Office; tap").stdout


def test_virtual_cards_are_separate(seshell: Seshell) -> None:
    seshell.run("virtual", "create", "old", "--scp", "02", "--protocol", "T=0", "--no-crs")
    old = replace(seshell, reader="virtual:old")
    info = old.json("info")[0]
    assert (info["protocol"], info["contactlessRegistry"]) == ("T=0", False)
    assert info["card"] != seshell.json("info")[0]["card"]
    old.run("provision", BADGE)
    assert (len(old.names()), seshell.names()) == (1, [])
    seshell.run("virtual", "delete", "old", "--yes")
    assert seshell.json("virtual", "list")[0]["cards"] == [{"name": "default"}]


def test_processes_that_race_all_succeed(seshell: Seshell) -> None:
    cards = [replace(seshell, reader=f"virtual:{index % 2}") for index in range(4)]
    processes = [card.start("-c", ISSUE.replace("Office", f"N{index}")) for index, card in enumerate(cards)]
    for process in processes:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    for index, card in enumerate(cards):
        assert OPENED in card.run("--yes", "-c", f"emulate N{index}; tap").stdout


def test_a_killed_process_leaves_a_whole_card(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    generator = random.Random(1)
    churn = f"for i in range(9999) {{ provision {BADGE} --name Spare; delete Spare }}"
    for _ in range(12):
        with seshell.start("--yes", "-c", churn) as process:
            assert process.stdout and process.stdout.readline().startswith("Provisioned")
            time.sleep(generator.uniform(0, 0.1))
            process.kill()
        seshell.run("recover")
        if "Spare" in seshell.names():
            seshell.run("--yes", "delete", "Spare")
        assert len(seshell.json("gp", "list")[0]["applications"]) == 2
    assert OPENED in seshell.run("--yes", "-c", "emulate Office; tap").stdout

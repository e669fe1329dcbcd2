"""What the virtual element offers beyond a card: call stacks, snapshots, power cuts and memory use."""

import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from harness import BADGE, ISSUE, OPENED, ROOT, Seshell

APPLETS = ROOT / "Tests/Applets"
FAULTY_CAP, LIBRARY_CAP = str(APPLETS / "Faulty/Faulty.cap"), str(APPLETS / "Library/Library.cap")
FAULTY = "F053455354140001"
SELECT = f"raw; select {FAULTY}"


def frame(method: str, mark: str) -> str:
    lines = (APPLETS / "Faulty/src/Faulty.java").read_text().splitlines()
    number = next(i for i, line in enumerate(lines, 1) if line.endswith(f"// mark: {mark}"))
    return f"at test.faulty.Faulty.{method}(Faulty.java:{number})"


STACK = [frame("record", "record"), frame("fail", "fail"), frame("process", "process")]


@pytest.fixture
def purse(seshell: Seshell) -> Seshell:
    seshell.run("-c", f"gp load {LIBRARY_CAP}; gp install {FAULTY_CAP}")
    return seshell


def balances(seshell: Seshell) -> str:
    return str(seshell.json("-c", f"{SELECT}; 80000000")[-1]["data"][:8])


def test_an_uncaught_exception_answers_6f00_and_shows_its_stack(purse: Seshell) -> None:
    result = purse.run("-c", f"{SELECT}; apdu 80100000 --expect 6F00")
    assert result.stderr.splitlines() == [
        "note: Uncaught java.lang.ArrayIndexOutOfBoundsException.",
        *(f"  {line}" for line in STACK),
    ]
    *_, failed, fine = purse.json("-c", f"{SELECT}; apdu 80100200 --expect 6F00; 80000000")
    assert failed["failure"]["exception"] == "test.faulty.Faulty$Overdrawn"
    assert failed["failure"]["reason"] == "0042" and "failure" not in fine
    error = purse.error("-c", f"{SELECT}; 80100000", code=1)
    assert error["sw"] == "6F00" and "ArrayIndexOutOfBounds" in error["message"] and error["details"] == STACK


def test_a_file_without_symbols_gets_them_from_its_debug_build(seshell: Seshell, tmp_path: Path) -> None:
    stripped = tmp_path / "stripped.cap"
    with zipfile.ZipFile(FAULTY_CAP) as source, zipfile.ZipFile(stripped, "w") as target:
        for name in source.namelist():
            if not name.endswith("Debug.cap"):
                target.writestr(name, source.read(name))
    seshell.run("-c", f"gp load {LIBRARY_CAP}; gp install {stripped}")
    fail = ["-c", f"{SELECT}; 80100000"]
    assert all(line.startswith("at offset ") for line in seshell.error(*fail, code=1)["details"])
    assert "no Debug component" in seshell.error("virtual", "symbols", str(stripped), code=2)["message"]
    seshell.run("virtual", "symbols", FAULTY_CAP)
    assert seshell.error(*fail, code=1)["details"] == STACK


def test_a_missing_package_is_named(seshell: Seshell) -> None:
    error = seshell.error("gp", "install", FAULTY_CAP, code=1)
    assert error["sw"] == "6438"
    assert "imports F0534553540300 1.1, which is not on the card" in error["message"]


def test_a_snapshot_is_restored_in_the_same_run_or_a_later_one(purse: Seshell) -> None:
    move = f"select {FAULTY}; 80220A00"
    steps = f"raw; {move}; virtual snapshot ten; {move}; virtual restore ten --yes; {move}; 80000000"
    assert purse.json("-c", steps)[-1]["data"][:8] == "00500014"
    assert purse.error("virtual", "restore", "ten", code=1)["code"] == "accessDenied"
    assert purse.error("virtual", "snapshot", "ten", code=1)["code"] == "accessDenied"
    purse.run("virtual", "restore", "ten", "--yes")
    purse.run("virtual", "restore", "ten", "--card", "copy")
    assert balances(purse) == balances(replace(purse, reader="virtual:copy")) == "005A000A"
    assert purse.json("virtual", "list")[0]["snapshots"] == [{"name": "ten"}]
    purse.run("virtual", "delete", "ten", "--snapshot", "--yes")
    assert "no snapshot ten" in purse.error("virtual", "restore", "ten", "--yes", code=2)["message"]
    assert "name" in purse.error("virtual", "snapshot", "../ten", code=2)["message"]


def test_a_restore_brings_back_a_deleted_credential_and_keeps_wired_mode(seshell: Seshell) -> None:
    steps = f"provision {BADGE} --name Office; virtual snapshot s; wired Office; virtual restore s; status"
    assert seshell.json("--yes", "-c", steps)[-1]["state"] == "wired"
    seshell.run("--yes", "-c", "delete Office; virtual restore s")
    assert len(seshell.names()) == 1


def test_the_power_is_cut_at_the_nth_write(purse: Seshell) -> None:
    assert purse.json("virtual", "tear", "2")[0]["write"] == 2
    error = purse.error("-c", f"{SELECT}; 80200A00", code=3)
    assert (error["code"], error["outcome"]) == ("powerCut", "unknown")
    assert "Faulty.transfer(" in error["details"][0]
    assert balances(purse) == "005A0000"
    results = purse.json("-c", "virtual tear; virtual tear 1; virtual tear off")
    assert [result["write"] for result in results] == [None, 1, None]
    purse.run("virtual", "tear", "0", code=2)


def test_a_torn_provisioning_is_recovered(seshell: Seshell) -> None:
    seshell.run("virtual", "tear", "40")
    assert seshell.error("provision", BADGE, code=3)["code"] == "powerCut"
    assert [r["result"] for r in seshell.json("recover")[0]["recovered"]] == ["removed"]
    memory = seshell.json("virtual", "memory")[0]
    assert memory["free"] == memory["capacity"]


def test_a_tear_test_finds_the_write_that_is_not_atomic(purse: Seshell, tmp_path: Path) -> None:
    script, check = tmp_path / "transfer.sesh", tmp_path / "check.sesh"
    script.write_text(f"{SELECT}; apdu 80${{ins}}0A00")
    check.write_text(
        f"{SELECT}; 80000000; expect number(slice(data, 0, 2)) + number(slice(data, 2, 2)) == 100"
    )
    command = ["virtual", "tear-test", str(script), str(check)]
    assert purse.json(*command, "ins=22") == [{"ok": True, "writes": 3}]
    error = purse.error(*command, "ins=20", code=1)
    assert error["message"].startswith(
        "After a power cut at persistent write 2 (at test.faulty.Faulty.transfer("
    )
    assert purse.error(*command, "ins=10", code=1)["sw"] == "6F00"
    assert balances(purse) == "00640000" and purse.json("virtual", "list")[0]["snapshots"] == []


@pytest.mark.parametrize(
    ("script", "check", "code", "complaint"),
    [
        (f"{SELECT}; 80000000", f"{SELECT}; 80000000", 1, "0 persistent writes"),
        ("# To be written.", f"{SELECT}; 80000000", 1, "0 persistent writes"),
        (f"{SELECT}; 80200A00", "expect 1 == 1", 1, "sent the card no command"),
        (f"virtual tear off; {SELECT}; 80200A00", f"{SELECT}; 80000000", 2, "calls the power cut off"),
    ],
)
def test_a_tear_test_that_could_not_fail_does_not_pass(
    purse: Seshell, tmp_path: Path, script: str, check: str, code: int, complaint: str
) -> None:
    (tmp_path / "script.sesh").write_text(script)
    (tmp_path / "check.sesh").write_text(check)
    paths = [str(tmp_path / "script.sesh"), str(tmp_path / "check.sesh")]
    assert complaint in purse.error("virtual", "tear-test", *paths, code=code)["message"]
    assert balances(purse) == "00640000" and purse.json("virtual", "list")[0]["snapshots"] == []


@pytest.mark.parametrize("protocol", ["T=0", "T=1"])
@pytest.mark.parametrize("command", ["8036000100", "8036000101AA00"])
def test_a_failure_after_sending_keeps_the_data_and_the_stack(
    seshell: Seshell, protocol: str, command: str
) -> None:
    seshell.run("virtual", "create", "default", "--protocol", protocol)
    seshell.run("-c", f"gp load {LIBRARY_CAP}; gp install {APPLETS}/Rules/Rules.cap")
    steps = f"raw; select F053455354100001; apdu {command} --expect 6F00"
    answer = seshell.json("-c", steps)[-1]
    assert (answer["data"], answer["failure"]["exception"]) == ("CAFE", "java.lang.NullPointerException")
    assert seshell.run("-c", steps).stderr.count("NullPointerException") == 1


def test_a_card_of_the_first_release_keeps_more_than_its_model_now_holds(seshell: Seshell) -> None:
    badges = "; ".join(f"provision {BADGE} --name B{number}" for number in range(15))
    seshell.run("-c", "virtual create new --profile jcop4; virtual create default --profile jcop4")
    assert replace(seshell, reader="virtual:new").error("-c", badges, code=1)["code"] == "insufficientSpace"
    # The setting is all that the first release's files lack.
    with closing(sqlite3.connect(seshell.home / "virtual/default.card")) as file, file:
        assert file.execute("DELETE FROM settings WHERE name = 'working_memory'").rowcount == 1
    seshell.run("-c", badges)
    assert OPENED in seshell.run("--yes", "-c", f"{ISSUE}; emulate Office; tap").stdout
    assert len(seshell.names()) == 16


def test_memory_is_told_for_each_applet(purse: Seshell) -> None:
    (applet,) = purse.json("virtual", "memory")[0]["applets"]
    assert (applet["aid"], applet["objects"], applet["persistent"], applet["transient"]) == (FAULTY, 4, 52, 0)
    assert f"applet {FAULTY}" in purse.run("-c", "raw; virtual memory").stdout
    assert "no virtual card other" in purse.error("virtual", "memory", "other", code=2)["message"]
    assert "no virtual card" in purse.error("--reader", "ACS", "virtual", "memory", code=2)["message"]


def test_a_card_that_was_never_finished_can_be_created(seshell: Seshell) -> None:
    (seshell.home / "virtual").mkdir(parents=True)
    (seshell.home / "virtual/old.card").touch()
    (seshell.home / "virtual/old.card-new").touch()
    seshell.run("virtual", "create", "old", "--profile", "jcop3")
    assert seshell.json("virtual", "memory", "old")[0]["capacity"]["transient"] == 1993
    assert "exists" in seshell.error("virtual", "create", "old", code=2)["message"]

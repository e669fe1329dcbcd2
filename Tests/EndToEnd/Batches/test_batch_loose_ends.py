"""What a dead run leaves behind, hooks that did not run, reports, and jobs that start by deleting."""

import signal
import subprocess
from dataclasses import replace

import pytest
from batches import SCRIPT, Batch, badges, holders, named, table
from harness import BADGE_CAP, ISSUE, ROOT
from test_batch_line import read_until

ECHO_BUNDLE = "8915ae7d-1fe2-4da4-b78f-554a37b09f3e"


def kill(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.wait()


def test_a_dead_runs_row_is_named_and_a_living_ones_is_not(any_batch: Batch) -> None:
    batch = any_batch
    batch.write(table(2), 'if row == "1" { info; wait 50 }\nprint ${holder}\n')
    with batch.seshell.start(*batch.command(reader="virtual:slow")) as first:
        try:
            read_until(first, "Starting")
            while not batch.ask("status")["batches"][0]["unfinished"]:
                assert first.poll() is None
            assert batch.run()["issuedNow"] == 1
        finally:
            kill(first)
    message = batch.run(code=1)["error"]["message"]
    assert "Row 1 is unfinished" in message and "batch release 1" in message


def test_a_hook_that_may_not_have_run_is_named_and_can_be_repeated(any_batch: Batch) -> None:
    batch, log = any_batch, any_batch.folder / "log"
    batch.write(table(2), "print ${holder}\nexport desk-no=${row}\n")
    batch.seshell.run(*batch.command("--on-success", "kill -9 $PPID"), code=-signal.SIGKILL)
    hook = ["--on-success", f'echo "$SESHELL_COLUMN_HOLDER $SESHELL_EXPORT_DESK_NO" >>{log}']
    for more in (hook, []):
        message = batch.run(*more, code=1)["error"]["message"]
        assert "Row 1 is issued" in message and "--repeat-hook 1" in message
    assert [each["row"] for each in batch.ask("status")["batches"][0]["hooksDue"]] == [1]

    assert (
        "exited with 3"
        in batch.run("--on-success", "exit 3", "--repeat-hook", "1", code=1)["error"]["message"]
    )
    assert "hook failed" in batch.run(*hook, code=1)["error"]["message"]
    assert "Row 3" in batch.run(*hook, "--repeat-hook", "1,3", code=1)["error"]["message"]
    assert batch.run(*hook, "--repeat-hook", "1")["hooksDue"] == []
    batch.run(*hook)
    assert log.read_text().splitlines() == ["Holder 2 2", "Holder 1 1"]
    assert [row["message"] for row in batch.report()] == ["", ""]


def test_a_hook_that_the_shell_did_not_find_has_not_run(batch: Batch) -> None:
    batch.write(table(1), "print ${holder}\n")
    batch.run("--on-success", "no-such-printer", code=1)
    assert "--repeat-hook 1" in batch.run(code=1)["error"]["message"]
    assert batch.run("--on-success", "true", "--repeat-hook", "1")["hooksDue"] == []


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["x" * 140_000], "at most 131072 bytes"),
        (["x" * 131_070], "SESHELL_COLUMN_C0"),
        (["x" * 120_000] * 30, "in all"),
    ],
    ids=["one cell", "one variable", "all variables"],
)
def test_a_row_that_no_hook_could_take_is_refused_first(batch: Batch, cells: list[str], cause: str) -> None:
    header = ",".join(f"c{n}" for n in range(len(cells)))
    batch.write(f"holder,number,{header}\nA,1,{','.join(cells)}\n")
    for more in (["--dry-run"], []):
        assert cause in batch.run("--on-success", "true", *more, code=2)["error"]["details"][0]


def test_an_export_that_no_hook_could_take_fails_its_row(batch: Batch) -> None:
    batch.write(f"note\n{'x' * 100_000}\n", "export twice=${note}${note}\n")
    for more in (["--dry-run"], []):
        assert "SESHELL_EXPORT_TWICE" in batch.run("--on-success", "true", *more, code=1)["error"]["message"]
    assert batch.ask("status")["batches"][0]["issued"] == 0


@pytest.mark.parametrize("name", ["report.csv", "report.json"])
def test_a_report_replaces_only_its_own_batchs(batch: Batch, name: str) -> None:
    report = batch.folder / name
    batch.write(table(2), "print ${holder}\n")
    batch.run("--report", str(report), "--limit", "0")
    batch.run("--report", str(report), "--limit", "1")
    batch.run("--report", str(report))
    written = report.read_text()
    assert written.count("issued") == 2

    batch.rows.write_text("holder\nOther\n")
    other = ["--name", "other", "--reuse-cards"]
    for more in ([], ["--dry-run"]):
        assert (
            "another batch" in batch.run(*other, "--report", str(report), *more, code=2)["error"]["message"]
        )
    batch.run(*other, reader="virtual:tray-00001")
    assert "another batch" in batch.ask("report", str(report), "--name", "other", code=2)["error"]["message"]
    elsewhere = replace(batch, ledger=str(batch.folder / "elsewhere.db"))
    assert "another batch" in elsewhere.run("--report", str(report), code=2)["error"]["message"]
    assert report.read_text() == written
    batch.ask("reissue", "1", "--name", "staff")
    batch.ask("report", str(report), "--name", "staff")


@pytest.mark.parametrize("command", ["84E4", "84E6", "84E8", "8446"])
def test_a_killed_job_that_starts_by_deleting_resumes(batch: Batch, command: str) -> None:
    batch.write(table(1))
    batch.run()
    batch.write(table(1).replace("Holder 1", "Holder 2"), "delete Badge\n" + SCRIPT + "wait 0.3\n")
    again = ["--name", "again", "--reuse-cards"]
    with batch.seshell.start(*batch.command(*again, "--trace", reader="virtual:tray-00001")) as process:
        read_until(process, f"> {command}")
        kill(process)
    assert batch.run(*again, reader="virtual:tray-00001")["issuedNow"] == 1
    assert holders(batch.seshell) == named(2)


def test_what_took_the_place_of_the_deleted_is_undone_too(batch: Batch) -> None:
    card = replace(batch.seshell, reader="virtual:used")
    card.run("-c", f"catalog add {ROOT}/Tests/Samples/0.1.0/Echo; provision {ECHO_BUNDLE} --name Old")
    card.run("gp", "install", BADGE_CAP)
    script = f"delete Old\ngp delete {BADGE_CAP} --cascade\nprovision {ECHO_BUNDLE} --name New\n"
    batch.write(table(1), script + 'expect card == "none"\n')
    batch.run(reader="virtual:used", code=1)
    batch.script.write_text(script)
    batch.run(reader="virtual:used")
    assert card.names() == ["New"]


def test_a_deletion_whose_target_was_never_there_keeps_failing(batch: Batch) -> None:
    replace(batch.seshell, reader="virtual:used").run("-c", ISSUE)
    batch.write(table(1), "delete Ofice\n" + SCRIPT)
    for _ in range(2):
        assert "Ofice" in batch.run(reader="virtual:used", code=1)["error"]["message"]
    assert badges(batch.seshell, "used") == ["Test Holder"]


def test_a_dry_run_rehearses_a_job_that_starts_by_deleting(batch: Batch) -> None:
    batch.write(table(2), "delete Badge\ngp delete F00102030405\n" + SCRIPT)
    done = batch.seshell.run(*batch.command("--dry-run", "--reuse-cards"))
    assert "2 were rehearsed" in done.stdout and "`delete Badge` had nothing to delete" in done.stderr
    batch.run("--dry-run", code=1)

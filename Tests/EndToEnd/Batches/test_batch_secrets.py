"""What a batch masks and what it must not, what reaches its hooks, and what its consent covers."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pexpect
import pytest
from batches import SCRIPT, Batch, table
from harness import ISSUE, PROGRAM, ROOT, Seshell
from terminals import shell

ECHO = ROOT / "Tests/Applets/Echo/Echo.cap"
# All of these pass the Luhn check.
ICCID, IMEI, VISA = "8944500102198304826", "490154203237518", "4111111111111111"


def test_numbers_that_are_no_payment_cards_reach_the_report_and_the_hook(batch: Batch) -> None:
    rows = f"holder,number,iccid,imei\nA,100000000008,{ICCID},{IMEI}\nB,{VISA},{ICCID},{IMEI}\n"
    batch.write(rows, SCRIPT + "export badge=${number} sim=${iccid} phone=${imei}\n")
    done = batch.seshell.run(
        *batch.command("--on-success", 'echo "=$SESHELL_EXPORT_BADGE $SESHELL_EXPORT_SIM"')
    )
    assert f"=100000000008 {ICCID}\n" in done.stderr and "masked" not in done.stderr
    assert [
        [row[name] for name in ("badge", "number", "iccid", "sim", "phone")] for row in batch.report()
    ] == [[number, "****", ICCID, ICCID, IMEI] for number in ("100000000008", VISA)]


def test_a_masked_export_is_announced_and_a_column_can_be_declared_plain(batch: Batch) -> None:
    script = "export id=${serial} userPIN=1234 keyVersion=01\n"
    batch.write(f"serial\n{VISA}\n", script)
    for more in (["--dry-run"], []):
        errors = batch.seshell.run(*batch.command(*more)).stderr
        assert "The export id is masked" in errors and "The export userPIN is masked" in errors
    row = batch.report()[0]
    assert (row["id"], row["userPIN"], row["keyVersion"]) == ("************1111", "****", "01")

    batch.script.write_text("column serial --plain\n" + script)
    report = batch.folder / "plain.json"
    batch.run("--name", "plain", "--report", str(report))
    assert json.loads(report.read_text())["rows"][0]["exports"]["id"] == VISA


def test_a_pan_is_masked_however_it_is_grouped_and_whoever_issued_it(batch: Batch) -> None:
    cells = ["4111.1111.1111.1111", "4111  1111  1111  1111", "4111\u00a01111\u00a01111\u00a01111"]
    script = "print ${pan}\nexport fuel_pan=7071000000001111 pan_hash=AB7071000000001111\n"
    batch.write("\n".join(["pan", *cells, ""]), script)
    batch.run()
    report = batch.report()
    assert ["".join(filter(str.isdigit, row["pan"])) for row in report] == ["1111"] * 3
    assert (report[0]["fuel_pan"], report[0]["pan_hash"]) == ("************1111", "AB7071000000001111")


def test_a_batch_resumes_although_other_things_are_masked_than_when_it_began(batch: Batch) -> None:
    batch.write(f"serial\n{VISA}\n7\n", "let code = 1\nprint ${serial}\n")
    batch.run("--limit", "1")
    # As the cell was masked under an older rule, and is plain under today's.
    batch.script.write_text("column serial --plain\n" + batch.script.read_text())
    with closing(sqlite3.connect(batch.seshell.home / "ledger.db")) as ledger, ledger:
        lines = [{"text": line} for line in batch.script.read_text().splitlines()]
        ledger.execute("UPDATE seshell_batches SET script = ?", [json.dumps(lines)])
    copy = batch.folder / "copy.csv"
    copy.write_text(batch.rows.read_text())
    resumed = batch.seshell.json("batch", str(batch.script), str(copy), "--reader", "hopper:tray")[0]
    assert (resumed["batch"], resumed["issuedNow"]) == ("staff", 1)
    batch.rows.write_text("serial\n4000000000061111\n7\n")
    assert "row 1 was issued with" in batch.run(code=2)["error"]["details"][0]


@pytest.mark.parametrize(
    ("url", "passed"),
    [
        ("postgresql://me:hunter2@127.0.0.1:1/cards", "postgresql://me@127.0.0.1:1/cards"),
        ("postgres://me:hun@ter?2@127.0.0.1/cards", "postgres://me@127.0.0.1/cards"),
        (
            "postgresql://127.0.0.1:1/cards?password=hun@ter2&user=me&sslpassword=hunter2",
            "postgresql://127.0.0.1:1/cards?user=me",
        ),
    ],
)
def test_hooks_inherit_no_secret(batch: Batch, url: str, passed: str) -> None:
    batch.write(table(1), "info\n")
    secrets = ["PGPASSWORD", "SESHELL_TOKEN_PIN", "SESHELL_BACKUP_PASSPHRASE", "SESHELL_IMPORT_PASSWORD"]
    environment = batch.seshell.environment | dict.fromkeys(secrets, "hunter2") | {"SESHELL_LEDGER": url}
    command = batch.command("--ledger", str(batch.folder / "own.db"), "--on-success", "env")
    shown = pexpect.spawn(PROGRAM, command, env=environment, encoding="utf-8").read()
    assert f"SESHELL_LEDGER={passed}\r\n" in shown and "SESHELL_ROW=1" in shown
    assert "hun" not in shown and "horse" not in shown


def test_the_history_and_the_batch_agree_on_secret_names(batch: Batch) -> None:
    names = ["cvv", "userPIN", "pwd", "admin_pin", "newPINBlock"]
    names += ["pinold", "keymac", "pass_new", "public_wifi_password"]
    batch.write(
        ",".join(names) + "\n" + ",".join(["9731"] * len(names)) + "\n",
        f"info; let all = {' + '.join(names)}\n",
    )
    batch.run()
    assert [batch.report()[0][name] for name in names] == ["****"] * len(names)
    with shell(batch.seshell) as terminal:
        for name in names:
            terminal.type(f"let {name} = 9731")
        for line in [
            "export pwd=9731",
            "export admin-pin=9731",
            "column pin --default 9731",
            "let panel = 1",
        ]:
            terminal.type(line)
    assert (batch.seshell.home / "history").read_text().splitlines() == ["let panel = 1"]


def answer(seshell: Seshell, batch: Batch, reader: str, reply: str) -> tuple[str, str]:
    """Runs the batch at a terminal, and gives its question and what followed the reply."""
    command = [word for word in batch.command(reader=reader) if word != "--yes"]
    child = pexpect.spawn(PROGRAM, command, env=seshell.environment, encoding="utf-8", timeout=60)
    child.expect_exact("[y/N] ")
    question = str(child.before)
    child.sendline(reply)
    return question, child.read()


def test_the_question_names_all_that_the_answer_covers(batch: Batch) -> None:
    card = replace(batch.seshell, reader="virtual:used")
    card.run("-c", f"key generate site --type scp; gp install {ECHO}; {ISSUE}")
    script = (
        f"gp install {ECHO} --replace\nexchange-keys --credential Office\nwired Office --authorize; end\n"
    )
    batch.write(table(1), script + "gp put-keys site\n")
    question, rest = answer(card, batch, "virtual:used", "n")
    for command in ("`gp install --replace`", "`exchange-keys`", "`wired --authorize`", "`gp put-keys`"):
        assert command in question
    assert "Declined" in rest
    assert "PASS" in answer(card, batch, "virtual:used", "y")[1]


def test_the_answer_covers_nothing_else(batch: Batch) -> None:
    batch.seshell.run("-c", f"key generate site --type scp; catalog add {ROOT}/Tests/Samples/0.1.0/Echo")
    batch.write(table(1), f"gp put-keys site\ncatalog add {ROOT}/Tests/Samples/0.1.0/Echo\n")
    assert "Consent is needed to replace the bundle" in answer(batch.seshell, batch, "virtual:new", "y")[1]

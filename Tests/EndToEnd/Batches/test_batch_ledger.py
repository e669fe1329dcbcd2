"""Exactly once: resuming, undoing, releasing and revoking, on both kinds of ledger."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import postgres
from batches import SCRIPT, Batch, badges, cards, holders, named, table
from harness import ISSUE, Seshell

# It fails after everything has been written, and only the card can tell.
FAILING = SCRIPT + 'wired Badge; apdu 80CA010100; expect text(data) != "Wrong" else "Misprint"\n'


def test_resuming_takes_new_rows_and_refuses_changes_to_issued_ones(any_batch: Batch) -> None:
    batch = any_batch
    batch.write(table(3))
    assert batch.run("--limit", "2")["issued"] == 2

    batch.rows.write_text(table(3).replace("Holder 1", "Holder One").replace("000002", "000009"))
    error = batch.run(code=2)["error"]
    assert error["code"] == "batchChanged"
    assert [line.split(": ", 1)[1] for line in error["details"]] == [
        'line 2, column holder: row 1 was issued with "Holder 1", and now has "Holder One".',
        "line 3, column number: row 2 was issued with another value.",
    ]
    batch.rows.write_text(table(1))
    assert "row 2 is on card" in batch.run(code=2)["error"]["details"][0]
    batch.write(table(3), SCRIPT.replace("always", "per-tap"))
    assert [line[:17] for line in batch.run(code=2)["error"]["details"]] == [
        "script, line 4: -",
        "script, line 4: +",
    ]

    batch.write(table(4).replace("Holder 3", "Holder 33"), SCRIPT.replace("\n", "\r\n"))
    result = batch.run()
    assert (result["issued"], result["issuedNow"], result["pending"]) == (4, 2, 0)
    assert holders(batch.seshell) == named(1, 2, 33, 4)

    # Saved under another name, they are still the same rows.
    copy = batch.rows.rename(batch.folder / "staff (1).csv")
    again = batch.seshell.json("batch", str(batch.script), str(copy), "--reader", "hopper:tray", *batch.place)
    assert (again[0]["batch"], again[0]["issuedNow"]) == ("staff", 0)
    assert len(cards(batch.seshell)) == 4


def test_a_failed_row_is_undone_and_redone_on_its_own_card_only(any_batch: Batch) -> None:
    batch = any_batch
    batch.write(table(3).replace("Holder 2", "Wrong"), FAILING)
    assert "Misprint" in batch.run(code=1)["error"]["message"]
    unfinished = batch.ask("status")["batches"][0]["unfinished"]
    assert [(each["row"], each["result"], each["reader"]) for each in unfinished] == [
        (2, "failed", "virtual:tray-00002")
    ]

    batch.rows.write_text(table(3))
    batch.run(reader="virtual:other", code=1)
    assert badges(batch.seshell, "other") == []
    assert batch.run()["issuedNow"] == 1
    assert badges(batch.seshell, "tray-00002") == ["Holder 2"]
    assert holders(batch.seshell) == named(1, 2, 3)
    assert replace(batch.seshell, reader="virtual:tray-00002").names() == ["Badge"]


def test_releasing_and_reissuing_revoke_the_old_card(any_batch: Batch, tmp_path: Path) -> None:
    batch, seshell = any_batch, any_batch.seshell
    batch.write(table(2).replace("Holder 2", "Wrong"), FAILING)
    batch.run(code=1)
    door = Seshell(tmp_path / "door", reader=None)
    door.run(
        "key", "import", "issuer-ca", "--type", "cert", stdin=seshell.run("key", "export", "issuer-ca").stdout
    )
    (door.home / "virtual").symlink_to(seshell.home / "virtual")

    def opens(home: Seshell, number: int) -> bool:
        with home.start("--reader", f"virtual:tray-0000{number}", "tap") as tap:
            output, errors = tap.communicate()
        assert ("Door opened" in output) != ("revoked" in errors), errors
        return tap.returncode == 0

    assert opens(seshell, 1) and opens(seshell, 2)
    assert "batch reissue 1" in batch.ask("release", "1", code=1)["error"]["message"]
    assert "batch release 2" in batch.ask("reissue", "2", code=1)["error"]["message"]
    assert seshell.error("batch", "release", "2", *batch.place, code=1)["code"] == "accessDenied"
    batch.ask("release", "2")
    batch.ask("reissue", "1")
    assert not opens(seshell, 1) and not opens(seshell, 2)
    assert opens(door, 1)
    door.run("batch", "sync", "--ledger", batch.ledger or str(seshell.home / "ledger.db"))
    assert not opens(door, 1)

    batch.rows.write_text(table(2).replace("Holder 1", "Holder 11"))
    assert "was revoked" in batch.run(reader="virtual:tray-00001", code=1)["error"]["message"]
    assert batch.run()["issuedNow"] == 2
    assert [badges(seshell, f"tray-0000{n}") for n in (3, 4)] == [["Holder 11"], ["Holder 2"]]
    assert opens(door, 3)
    assert [(row["row"], row["result"], row["reader"][-1]) for row in batch.report()] == [
        ("1", "revoked", "1"),
        ("1", "issued", "3"),
        ("2", "revoked", "2"),
        ("2", "issued", "4"),
    ]
    whois = batch.ask("whois", "--reader", "virtual:tray-00004")
    assert (whois["row"], whois["result"], whois["entries"][0]["values"]["holder"]) == (
        2,
        "issued",
        "Holder 2",
    )
    assert batch.ask("whois", "--reader", "virtual:blank", code=1)["ok"] is False


def test_the_ledger_and_reports_hold_no_secret_and_no_formula(
    any_batch: Batch, database_server: postgres.Server
) -> None:
    batch = any_batch
    script = SCRIPT + (
        "raw; apdu 80100000 --data ${utf8(code)} --expect any; end\n"
        "column code --secret\nlet unused = pin + account\n"
        'export note="${pin}/${code}/${account}" badge=${number}\nprint "PIN ${pin}"\n'
        'wired Badge; apdu 80CA010100; expect text(data) != "Wrong" else "${pin} ${code} ${account}"\n'
    )
    rest = "73914,open-sesame,4111 1111 1111 1111"
    holder = "=1+1;@A1 '); DROP TABLE seshell_cards; --"
    batch.write(f'holder,number,PIN,code,account\n"{holder}",0042,{rest}\nWrong,0043,{rest}\n', script)
    done = batch.seshell.run(*batch.command("--trace", "--report", str(batch.folder / "report.json")), code=1)

    first = json.loads((batch.folder / "report.json").read_text())["rows"][0]
    assert first["values"] == {
        "holder": holder,
        "number": "****",
        "pin": "****",
        "code": "****",
        "account": "**** **** **** 1111",
    }
    assert (first["exports"]["note"], first["exports"]["badge"]) == ("****/****/**** **** **** 1111", "0042")
    assert (len(first["exports"]["publicKey"]), len(first["exports"]["checkValue"])) == (130, 6)
    assert batch.report()[0]["holder"] == "'=1+1;'@A1 '); DROP TABLE seshell_cards; '--"

    if batch.ledger:
        stored = database_server.sql(batch.ledger, "TABLE seshell_cards")
    else:
        stored = "".join(path.read_text("latin-1") for path in batch.seshell.home.glob("ledger.db*"))
    assert "DROP TABLE" in stored
    everything = stored + done.stdout + done.stderr + str(batch.report())
    assert not [
        secret
        for secret in ('"73914', " 73914", "open-sesame", "6F70656E2D", "4111 1111")
        if secret in everything
    ]


def test_a_newer_ledger_is_refused(any_batch: Batch, database_server: postgres.Server) -> None:
    batch = any_batch
    batch.write(table(1), "info\n")
    batch.run()
    if batch.ledger:
        database_server.sql(batch.ledger, "UPDATE seshell_ledger_format SET version = 99")
    else:
        with closing(sqlite3.connect(batch.seshell.home / "ledger.db")) as file:
            file.execute("PRAGMA user_version = 99")
    assert "version 99" in batch.run(code=2)["error"]["message"]


def test_a_server_that_cannot_be_reached_is_named_without_the_password(batch: Batch) -> None:
    batch.write(table(1), "info\n")
    for url in (
        "postgresql://issuer:hunter2@127.0.0.1:1/cards",
        "postgresql://issuer:hunter2%zz@127.0.0.1:1/x",
    ):
        done = batch.seshell.run(*batch.command("--ledger", url), code=2)
        assert "postgresql://127.0.0.1:1/" in done.stderr
        assert "hunter2" not in done.stderr
    assert cards(batch.seshell) == {}


def test_another_key_set_is_refused_before_any_card(batch: Batch, tmp_path: Path) -> None:
    batch.ledger = str(tmp_path / "shared.db")
    batch.write(table(2), "gp put-keys site\n")
    second = replace(batch, seshell=Seshell(tmp_path / "second"))
    for station in (batch, second):
        station.seshell.run("key", "generate", "site", "--type", "scp", "--diversify", "kdf3")
    batch.run("--limit", "1")
    assert "another site" in second.run(code=4)["error"]["message"]
    assert cards(second.seshell) == {}


def test_rows_and_cards_of_another_batch_are_refused(batch: Batch) -> None:
    batch.write(table(2))
    batch.run()
    more = batch.folder / "more.csv"
    more.write_text("holder,number\nNew,7\nHolder 1,000001\n")
    command = ["batch", str(batch.script), str(more), "--reader", "virtual:tray-00002"]
    assert "line 3: this is row 1 of staff" in batch.seshell.error(*command, code=2)["details"][0]
    more.write_text("holder,number\nHolder 1,7\n")
    assert "--reuse-cards" in batch.seshell.error(*command, code=1)["message"]
    assert holders(batch.seshell) == named(1, 2)


def test_an_unfinished_row_stays_in_its_place_and_its_undo_spares_others(batch: Batch) -> None:
    batch.write(table(1).replace("Holder 1", "Wrong"), FAILING)
    batch.run(code=1)
    batch.rows.write_text("holder,number\nNew,7\nWrong,000001\n")
    assert "line 3: this was row 1" in batch.run(code=2)["error"]["details"][0]

    replace(batch.seshell, reader="virtual:tray-00001").run("-c", ISSUE)
    batch.rows.write_text(table(1))
    batch.run()
    assert sorted(badges(batch.seshell, "tray-00001")) == ["Holder 1", "Test Holder"]


def test_a_credential_that_was_there_before_is_revoked_too(batch: Batch) -> None:
    batch.seshell.run("-c", ISSUE)
    batch.write(table(1), "personalize --credential Office holder=${holder} number=1 activation=always\n")
    batch.run(reader="virtual")
    batch.seshell.run("tap")
    batch.ask("reissue", "1")
    assert "revoked" in batch.seshell.error("tap", code=1)["message"]


def test_only_a_batch_makes_a_ledger(any_batch: Batch) -> None:
    for command in ("status", "sync"):
        assert "There is no ledger" in any_batch.ask(command, code=2)["error"]["message"]

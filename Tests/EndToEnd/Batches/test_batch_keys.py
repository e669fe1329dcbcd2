"""A ledger's cards get the same keys, and a batch's the same bundle, unless a change is meant."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

from batches import SCRIPT, Batch, cards, holders, named, table
from harness import ISSUE, ROOT, Seshell

PAYMENT = """provision d65b1ea3-fa6d-4166-adae-a20ff8aee2be --name Card; wired Card
personalize pan=${pan} expiry=12/49 name=A key-index=2
"""


def second_station(batch: Batch, name: str = "second") -> Batch:
    batch.ledger = batch.ledger or str(batch.folder / "shared.db")
    return replace(batch, seshell=Seshell(batch.folder / name))


def labels(seshell: Seshell) -> list[str]:
    return [key["label"] for key in seshell.json("key", "list")[0]["keys"]]


def test_a_station_without_the_issuer_keys_is_refused_until_it_has_them(any_batch: Batch) -> None:
    first, second = any_batch, second_station(any_batch)
    first.write(table(3))
    first.run("--limit", "1")
    for more in ([], ["--name", "another"]):
        message = second.run(*more, code=4)["error"]["message"]
        assert "issuer-ca, issuer-ecdh, which this keystore lacks" in message
    assert "issuer-ca" in second.run("--dry-run", code=4)["error"]["message"]
    assert cards(second.seshell) == {} and labels(second.seshell) == []
    assert [each["batch"] for each in first.ask("status")["batches"]] == ["staff"]

    backup = str(first.folder / "keys.backup")
    first.seshell.run("key", "backup", backup)
    second.seshell.run("key", "restore", backup)
    assert second.run()["issuedNow"] == 2


def test_other_keys_are_taken_when_meant_and_then_expected(any_batch: Batch) -> None:
    first, second = any_batch, second_station(any_batch)
    first.write(table(2))
    first.run("--limit", "1")
    second.seshell.run("-c", ISSUE)
    assert "another issuer-ca, issuer-ecdh" in second.run("--name", "b", code=4)["error"]["message"]
    done = second.seshell.run(*second.command("--name", "b", "--allow-other-keys", "--limit", "1"))
    assert "another issuer-ca" in done.stderr
    second.run("--name", "b")

    # The old batch is finished with its own keys, which a new one no longer takes.
    assert first.run()["issuedNow"] == 1
    assert first.run("--name", "c", code=4)["error"]["code"] == "wrongKey"
    second.run("--name", "c", "--limit", "1")


def test_a_key_whose_label_is_computed_is_compared_before_its_use(batch: Batch) -> None:
    second = second_station(batch)
    batch.write("pan\n4111111111111111\n", PAYMENT)
    batch.run()
    second.seshell.home.mkdir()
    shutil.copy(batch.seshell.home / "keystore.db", second.seshell.home)
    second.seshell.run("key", "delete", "issuer-ac-2", "--yes")
    batch.rows.write_text("pan\n5555555555554444\n4242424242424242\n")
    done = second.seshell.run(*second.command("--name", "more"), code=1)
    assert "issuer-ac-2, which this keystore lacks" in done.stderr
    assert (done.stderr.count("FAIL"), done.stderr.count("PASS")) == (1, 0)
    assert "issuer-ac-2" not in labels(second.seshell)


def test_a_key_set_is_compared_with_its_diversification(batch: Batch) -> None:
    second = second_station(batch)
    batch.write("holder,set\nA,site\nB,site\n", "gp put-keys ${set}\n")
    for station, method in ((batch, "kdf3"), (second, "emv")):
        options = ["--type", "scp", "--diversify", method]
        station.seshell.run("key", "import", "site", *options, stdin="00112233445566778899AABBCCDDEEFF\n")
    batch.run("--limit", "1")
    assert "another site" in second.run("--name", "b", code=1)["error"]["message"]
    # The last release compares this text as a whole, and would take anything more in it for another key.
    with closing(sqlite3.connect(str(batch.ledger))) as ledger:
        stored = ledger.execute("SELECT check_values FROM seshell_keys WHERE label = 'site'").fetchall()
    assert {len(bytes.fromhex(text)) for (text,) in stored} == {18}


def test_keys_that_the_last_release_noted_are_compared(batch: Batch) -> None:
    second = second_station(batch)
    batch.write(table(2))
    batch.run("--limit", "1")
    with closing(sqlite3.connect(str(batch.ledger))) as ledger, ledger:
        ledger.execute("DELETE FROM seshell_keys WHERE batch = '' OR label LIKE 'bundle:%'")
    assert "issuer-ca" in second.run("--name", "b", code=4)["error"]["message"]
    assert batch.run()["issuedNow"] == 1


def test_a_bundle_that_changed_between_resumes_is_refused(any_batch: Batch) -> None:
    batch = any_batch
    bundle = shutil.copytree(ROOT / "Applets/Badge", batch.seshell.home / "catalog/Badge")
    batch.write(table(3), SCRIPT)
    batch.run("--limit", "1")
    script = bundle / "personalize.sesh"
    text = script.read_text()
    script.write_text(text, newline="\r\n")
    batch.run("--limit", "1")

    script.write_text(text.replace("utf8(holder)", 'utf8(holder + "0")'))
    for more in ([], ["--dry-run"]):
        error = batch.run(*more, code=2)["error"]
        assert error["code"] == "batchChanged" and "--allow-other-bundle" in error["message"]
        assert [line.split(" is ")[0] for line in error["details"]] == ["bundle Badge: personalize.sesh"]
    batch.run("--allow-other-bundle")
    batch.run()
    assert holders(batch.seshell) == named(1, 2, 30)

"""`backup` and `restore` of a whole home."""

import hashlib
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import samples
from batches import Batch, badges
from harness import ISSUE, OPENED, ROOT, Seshell

HEADER = b"seshell home backup\n\x00\x01"


def packed(*parts: tuple[str, bytes]) -> bytes:
    """A backup, made from docs/formats.md alone."""
    body = digest = b""
    for name, contents in parts:
        part = len(name).to_bytes(2, "big") + name.encode() + len(contents).to_bytes(4, "big") + contents
        body += part
        digest = hashlib.sha256(digest + part).digest()
    return HEADER + body + b"\0\0" + digest


def staff(count: int) -> str:
    return "holder,number\n" + "".join(f"Holder {number},{number}\n" for number in range(1, count + 1))


def issued(seshell: Seshell) -> int:
    count: int = seshell.json("batch", "status")[0]["batches"][0]["issued"]
    return count


def await_cards(seshell: Seshell, count: int) -> None:
    deadline = time.monotonic() + 60
    while len(list(seshell.home.glob("virtual/*.card"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_restored_home_does_all_that_the_first_did(seshell: Seshell, tmp_path: Path) -> None:
    bundle = tmp_path / "Echo"
    seshell.run("bundle", "new", str(ROOT / "Tests/Applets/Echo/Echo.cap"), "--out", str(bundle))
    job = f"key generate site --type scp; {ISSUE}; gp put-keys site; virtual snapshot ready"
    seshell.run("--yes", "-c", f"{job}; catalog add {bundle}")
    (seshell.home / "passphrase").write_text("not seshell's")
    backup = tmp_path / "home.backup"
    result = replace(seshell, passphrase=None).json("backup", str(backup))[0]
    assert result["leftOut"] == ["passphrase"]
    assert b"not seshell's" not in backup.read_bytes()
    assert backup.stat().st_mode & 0o777 == 0o600
    restored = replace(seshell, home=tmp_path / "elsewhere/home")
    assert restored.json("restore", str(backup))[0]["files"] == result["files"]
    look = "key list; list; catalog; virtual list; log"
    assert restored.json("-c", look) == seshell.json("-c", look)
    assert OPENED in restored.run("--yes", "-c", "emulate Office; tap").stdout
    assert {path.stat().st_mode & 0o077 for path in restored.home.rglob("*")} == {0}


def test_the_last_releases_home_is_copied_without_being_upgraded(tmp_path: Path) -> None:
    old = samples.unpack("0.1.0", tmp_path)
    before = (old.home / "registry.db").read_bytes()
    old.run("backup", "old.backup")
    assert (old.home / "registry.db").read_bytes() == before
    restored = replace(old, home=tmp_path / "new")
    restored.run("restore", "old.backup")
    assert restored.json("list") == old.json("list")


def test_a_killed_batch_is_in_the_backup_though_not_in_the_ledgers_file(batch: Batch, tmp_path: Path) -> None:
    batch.write(staff(60))
    with batch.seshell.start(*batch.command()) as line:
        await_cards(batch.seshell, 4)
        line.kill()
    plain_copy = shutil.copy(batch.seshell.home / "ledger.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(plain_copy)) as copy:
        assert copy.execute("SELECT count(*) FROM sqlite_schema").fetchone() == (0,)
    batch.seshell.run("backup", str(tmp_path / "home.backup"))
    restored = replace(batch.seshell, home=tmp_path / "new")
    restored.run("restore", str(tmp_path / "home.backup"))
    assert issued(restored) == issued(batch.seshell) >= 3


def test_a_backup_during_a_batch_has_the_card_of_every_issued_row(batch: Batch, tmp_path: Path) -> None:
    batch.write(staff(400))
    with batch.seshell.start(*batch.command()) as line:
        await_cards(batch.seshell, 4)
        batch.seshell.run("backup", str(tmp_path / "home.backup"))
        assert line.poll() is None, "the backup has stopped the line"
        line.terminate()
        _, display = line.communicate()
    assert "FAIL" not in display
    restored = replace(batch, seshell=replace(batch.seshell, home=tmp_path / "new"))
    restored.seshell.run("restore", str(tmp_path / "home.backup"))
    rows = [row for row in restored.report() if row["result"] == "issued"]
    assert len(rows) >= 3
    for row in rows:
        assert badges(restored.seshell, row["reader"].removeprefix("virtual:")) == [row["holder"]]


def test_files_of_any_size_come_back(seshell: Seshell, tmp_path: Path) -> None:
    sizes = {"empty": 0, "one-part": 1 << 20, "more": (2 << 20) + 5}
    (seshell.home / "catalog/x").mkdir(parents=True)
    for name, size in sizes.items():
        (seshell.home / "catalog/x" / name).write_bytes(hashlib.shake_128(name.encode()).digest(size))
    seshell.run("backup", str(tmp_path / "home.backup"))
    replace(seshell, home=tmp_path / "new").run("restore", str(tmp_path / "home.backup"))
    for name in sizes:
        assert (tmp_path / "new/catalog/x" / name).read_bytes() == (
            seshell.home / "catalog/x" / name
        ).read_bytes()


GOOD = packed(("catalog/a/one", b"first "), ("catalog/a/one", b"second"), ("history", b"list\n"))
BAD = {
    "is not a backup of a home": b"seshell key backup\n\x00\x01",
    "format version 2": GOOD.replace(HEADER, HEADER[:-1] + b"\x02"),
    "hash does not match": GOOD.replace(b"second", b"secant"),
    "cut short": GOOD[:-1],
    "goes on after its end": GOOD + b"\0",
    "part is longer than": HEADER + b"\x00\x07history\xff\xff\xff\xff",
    "has a file twice": packed(("history", b""), ("catalog/a", b""), ("history", b"")),
}


def test_the_format_is_the_manuals(seshell: Seshell, tmp_path: Path) -> None:
    (tmp_path / "made").write_bytes(GOOD)
    assert seshell.json("restore", str(tmp_path / "made"))[0]["files"] == 2
    assert (seshell.home / "catalog/a/one").read_text() == "first second"


@pytest.mark.parametrize("cause", BAD)
def test_a_damaged_backup_is_refused_with_nothing_changed(
    cause: str, seshell: Seshell, tmp_path: Path
) -> None:
    (tmp_path / "bad").write_bytes(BAD[cause])
    assert cause in seshell.error("restore", str(tmp_path / "bad"), code=2)["message"]
    assert not seshell.home.exists()


@pytest.mark.parametrize(
    "name", ["../outside.db", "catalog/../../outside.db", "/outside.db", "notes", "virtual//a"]
)
def test_a_backup_cannot_write_outside_the_home(name: str, seshell: Seshell, tmp_path: Path) -> None:
    (tmp_path / "bad").write_bytes(packed((name, b"x")))
    assert (
        "names a file that no home has" in seshell.error("restore", str(tmp_path / "bad"), code=2)["message"]
    )
    assert [path.name for path in tmp_path.rglob("*")] == ["bad"]


def test_nothing_is_replaced_unasked(seshell: Seshell, tmp_path: Path) -> None:
    backup = str(tmp_path / "home.backup")
    assert "nothing to back up" in seshell.error("backup", backup, code=2)["message"]
    seshell.run("-c", f"key generate first --type aes; backup {backup}; key generate second --type aes")
    assert "--yes" in seshell.error("backup", backup, code=1)["message"]
    assert "holds keystore.db already" in seshell.error("--yes", "restore", backup, code=1)["message"]
    assert (
        "something else"
        in seshell.error("--yes", "backup", str(seshell.home / "keystore.db"), code=2)["message"]
    )
    assert len(seshell.json("key", "list")[0]["keys"]) == 2


@pytest.mark.parametrize("damage", ["emptied", "overwritten"])
def test_a_damaged_store_does_not_replace_a_good_backup(
    damage: str, seshell: Seshell, tmp_path: Path
) -> None:
    backup = tmp_path / "home.backup"
    seshell.run("--yes", "-c", f"{ISSUE}; backup {backup}")
    good = backup.read_bytes()
    registry = seshell.home / "registry.db"
    whole = registry.read_bytes()
    registry.write_bytes(b"" if damage == "emptied" else whole[:4096] + b"\xff" * (len(whole) - 4096))
    assert "registry.db is damaged" in seshell.error("--yes", "backup", str(backup), code=2)["message"]
    assert backup.read_bytes() == good
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "home.backup"]

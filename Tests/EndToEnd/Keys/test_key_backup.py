"""Backups, and changing the passphrase."""

import hashlib
import struct
import time
from dataclasses import replace
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from harness import ISSUE, OPENED, PASSPHRASE, Seshell
from keytools import aes_check_value, converse, listed, setting

KEY = bytes(range(0x30, 0x40))
USE = ("-c", 'print ${kcv(key("k"))}')


def store_key(seshell: Seshell) -> None:
    seshell.run("key", "import", "k", "--type", "aes", stdin=KEY.hex())


def test_a_backup_reaches_the_cards_after_the_keystore_is_lost(seshell: Seshell, tmp_path: Path) -> None:
    backup = tmp_path / "keys.backup"
    seshell.run("--yes", "-c", f"key generate site --type scp --diversify kdf3; gp put-keys site; {ISSUE}")
    before = listed(seshell)
    seshell.run("key", "backup", str(backup))
    assert backup.stat().st_mode & 0o777 == 0o600
    (seshell.home / "keystore.db").unlink()
    seshell.run("list", code=4)
    assert seshell.json("key", "restore", str(backup))[0]["added"] == sorted(before)
    assert listed(seshell) == before
    assert OPENED in seshell.run("--yes", "-c", "list; emulate Office; tap").stdout


def test_the_documented_layout_opens_a_backup(seshell: Seshell, tmp_path: Path) -> None:
    store_key(seshell)
    setting(seshell, SESHELL_BACKUP_PASSPHRASE="safe").run("key", "backup", str(tmp_path / "b"))
    contents = (tmp_path / "b").read_bytes()
    magic, version, n, r, p, salt, nonce = struct.unpack(">19sHIII16s12s", contents[:61])
    assert (magic, version) == (b"seshell key backup\n", 1)
    key = hashlib.scrypt(b"safe", salt=salt, n=n, r=r, p=p, maxmem=1 << 27, dklen=32)
    body = AESGCM(key).decrypt(nonce, contents[61:], contents[:49])
    assert body.startswith(b"\0\0\0\x01k\0\0\0\x03aes")
    assert body.endswith(b"\0\0\0\x10" + KEY)


def test_a_conflict_keeps_both_keys(seshell: Seshell, tmp_path: Path) -> None:
    backup, other = str(tmp_path / "b"), Seshell(tmp_path / "other", passphrase="another")
    store_key(seshell)
    seshell.run("key", "backup", backup)
    own = other.json("key", "generate", "k", "--type", "aes")[0]["kcv"]
    assert "SESHELL_BACKUP_PASSPHRASE" in other.error("key", "restore", backup, code=4)["message"]
    for _ in range(2):
        restored = setting(other, SESHELL_BACKUP_PASSPHRASE=PASSPHRASE).json("key", "restore", backup)[0]
        assert restored["conflicts"] == [{"label": "k", "storedAs": "k.restored"}]
    assert {label: key["kcv"] for label, key in listed(other).items()} == {
        "k": own,
        "k.restored": aes_check_value(KEY),
    }


def test_a_backup_replaces_only_a_backup_and_only_with_consent(seshell: Seshell, tmp_path: Path) -> None:
    backup = tmp_path / "b"
    seshell.run("key", "backup", str(backup), code=4)
    store_key(seshell)
    seshell.run("key", "backup", str(seshell.home / "keystore.db"), "--yes", code=2)
    seshell.run("key", "backup", str(tmp_path / "missing/b"), code=2)
    seshell.run("key", "backup", str(backup))
    first = backup.read_bytes()
    seshell.run("key", "backup", str(backup), code=1)
    assert backup.read_bytes() == first
    seshell.run("key", "backup", str(backup), "--yes")
    assert backup.read_bytes() != first
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "home"]


def test_the_passphrase_changes_unattended_and_at_a_terminal(seshell: Seshell, tmp_path: Path) -> None:
    store_key(seshell)
    (tmp_path / "new").write_text("\n")
    change = ("key", "passphrase", "--new-passphrase-file", str(tmp_path / "new"))
    assert "not empty" in seshell.error(*change, code=4)["message"]
    (tmp_path / "new").write_text("second\n")
    replace(seshell, passphrase="wrong").run(*change, code=4)
    seshell.run(*change)
    seshell.run(*USE, code=4)

    asked = replace(seshell, passphrase=None)
    answers = [("Keystore passphrase: ", "second"), ("New keystore passphrase: ", "third")]
    converse(asked, "key passphrase", *answers, ("again: ", "thrid"), code=4)
    assert "third" not in converse(asked, "key passphrase", *answers, ("again: ", "third"))
    assert aes_check_value(KEY) in replace(seshell, passphrase="third").run(*USE).stdout


def test_a_kill_in_the_middle_of_the_change_leaves_one_passphrase_for_every_key(seshell: Seshell) -> None:
    store_key(seshell)
    seshell.run("-c", "; ".join(f"key generate g{number} --type aes" for number in range(20)))
    journal = seshell.home / "keystore.db-journal"
    with setting(seshell, SESHELL_NEW_PASSPHRASE="new").start("key", "passphrase") as process:
        while process.poll() is None and not journal.exists():
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -9
    current = seshell if journal.exists() else replace(seshell, passphrase="new")
    assert len(current.json("key", "backup", str(seshell.home / "b"))[0]["keys"]) == 21

"""The keystore from the command line, checked against OpenSSL's tool and Python's cryptography."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from harness import BADGE, ISSUE, PASSPHRASE, ROOT, Seshell

KEY = "0F1E2D3C4B5A69788796A5B4C3D2E1F0"


def openssl(*arguments: str | Path) -> str:
    return subprocess.run(["openssl", *arguments], check=True, capture_output=True, text=True).stdout


def test_a_key_shows_only_as_its_check_value(seshell: Seshell, tmp_path: Path) -> None:
    expected = Cipher(algorithms.AES(bytes.fromhex(KEY)), modes.ECB()).encryptor().update(b"\x01" * 16)[:3]
    seshell.run("key", "import", "k", "--type", "aes", "--kcv", "000000", stdin=KEY, code=4)
    seshell.run("key", "import", "k", "--type", "aes", "--kcv", expected.hex(), stdin=KEY)
    locked = replace(seshell, passphrase=None)
    assert locked.json("key", "list")[0]["keys"][0]["kcv"] == expected.hex().upper()
    keystore = seshell.home / "keystore.db"
    assert keystore.stat().st_mode & 0o777 == 0o600
    assert bytes.fromhex(KEY) not in keystore.read_bytes()
    (tmp_path / "passphrase").write_text(PASSPHRASE + "\r\n")
    locked.run("-c", 'print ${kcv(key("k"))}', code=4)
    locked.run("--passphrase-file", str(tmp_path / "passphrase"), "-c", 'print ${kcv(key("k"))}')


@pytest.mark.parametrize(
    "arguments",
    [
        ["key", "import", "k", "--type", "aes", KEY],
        ["key", "import", KEY, "--type", "aes"],
        ["key", "import", "k", "--type", "aes", "--file", KEY],
        ["key", "import", "k", "--type", "aes", f"--key={KEY}"],
        ["--keys", KEY, "list"],
        [KEY],
    ],
)
def test_a_key_in_the_wrong_place_is_not_echoed(seshell: Seshell, arguments: list[str]) -> None:
    assert KEY[:12] not in seshell.run(*arguments, code=2).stderr


@pytest.mark.parametrize("scp", ["02", "03"])
def test_new_card_keys_are_remembered_masked_and_protected(seshell: Seshell, scp: str) -> None:
    seshell.run("virtual", "create", "default", "--scp", scp)
    seshell.run("key", "import", "test", "--type", "scp", "--file", str(ROOT / "Keys/gp-test.key"))
    seshell.run("key", "import", "site", "--type", "scp", "--diversify", "emv", stdin=KEY)
    trace = seshell.run("--keys", "test", "--yes", "--trace", "-c", "gp put-keys site; list").stderr
    assert "> 84D80081 [masked]" in trace
    assert "test key" not in seshell.run("-c", f"provision {BADGE}; raw; secure open").stderr

    refused = seshell.run("--keys", "test", "--trace", "list", code=4).stderr
    assert "> 8050" in refused
    assert "> 8482" not in refused
    card = seshell.json("info")[0]["card"]
    assert card in seshell.error("key", "delete", "site", "--yes", code=1)["message"]
    seshell.run("key", "delete", "site", "--irreversible", card)


@pytest.mark.parametrize("kind", ["ec", "rsa"])
def test_an_outside_ca_signs_badges(seshell: Seshell, tmp_path: Path, kind: str) -> None:
    key, authority = tmp_path / "ca.key", tmp_path / "ca.pem"
    algorithm = ["ec", "-pkeyopt", "ec_paramgen_curve:P-384"] if kind == "ec" else ["rsa:2048"]
    openssl(
        "req",
        "-x509",
        "-newkey",
        *algorithm,
        "-nodes",
        "-subj",
        "/CN=Site",
        "-keyout",
        key,
        "-out",
        authority,
    )
    seshell.run("key", "import", "issuer-ca", "--type", kind, "--file", str(key))
    seshell.run("key", "import", "issuer-ca", "--type", "cert", "--file", str(authority))
    seshell.run("--yes", "-c", f"{ISSUE}; emulate Office; tap")
    assert seshell.run("key", "export", "issuer-ca").stdout == authority.read_text()


def test_openssl_accepts_the_certificate_on_the_card(seshell: Seshell, tmp_path: Path) -> None:
    identifier = seshell.json("-c", ISSUE)[0]["identifier"]
    chunks = seshell.json("-c", "wired Office; 00B0000000; 00B000E000")[1:]
    der = bytes.fromhex("".join(chunk["data"] for chunk in chunks))
    assert x509.load_der_x509_certificate(der).subject.rfc4514_string() == f"CN={identifier}"
    (tmp_path / "card.der").write_bytes(der)
    (tmp_path / "ca.pem").write_text(seshell.run("key", "export", "issuer-ca").stdout)
    assert "OK" in openssl("verify", "-x509_strict", "-CAfile", tmp_path / "ca.pem", tmp_path / "card.der")


def test_a_damaged_keystore_is_named_and_left_alone(seshell: Seshell) -> None:
    seshell.run("key", "generate", "k", "--type", "aes")
    keystore = seshell.home / "keystore.db"
    damaged = keystore.read_bytes()[:5000]
    keystore.write_bytes(damaged)
    assert "backup" in seshell.error("key", "generate", "other", "--type", "aes", code=2)["message"]
    assert keystore.read_bytes() == damaged


def test_a_backup_with_other_keys_is_never_replaced(seshell: Seshell, tmp_path: Path) -> None:
    backup, other = tmp_path / "backup", replace(seshell, home=tmp_path / "other")
    seshell.run(
        "--yes",
        "-c",
        f"key generate a --type aes; key backup {backup}; key generate b --type aes; key backup {backup}",
    )
    before = backup.read_bytes()
    other.run("key", "generate", "a", "--type", "aes")
    assert "not here: a, b" in other.error("--yes", "key", "backup", str(backup), code=2)["message"]
    assert backup.read_bytes() == before


def test_damage_is_named_and_can_be_mended(seshell: Seshell) -> None:
    def damage(sql: str) -> None:
        with closing(sqlite3.connect(seshell.home / "keystore.db")) as file, file:
            file.execute(sql)

    seshell.run("-c", "key generate a --type aes; key generate b --type aes")
    damage("UPDATE keys SET kind = 'aez' WHERE label = 'b'")
    assert "`key delete b`" in seshell.error("key", "list", code=2)["message"]
    assert len(seshell.json("--yes", "-c", "key delete b; key list")[1]["keys"]) == 1
    damage("DELETE FROM lock")
    assert "lost its lock" in seshell.error("key", "generate", "c", "--type", "aes", code=2)["message"]


@pytest.mark.parametrize(("role", "code"), [(0, 0), (2, 4)])
def test_a_check_value_belongs_to_the_key_before_it(seshell: Seshell, role: int, code: int) -> None:
    lines = [f"DEK {bytes(range(0x40, 0x50)).hex()}", f"MAC {KEY}", f"ENC {KEY}"]
    lines[role] += " KCV 504A77"
    seshell.run("key", "import", "k", "--type", "scp", stdin="\n".join(lines), code=code)


def test_keys_that_no_card_takes_are_refused(seshell: Seshell) -> None:
    for kind, pem in [
        ("ec", openssl("ecparam", "-name", "secp256k1", "-genkey")),
        ("rsa", openssl("genrsa", "512")),
    ]:
        assert "P-256" in seshell.error("key", "import", "k", "--type", kind, stdin=pem, code=2)["message"]


def test_another_issuers_certificate_is_replaced_only_with_consent(seshell: Seshell) -> None:
    seshell.run(
        "-c", "key generate host --type ec; key certify host --ca outside; key certify host --ca outside"
    )
    assert seshell.error("key", "certify", "host", code=1)["code"] == "accessDenied"


def test_openssls_own_spellings_are_read(seshell: Seshell) -> None:
    pem = openssl("ecparam", "-name", "prime256v1", "-param_enc", "explicit", "-genkey", "-noout")
    seshell.run("key", "import", "k", "--type", "ec", stdin=pem)
    text = seshell.run("key", "request", "k", "--subject", r"CN=M\C3\BCller").stdout
    request = x509.load_pem_x509_csr(text.encode())
    assert request.subject.rfc4514_string() == "CN=Müller"
    assert bytes.fromhex("06082A8648CE3D030107") in request.tbs_certrequest_bytes


def test_a_choice_is_taken_in_any_case(seshell: Seshell) -> None:
    generated = seshell.json("key", "generate", "site", "--type", "SCP", "--diversify", "KDF3")[0]
    assert generated["type"] == "scp"
    assert "kdf3" in seshell.run("key", "list").stdout

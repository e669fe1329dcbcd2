"""Keys in a SoftHSM2 token, with OpenSC's pkcs11-tool as the second opinion."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pexpect
import pytest
from cryptography import x509
from harness import ISSUE, OPENED, PROGRAM, Seshell
from keytools import converse, listed, openssl, setting
from tokens import MODULE, PIN, Token, new_token

KEY = bytes(range(0x50, 0x60))


@pytest.fixture
def token(seshell: Seshell, tmp_path: Path) -> Token:
    return new_token(seshell, tmp_path)


@pytest.mark.parametrize(("scp", "method"), [("02", "emv"), ("02", "visa2"), ("03", "kdf3"), ("03", "emv")])
def test_a_master_set_in_the_token_manages_a_card(token: Token, scp: str, method: str) -> None:
    seshell = token.seshell
    seshell.run("virtual", "create", "default", "--scp", scp)
    seshell.run("key", "generate", "site", "--type", "scp", "--diversify", method, "--token", "Site")
    seshell.run("--yes", "gp", "put-keys", "site")
    assert "test key" not in seshell.run("list").stderr
    assert "SESHELL_TOKEN_PIN" in token.without("SESHELL_TOKEN_PIN").error("list", code=4)["message"]


def test_the_token_and_openssl_derive_the_same_card_keys(token: Token) -> None:
    seshell = token.seshell
    (token.folder / "key").write_bytes(KEY)
    token.tool(
        "--write-object key --type secrkey --key-type AES:16 --label master --usage-sign --usage-decrypt"
    )
    master = ("--type", "scp", "--diversify", "kdf3")
    value = seshell.json("key", "import", "soft", *master, stdin=KEY.hex())[0]["kcv"]
    attach = ("key", "attach", "hard", "--token", "Site", "--object", "master")
    seshell.run(*attach, *master, "--kcv", "000000", code=4)
    assert "3DES" in seshell.error(*attach, "--type", "scp", "--diversify", "emv", code=2)["message"]
    seshell.run(*attach, *master, "--kcv", value)
    seshell.run("--yes", "gp", "put-keys", "hard")
    seshell.run("--keys", "soft", "list")


@pytest.mark.parametrize("kind", ["aes", "des"])
def test_a_symmetric_key_works_in_scripts_and_cannot_be_wrapped(token: Token, kind: str) -> None:
    seshell, block = token.seshell, "0x" + "00" * (16 if kind == "aes" else 8)
    seshell.run("-c", f"key generate k --type {kind} --token Site; key generate other --type {kind}")
    data = "0x" + KEY.hex() * 2
    seshell.run("-c", f'let k = key("k"); expect decrypt(k, encrypt(k, {data}, {block}), {block}) == {data}')
    seshell.run(
        "-c", f'expect len(cmac(key("k"), 0x01)) == len({block}); let w = wrap(key("k"), key("other"))'
    )
    refused = seshell.json("-c", 'let w = wrap(key("other"), key("k"))', code=1)[-1]
    assert "never leaves" in refused["error"]["message"]


@pytest.mark.parametrize("authority", ["ec", "ec --bits 521", "rsa --bits 2048"])
def test_the_badge_job_runs_on_issuer_keys_in_the_token(token: Token, authority: str) -> None:
    seshell, folder = token.seshell, token.folder
    seshell.run("-c", f"key generate issuer-ca --token Site --type {authority}")
    seshell.run("-c", "key generate issuer-ecdh --token Site --type ec")
    assert OPENED in seshell.run("--yes", "-c", f"{ISSUE}; emulate Office; tap").stdout
    assert {label: key["token"]["name"] for label, key in listed(seshell).items()} == {
        "issuer-ca": "Site",
        "issuer-ecdh": "Site",
    }
    seshell.run(
        "-c", f"key export issuer-ca --out {folder}/ca.pem; key certify issuer-ecdh --out {folder}/k.pem"
    )
    assert "OK" in openssl("verify -x509_strict -check_ss_sig -CAfile ca.pem k.pem", folder)
    assert x509.load_pem_x509_csr(
        seshell.run("key", "request", "issuer-ca").stdout.encode()
    ).is_signature_valid


def test_another_tool_cannot_get_the_keys_out(token: Token) -> None:
    kinds = ["aes", "des", "ec", "rsa --bits 2048", "scp --diversify emv"]
    token.seshell.run(
        "-c", "; ".join(f"key generate {kind[:3]} --token Site --type {kind}" for kind in kinds)
    )
    listing = token.tool("--list-objects --type secrkey") + token.tool("--list-objects --type privkey")
    access = [line.split(":")[1].strip() for line in listing.splitlines() if "Access:" in line]
    assert access == ["sensitive, always sensitive, never extractable, local"] * 7
    for label in ("aes", "scp-enc"):
        assert "SENSITIVE" in token.tool(f"--read-object --type secrkey --label {label}", succeeds=False)


@pytest.mark.parametrize(("kind", "shape"), [("ec", "EC:secp384r1"), ("rsa", "rsa:2048")])
def test_a_key_that_another_tool_made_is_attached_and_pinned(token: Token, kind: str, shape: str) -> None:
    seshell, make = token.seshell, f"--keypairgen --key-type {shape} --label root --id 01"
    token.tool(make)
    attach = ("key", "attach", "ca", "--token", "Site", "--object", "root", "--type")
    assert "Correct --type" in seshell.error(*attach, "rsa" if kind == "ec" else "ec", code=2)["message"]
    seshell.run(*attach, kind)
    assert x509.load_pem_x509_csr(seshell.run("key", "request", "ca").stdout.encode()).is_signature_valid
    for part in ("privkey", "pubkey"):
        token.tool(f"--delete-object --type {part} --id 01")
    assert "no private key" in seshell.error("key", "request", "ca", code=4)["message"]
    token.tool(make)
    assert "another key" in seshell.error("key", "request", "ca", code=4)["message"]


def test_the_pin_comes_from_a_file_or_a_hidden_prompt(token: Token) -> None:
    token.seshell.run("key", "generate", "k", "--type", "aes", "--token", "Site")
    use, bare = 'print ${kcv(key("k"))}', token.without("SESHELL_TOKEN_PIN")
    value = listed(bare)["k"]["kcv"]
    (token.folder / "pin").write_text(PIN + "\n")
    assert value in setting(bare, SESHELL_TOKEN_PIN_FILE=str(token.folder / "pin")).run("-c", use).stdout
    shown = converse(bare, f"{use}; {use}", ("PIN of the token Site: ", PIN))
    assert shown.count(value) == 2
    assert PIN not in shown
    refused = setting(bare, SESHELL_TOKEN_PIN="bad-pin").run("-c", use, code=4).stderr
    assert "PIN is not" in refused
    assert "bad-pin" not in refused


def test_mistakes_leave_nothing_in_the_token(token: Token) -> None:
    seshell, generate = token.seshell, ("key", "generate", "k", "--type")
    seshell.run("key", "generate", "taken", "--type", "aes", "--token", "Site", "--object", "k-dek")
    before = token.tool("--list-objects")
    for arguments, code, cause in [
        (["aes", "--token", "Elsewhere"], 4, "only Site"),
        (["aes", "--token", "Site", "--module", str(token.folder / "missing.so")], 2, "Cannot load"),
        (["aes", "--token", "Site", "--module", "libm.so.6"], 2, "not a PKCS#11 module"),
        (["scp", "--token", "Site"], 2, "--diversify"),
        (["scp", "--token", "Site", "--diversify", "emv", "--bits", "256"], 2, "16 bytes"),
        (["scp", "--token", "Site", "--diversify", "emv"], 2, "already has an object named k-dek"),
    ]:
        assert cause in seshell.error(*generate, *arguments, code=code)["message"]
    replace(seshell, passphrase="wrong").run(*generate, "aes", "--token", "Site", code=4)
    assert token.tool("--list-objects") == before


def test_a_reference_survives_a_backup_and_a_moved_module_but_not_an_edit(token: Token) -> None:
    seshell, link = token.seshell, token.folder / "module.so"
    link.symlink_to(MODULE)
    made = seshell.json("key", "generate", "k", "--type", "aes", "--token", "Site", "--module", str(link))[0]
    seshell.run("-c", f"key backup {token.folder}/b; key delete k --yes; key restore {token.folder}/b")
    link.unlink()
    use = ("-c", 'print ${kcv(key("k"))}')
    assert made["kcv"] in seshell.run(*use).stdout
    with closing(sqlite3.connect(seshell.home / "keystore.db")) as database, database:
        database.execute("UPDATE keys SET token = replace(token, 'module.so', 'other.so')")
    assert "changed or damaged" in seshell.run(*use, code=2).stderr


def test_a_refused_pin_is_not_sent_again(token: Token) -> None:
    log, spy = token.folder / "calls", next(Path("/usr/lib").glob("*/pkcs11-spy.so"))
    watched = setting(token.seshell, PKCS11SPY=MODULE, PKCS11SPY_OUTPUT=str(log))
    watched.run("key", "generate", "k", "--type", "aes", "--token", "Site", "--module", str(spy))
    log.unlink()
    watched.run("key", "list")
    assert not log.exists()
    environment = setting(watched, SESHELL_TOKEN_PIN="bad-pin").environment
    with closing(pexpect.spawn(PROGRAM, env=environment, encoding="utf-8", timeout=60)) as shell:
        for _ in range(3):
            shell.sendline('print ${kcv(key("k"))}')
            shell.expect_exact("PIN is not")
    assert log.read_text().count("C_Login") == 1

"""Tokens that lack CMAC, as a YubiHSM 2 does, and tokens that hang. awkward_token.c plays them."""

import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from batches import Batch, table
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.cmac import CMAC
from harness import ISSUE, OPENED, Seshell, ask
from keytools import aes_check_value, setting
from pcscd import wait_until
from tokens import MODULE, Token, new_token

# RFC 4493, section 4.
RFC_KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
RFC_MESSAGE = bytes.fromhex(
    "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"
    "30c81c46a35ce411e5fbc1191a0a52eff69f2445df4f9b17ad2b417be66c3710"
)
RFC_MACS = {
    0: "bb1d6929e95937287fa37d129b756746",
    16: "070a16b46b4d4144f79bdd9dd04a287c",
    40: "dfa66747de9ae63030ca32611497c827",
    64: "51f0bebf7e3b9d92fc49741779363cfe",
}
USE = 'print ${cmac(key("k"), 0x01)}'


@pytest.fixture(scope="session")
def awkward_module(tmp_path_factory: pytest.TempPathFactory) -> Path:
    module = tmp_path_factory.mktemp("module") / "awkward.so"
    source = Path(__file__).with_name("awkward_token.c")
    options = ["-shared", "-fPIC", "-Wall", "-Werror", f'-DSOFTHSM="{MODULE}"']
    subprocess.run(["gcc", *options, "-o", str(module), str(source), "-ldl"], check=True)
    return module


@pytest.fixture
def token(seshell: Seshell, tmp_path: Path, awkward_module: Path) -> Token:
    plain = new_token(seshell, tmp_path)
    variables = {"SESHELL_PKCS11_MODULE": str(awkward_module), "TOKEN_HANG_FILE": str(tmp_path / "hanging")}
    return replace(plain, seshell=setting(plain.seshell, **variables))


def write_aes_key(token: Token, name: str, key: bytes) -> None:
    (token.folder / "key").write_bytes(key)
    token.tool(f"--write-object key --type secrkey --key-type AES:{len(key)} --label {name} --usage-decrypt")


def openssl_cmac(key: bytes, message: bytes) -> str:
    mac = CMAC(algorithms.AES(key))
    mac.update(message)
    return mac.finalize().hex()


@pytest.mark.parametrize("bits", ["128", "256"])
def test_a_master_set_made_in_a_token_without_cmac_issues_a_badge(token: Token, bits: str) -> None:
    seshell = setting(token.seshell, TOKEN_LACKS="cmac")
    generate = f"key generate site --type scp --bits {bits} --diversify kdf3 --token Site"
    seshell.run("--yes", "-c", f"virtual create default --scp 03; {generate}; gp put-keys site")
    issued = seshell.run("--yes", "-c", f"{ISSUE}; emulate Office; tap")
    assert OPENED in issued.stdout and "test key" not in issued.stderr
    # The token's own CMAC derives the same card keys.
    assert token.seshell.names() == ["Office"]


def test_an_attached_master_without_cmac_gives_the_keys_that_openssl_does(token: Token) -> None:
    seshell = setting(token.seshell, TOKEN_LACKS="cmac")
    write_aes_key(token, "master", RFC_KEY)
    master = ("--type", "scp", "--diversify", "kdf3")
    seshell.run("key", "import", "soft", *master, stdin=RFC_KEY.hex())
    attach = ("key", "attach", "hard", "--token", "Site", "--object", "master", *master)
    seshell.run(*attach, "--kcv", aes_check_value(RFC_KEY))
    seshell.run("--yes", "gp", "put-keys", "hard")
    assert seshell.json("--keys", "soft", "list")[0]["credentials"] == []


def test_cmac_from_single_blocks_matches_rfc_4493(token: Token) -> None:
    seshell = setting(token.seshell, TOKEN_LACKS="cmac")
    write_aes_key(token, "k", RFC_KEY)
    # Payment HSMs print this as an AES key's check value.
    check_value = openssl_cmac(RFC_KEY, bytes(16))[:10]
    seshell.run("key", "attach", "k", "--type", "aes", "--token", "Site", "--kcv", check_value)
    script = "; ".join(f'print ${{cmac(key("k"), 0x{RFC_MESSAGE[:size].hex()})}}' for size in RFC_MACS)
    assert seshell.run("-c", script).stdout.lower().split() == list(RFC_MACS.values())


@pytest.mark.parametrize("size", [16, 24, 32])
def test_modes_from_single_blocks_match_openssl(token: Token, size: int) -> None:
    seshell = setting(token.seshell, TOKEN_LACKS="cmac,cbc")
    key, iv = bytes(range(size)), bytes(range(100, 116))
    write_aes_key(token, "k", key)
    encrypted = Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor().update(RFC_MESSAGE)
    expected = {
        f"encrypt(k, 0x{RFC_MESSAGE.hex()}, 0x{iv.hex()})": encrypted.hex(),
        f"decrypt(k, 0x{encrypted.hex()}, 0x{iv.hex()})": RFC_MESSAGE.hex(),
        f"cbc_mac(k, 0x{RFC_MESSAGE.hex()}, 0x{iv.hex()})": encrypted[-16:].hex(),
        "kcv(derive(k, 0x01))": aes_check_value(bytes.fromhex(openssl_cmac(key, b"\x01"))).lower(),
    }
    for length in range(50):
        expected[f"cmac(k, 0x{RFC_MESSAGE[:length].hex()})"] = openssl_cmac(key, RFC_MESSAGE[:length])
    lines = ["key attach k --type aes --token Site", 'let k = key("k")']
    lines += [f"print ${{{call}}}" for call in expected]
    printed = [result["text"].lower() for result in seshell.json("-c", "; ".join(lines))[2:]]
    assert printed == list(expected.values())


def test_triple_des_cmac_from_single_blocks_matches_the_tokens_own(token: Token) -> None:
    # The keys are random, and with several the subkeys' reduction is all but sure to be reached.
    labels = [f"k{number}" for number in range(6)]
    token.seshell.run("-c", "; ".join(f"key generate {label} --type des --token Site" for label in labels))
    calls = [f'cmac(key("{label}"), 0x{"5A" * length})' for label in labels for length in (0, 7, 8, 9, 16)]
    script = "; ".join(f"print ${{{call}}}" for call in calls)
    own = token.seshell.run("-c", script).stdout.split()
    assert len(set(own)) == len(calls)
    assert setting(token.seshell, TOKEN_LACKS="cmac").run("-c", script).stdout.split() == own


@pytest.mark.parametrize(
    "function", ["dlopen", "C_Initialize", "C_GetSlotList", "C_Login", "C_EncryptInit", "C_SignInit"]
)
def test_a_hanging_module_ends_on_the_timeout_and_on_a_signal(token: Token, function: str) -> None:
    token.seshell.run("key", "generate", "k", "--type", "aes", "--token", "Site")
    seshell, hanging = setting(token.seshell, TOKEN_HANGS_IN=function), token.folder / "hanging"
    error = seshell.error("--timeout", "1", "-c", USE, code=4)
    assert error["code"] == "tokenUnavailable" and "--timeout" in error["message"]
    for number in (signal.SIGINT, signal.SIGTERM):
        hanging.unlink()
        with seshell.start("-c", USE) as process:
            try:
                wait_until(hanging.exists)
                process.send_signal(number)
                assert "the wait was cancelled" in process.communicate(timeout=20)[1]
                assert process.returncode == 1
            finally:
                process.kill()


def test_a_module_is_refused_while_it_hangs_and_used_once_it_is_back(token: Token) -> None:
    seshell = setting(token.seshell, TOKEN_HANGS_IN="C_GenerateKey")
    with seshell.start("--json", "--timeout", "2") as shell:
        try:
            assert "`key attach`" in ask(shell, "key generate k --type aes --token Site")["error"]["message"]
            attach = "key attach k --type aes --token Site"
            assert "has not answered an earlier call" in ask(shell, attach)["error"]["message"]
            (token.folder / "hanging").unlink()
            wait_until(lambda: bool(ask(shell, attach)["ok"]))
            assert len(ask(shell, USE)["text"]) == 32
        finally:
            shell.kill()


@pytest.fixture
def hanging_batch(token: Token) -> Batch:
    """A batch whose token hangs when it is to certify the first card."""
    token.seshell.run("key", "generate", "issuer-ca", "--type", "ec", "--token", "Site")
    batch = Batch(setting(token.seshell, TOKEN_HANGS_IN="C_SignInit"), token.folder)
    batch.write(table(3))
    return batch


def test_a_batch_stops_at_a_token_that_hangs(hanging_batch: Batch) -> None:
    result = hanging_batch.seshell.run(*hanging_batch.command("--timeout", "1"), code=1)
    assert "did not sign with issuer-ca in time" in result.stderr
    assert (result.stdout + result.stderr).count("FAIL row") == 1


def test_a_token_that_hangs_does_not_hold_off_the_end_of_a_batch(hanging_batch: Batch) -> None:
    with hanging_batch.seshell.start(*hanging_batch.command()) as process:
        try:
            wait_until((hanging_batch.folder / "hanging").exists)
            process.terminate()
            assert "the wait was cancelled" in "".join(process.communicate(timeout=30))
            assert process.returncode == 1
        finally:
            process.kill()

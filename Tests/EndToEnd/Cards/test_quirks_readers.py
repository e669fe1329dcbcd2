"""Readers, pcscd and tokens that behave as users have reported."""

import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pcscd
import pytest
from batches import Batch, table
from harness import BADGE, ISSUE, OPENED, PERSONALIZE, ROOT, Seshell
from keytools import setting
from misbehaving import Card, misbehaving_card, receive, send
from tokens import MODULE, Token, new_token

# T=0 first, and then T=1.
BOTH_PROTOCOLS = "3B80800101"


@contextmanager
def bare_card(atr: str, slot: int) -> Iterator[list[bytes]]:
    """A card that answers 9000 to everything. It gives the messages that it has had."""
    messages: list[bytes] = []

    def serve(link: socket.socket) -> None:
        with suppress(OSError):
            while True:
                messages.append(receive(link))
                if messages[-1] == b"\x04":
                    send(link, bytes.fromhex(atr))
                elif len(messages[-1]) > 1:
                    send(link, b"\x90\x00")

    with socket.create_connection(("127.0.0.1", pcscd.FIRST_PORT + slot)) as link:
        threading.Thread(target=serve, args=[link], daemon=True).start()
        yield messages
        link.shutdown(socket.SHUT_RDWR)


def test_a_mute_slot_is_left_out_of_the_choice(host: Seshell) -> None:
    host.run("readers")
    # pcscd cannot power up a card whose answer to reset is this long.
    with bare_card("3B" * 40, slot=1):
        pcscd.wait_until(lambda: host.json("readers")[0]["readers"][1]["mute"])
        assert "gives no answer" in host.run("readers").stdout
        assert "gives no answer" in host.error("info", code=3)["message"]
        with pcscd.card(host):
            assert host.json("info")[0]["reader"] == pcscd.READERS[0]


def test_the_protocol_is_changed_by_a_reset(host: Seshell) -> None:
    host.run("readers")
    with bare_card(BOTH_PROTOCOLS, slot=0):
        pcscd.wait_until(lambda: pcscd.holds_card(host))
        for protocol in ["T=1", "T=0", "T=1"]:
            assert host.json("--protocol", protocol, "info")[0]["protocol"] == protocol


def test_a_card_is_not_reset_for_a_protocol_that_it_lacks(host: Seshell) -> None:
    host.run("readers")
    with bare_card("3B00", slot=0) as messages:
        pcscd.wait_until(lambda: pcscd.holds_card(host))
        assert "does not offer" in host.error("--protocol", "T=1", "info", code=3)["message"]
        assert b"\x02" not in messages


def test_a_reader_that_takes_only_short_apdus(host: Seshell) -> None:
    def short_only(command: str, card: Card) -> str:
        if len(command) > 2 * 261:
            raise ConnectionError
        return "9000"

    long_command = "raw; apdu 80DA0000 --data " + "AA" * 300
    with misbehaving_card(host) as relay:
        relay.misbehave(short_only)
        host.run("-c", long_command + " --chain")
        message = host.error("-c", long_command, code=3)["message"]
        assert "extended APDU" in message
        assert "--chain" in message


def test_a_daemon_that_hangs_is_not_waited_for(host: Seshell) -> None:
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind("/run/silent.comm")
        silent.listen()
        deaf = setting(host, PCSCLITE_CSOCK_NAME="/run/silent.comm")
        for command in ["readers", "info"]:
            assert "does not answer" in deaf.error("--timeout", "0.2", command, code=3)["message"]
    Path("/run/silent.comm").unlink()


@pytest.fixture
def card_token(host: Seshell, tmp_path: Path) -> Token:
    """A token whose module connects to every reader when it looks for slots, as OpenSC does."""
    module = tmp_path / "card_token.so"
    source = Path(__file__).with_name("card_token.c")
    options = ["-shared", "-fPIC", "-Wall", "-Werror", "-I/usr/include/PCSC", f'-DSOFTHSM="{MODULE}"']
    subprocess.run(["gcc", *options, "-o", str(module), str(source), "-ldl", "-lpcsclite"], check=True)
    token = new_token(host, tmp_path)
    return replace(token, seshell=setting(token.seshell, SESHELL_PKCS11_MODULE=str(module)))


def test_a_token_that_uses_pcscd_is_opened_before_the_card_is_taken(card_token: Token) -> None:
    host = card_token.seshell
    host.run("key", "generate", "issuer-ca", "--type", "ec", "--token", "Site")
    host.run("key", "generate", "site", "--type", "scp", "--diversify", "kdf3", "--token", "Site")
    patient = ["--timeout", "10", "--yes", "-c"]
    with pcscd.card(host):
        host.run(*patient, f"provision {BADGE} --name Office")
        host.run(*patient, f"wired Office; {PERSONALIZE}")
        host.run(*patient, "gp put-keys site")
        for commands in [
            "list",
            "raw; secure open",
            "maintain rekey=yes --credential Office",
            "gp info --keys site",
        ]:
            host.run(*patient, commands)
        assert OPENED in host.run(*patient, "emulate Office; tap").stdout
        # It needs no key, and so no PIN.
        card_token.without("SESHELL_TOKEN_PIN").run(*patient, "wired Office; 80CA010100")


def test_such_a_token_serves_the_wallet_and_a_terminal(card_token: Token, tmp_path: Path) -> None:
    host = card_token.seshell
    host.run("key", "generate", "issuer-ac", "--type", "des", "--token", "Site")
    patient = ["--timeout", "10", "--yes"]
    request, root, answer = (tmp_path / name for name in ["request.json", "root.pem", "answer.json"])
    card = ROOT / "Examples/card.json"
    with pcscd.card(host):
        # Each is a process of its own, in which no earlier command has opened the token.
        for commands in [
            f"wallet challenge --out {request} --root {root}",
            f"issuer encrypt --request {request} --card {card} --root {root} --out {answer}",
            f"wallet add {answer} --name Travel",
        ]:
            host.run(*patient, "-c", commands)
        tap = "tap amount=1.00 currency=EUR"
        host.run(*patient, "emulate", "Travel", "--detach")
        assert "APPROVED" in host.run(*patient, "-c", tap).stdout
        host.run(*patient, "emulate", "Travel", "--detach")
        assert "APPROVED" in host.run(*patient, "--reader", "virtual:other", "-c", f"{tap} --field 0").stdout


def test_such_a_token_serves_a_batch(card_token: Token, tmp_path: Path) -> None:
    host = card_token.seshell
    host.run("key", "generate", "issuer-ca", "--type", "ec", "--token", "Site")
    batch = Batch(host, tmp_path)
    batch.write(table(1))
    with pcscd.card(host):
        assert batch.run("--timeout", "10", "--allow-test-key", reader="0")["issuedNow"] == 1


def test_a_token_that_is_opened_too_late_ends_on_the_timeout_or_a_signal(card_token: Token) -> None:
    host = card_token.seshell
    late = "raw; print held; key generate k --type aes --token Site"
    with pcscd.card(host):
        assert host.error("--timeout", "1", "-c", late, code=4)["code"] == "tokenUnavailable"
        with host.start("-c", late) as process:
            assert process.stdout and process.stdout.readline() == "held\n"
            process.send_signal(signal.SIGTERM)
            assert process.wait(20) == 1


def test_a_tokens_outage_is_no_failure_of_the_cards(seshell: Seshell, tmp_path: Path) -> None:
    host = new_token(seshell, tmp_path).seshell
    host.run("key", "generate", "site", "--type", "scp", "--diversify", "kdf3", "--token", "Site")
    host.run("--yes", "gp", "put-keys", "site")
    (tmp_path / "tokens").rename(tmp_path / "away")
    (tmp_path / "tokens").mkdir()
    for _ in range(4):
        message = host.error("list", code=4)["message"]
        assert "Connect the token" in message
        assert "failure" not in message
    (tmp_path / "tokens").rmdir()
    (tmp_path / "away").rename(tmp_path / "tokens")
    host.run("list")


def test_emulating_in_a_reader_says_what_will_work(host: Seshell) -> None:
    with pcscd.card(host):
        shown = host.run("--yes", "-c", f"{ISSUE}; emulate Office").stdout
    assert "Hold near" not in shown
    assert "lifting it disarms it" in shown
    assert "emulate --detach" in shown

"""The PC/SC transport, through a private pcscd with `virtual serve` as the card."""

import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pcscd
import pytest
from harness import BADGE, ISSUE, MAIN_JOB, OPENED, PROGRAM, ROOT, Seshell, ask
from smartcard import scard


def connect(share: int) -> tuple[int, int]:
    """Another program's context and handle on the first reader."""
    _, context = scard.SCardEstablishContext(scard.SCARD_SCOPE_USER)
    result, handle, _ = scard.SCardConnect(context, pcscd.READERS[0], share, scard.SCARD_PROTOCOL_ANY)
    assert result == scard.SCARD_S_SUCCESS
    return context, handle


@pytest.mark.parametrize(
    ("create", "serve", "protocol"),
    [
        ([], [], "T=1"),
        (["--scp", "02", "--protocol", "T=0", "--no-crs"], [], "T=0"),
        ([], ["--contactless"], "T=1"),
    ],
)
def test_the_main_job(host: Seshell, create: list[str], serve: list[str], protocol: str) -> None:
    host.run("virtual", "create", "default", *create)
    with pcscd.card(host, "virtual", "serve", *serve):
        link = ["--protocol", protocol]
        assert host.json(*link, "info")[0]["protocol"] == protocol
        result = host.run(*link, "--yes", "--trace", "run", MAIN_JOB)
        assert OPENED in result.stdout
        assert ("> 00C00000" in result.stderr) == (protocol == "T=0")


def test_the_card_is_the_same_in_process_and_in_a_reader(host: Seshell, seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    listed = seshell.json("list")
    with pcscd.card(host, slot=1) as server:
        assert host.json("list") == listed
        assert host.json("--reader", "00 01", "list") == host.json("--reader", "1", "list") == listed
        host.run("emulate", "Office", "--detach", "--yes")
        server.send_signal(signal.SIGINT)
        assert server.wait() == 0
    with pcscd.card(host, "virtual", "serve", "--contactless"):
        assert OPENED in host.run("--reader", "virtual:other", "tap", "--field", "00 00").stdout


def test_emulation_reaches_a_terminal_through_vpcd(host: Seshell, seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("-c", ISSUE)
    door = replace(host, home=tmp_path / "door")
    door.run(
        "key", "import", "issuer-ca", "--type", "cert", stdin=host.run("key", "export", "issuer-ca").stdout
    )
    with pcscd.card(seshell, "--yes", "emulate", "Office") as emulation:
        # The reader's reset is only the field going and coming, so the badge stays armed.
        door.run("reset")
        assert door.error("list", code=1)["code"] == "ineligible"
        assert OPENED in door.run("tap").stdout
        assert "not armed" in door.error("tap", code=1)["message"]
        emulation.send_signal(signal.SIGINT)
        assert emulation.wait() == 0


def test_no_daemon_and_no_reader(seshell: Seshell, tmp_path: Path) -> None:
    host = replace(seshell, reader=None)
    error = host.error("list", code=3)
    assert error["code"] == "serviceUnavailable"
    assert "start pcscd" in error["message"]
    with pcscd.daemon(tmp_path / "readers", drivers=0):
        assert host.error("list", code=3)["code"] == "noReader"
    assert "vpcd" in host.error("virtual", "serve", "--vpcd", pcscd.address(), code=3)["message"]


def test_no_card_and_several_cards(host: Seshell) -> None:
    assert host.error("list", code=3)["code"] == "noCard"
    assert host.error("--reader", "0", "list", code=3)["code"] == "noCard"
    assert pcscd.READERS[1] in host.error("--reader", "other", "list", code=3)["message"]
    assert host.json("virtual", "list")[0]["cards"] == []
    with pcscd.card(host), pcscd.card(host, "virtual", "serve", "second", slot=1):
        assert "--reader" in host.error("list", code=2)["message"]


def test_no_permission(host: Seshell) -> None:
    pcscd.SOCKET.chmod(0)
    unprivileged = ["unshare", "--map-user=1000", "--map-group=1000"]
    result = subprocess.run(
        [*unprivileged, PROGRAM, "--json", "list"], env=host.environment, capture_output=True
    )
    assert result.returncode == 3
    assert b"readerPermissionDenied" in result.stdout


def test_a_busy_card(host: Seshell) -> None:
    with pcscd.card(host):
        context, _ = connect(scard.SCARD_SHARE_EXCLUSIVE)
        assert host.error("list", code=3)["code"] == "resourceUnavailable"
        assert host.json("readers")[0]["readers"][0]["inUse"] is True
        scard.SCardReleaseContext(context)


def test_one_transaction_lasts_for_the_whole_secure_channel(host: Seshell) -> None:
    with pcscd.card(host), host.start("--json") as shell:
        assert ask(shell, "raw")["ok"] and ask(shell, "secure open")["ok"]
        assert host.error("--timeout", "0.5", "list", code=3)["code"] == "resourceUnavailable"
        assert ask(shell, "80F28002024F0000")["sw"] == "9000"
        assert ask(shell, "end")["ok"]
        assert host.names() == []


def test_a_reset_between_commands_does_no_harm(host: Seshell) -> None:
    with pcscd.card(host), host.start("--json") as shell:
        assert ask(shell, f"provision {BADGE}")["ok"]
        context, handle = connect(scard.SCARD_SHARE_SHARED)
        assert scard.SCardDisconnect(handle, scard.SCARD_RESET_CARD) == scard.SCARD_S_SUCCESS
        scard.SCardReleaseContext(context)
        assert len(ask(shell, "list")["credentials"]) == 1


def test_removal_ends_wired_mode_and_another_card_is_told_apart(host: Seshell) -> None:
    with host.start("--json", "--reader", "0") as shell:
        with pcscd.card(host):
            assert ask(shell, f"provision {BADGE} --name Office")["ok"] and ask(shell, "wired Office")["ok"]
        assert ask(shell, "80CA010100")["error"]["code"] == "acquiredResourceRelinquished"
        assert ask(shell, "status")["state"] == "management"
        assert ask(shell, "list")["error"]["code"] == "noCard"
        with pcscd.card(host, "virtual", "serve", "other"):
            assert ask(shell, "wired Office")["error"]["code"] == "credentialDoesNotExist"
        with pcscd.card(host):
            assert ask(shell, "wired Office")["ok"] and ask(shell, "end")["ok"]


def test_a_silent_card_times_out_with_an_unknown_outcome(host: Seshell) -> None:
    with pcscd.card(host) as server, host.start("--json", "--timeout", "1") as shell:
        assert ask(shell, "raw")["ok"]
        server.send_signal(signal.SIGSTOP)
        error = ask(shell, "80E2800001AA")["error"]
        assert (error["code"], error["outcome"]) == ("transportFailure", "unknown")
        shell.communicate(timeout=20)
        assert shell.returncode == 3


@pytest.mark.parametrize(("memory", "code", "verdict"), [("100000", 0, "PASSED"), ("2000", 1, "FAILED")])
def test_the_script_for_a_cards_owner(
    host: Seshell, tmp_path: Path, memory: str, code: int, verdict: str
) -> None:
    host.run("virtual", "create", "default", "--profile", "jcop4", "--memory", memory)
    with pcscd.card(host):
        environment = host.environment | {"SESHELL_PROGRAM": PROGRAM}
        assert (
            subprocess.run([ROOT / "Scripts/test-card", "0"], env=environment, cwd=tmp_path).returncode
            == code
        )
        assert host.names() == []
    assert verdict in (tmp_path / "seshell-card-report.txt").read_text()

"""The interactive shell, on a pseudo-terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pexpect
from harness import BADGE, ISSUE, OPENED, PASSPHRASE, PROGRAM, Seshell

KEY = "00112233445566778899AABBCCDDEEFF"
UP = "\x1b[A"


class Terminal:
    def __init__(self, child: Any) -> None:
        self.child = child

    def wait(self, text: str) -> str:
        """Returns what was shown before `text`."""
        self.child.expect_exact(text)
        return str(self.child.before)

    def type(self, line: str, then: str = "\nvirtual> ") -> str:
        self.child.sendline(line)
        return self.wait(then)


@contextmanager
def shell(seshell: Seshell) -> Iterator[Terminal]:
    """The shell at its first prompt. It must leave cleanly on Ctrl-D."""
    child = pexpect.spawn(
        PROGRAM, env=seshell.environment, encoding="utf-8", timeout=30, dimensions=(40, 200)
    )
    child.delaybeforesend = None
    try:
        terminal = Terminal(child)
        terminal.wait("virtual> ")
        yield terminal
        child.sendeof()
        child.expect(pexpect.EOF)
        assert child.wait() == 0
    finally:
        child.close(force=True)


def test_the_main_job_with_its_prompts(seshell: Seshell) -> None:
    wired, emulating = "\nwired Office> ", "\nemulating Office> "
    with shell(replace(seshell, passphrase=None)) as terminal:
        terminal.type(f"provision {BADGE} --name Office")
        assert "installed" in terminal.type("list")
        terminal.type("wired Office", wired)
        terminal.type("exchange-keys", "New keystore passphrase: ")
        assert PASSPHRASE not in terminal.type(PASSPHRASE, "again: ")
        assert PASSPHRASE not in terminal.type(PASSPHRASE, wired)
        terminal.type('personalize holder="Test Holder" number=1042', wired)
        assert b"Test Holder".hex().upper() in terminal.type("80CA010100", wired)
        terminal.type("emulate", "Keystore passphrase: ")
        assert "does not unlock" in terminal.type("wrong", wired)
        terminal.type("emulate", "Keystore passphrase: ")
        terminal.type(PASSPHRASE, emulating)
        assert OPENED in terminal.type("tap", emulating)
        terminal.type("end")
        terminal.type("delete Office", "[y/N] ")
        assert "Declined" in terminal.type("")
        terminal.type("delete Off", "delete Office and its keys from the card? [y/N] ")
        assert "Deleted Office" in terminal.type("y")


def test_with_no_reader_the_shell_says_that_it_uses_the_virtual_element(seshell: Seshell) -> None:
    with shell(replace(seshell, reader=None)) as terminal:
        assert "virtual element" in terminal.child.before


def test_failures_and_ctrl_c_leave_the_shell_usable(seshell: Seshell) -> None:
    with shell(replace(seshell, passphrase=None)) as terminal:
        assert "Unknown command" in terminal.type("lsit")
        terminal.child.send("provision half")
        terminal.wait("provision half")
        terminal.child.sendintr()
        terminal.wait("virtual> ")
        terminal.type("key generate k --type aes", "passphrase: ")
        terminal.child.sendintr()
        assert "Cancelled" in terminal.wait("virtual> ")
        terminal.type("raw", "\nraw> ")
        shown = terminal.type("80FF000000", "\nraw> ")
        assert "6D00 instruction not supported" in shown
        assert "error" not in shown
        terminal.type("if sw == 0x6D00 {", "... ")
        assert "\n42" in terminal.type("print ${40 + 2} }", "\nraw> ")
        assert "--authorize" in terminal.type("help wired", "\nraw> ")


def test_completion_of_commands_credentials_and_configurations(seshell: Seshell) -> None:
    with shell(seshell) as terminal:
        assert "Provisioned Front door" in terminal.type('prov\t\t--na\t"Front door"')
        terminal.type("wir\tFr\t", "\nwired Front door> ")
        terminal.type("end")
        assert "No keys" in terminal.type("ke\tl\t")


def test_history_lasts_and_holds_no_secret(seshell: Seshell) -> None:
    with shell(seshell) as terminal:
        terminal.type("key import k --type aes", "(hidden): ")
        assert KEY not in terminal.type(KEY)
        terminal.type("raw", "\nraw> ")
        for line in [KEY, f"let k = 0x{KEY}", "00 20 00 80 04 31323334", "apdu 00200080 --data 31323334"]:
            terminal.type(line, "\nraw> ")
        terminal.type("hunter", "\nraw> ")
        terminal.type("end")
        terminal.type("print remembered")
    history = seshell.home / "history"
    assert history.read_text().splitlines() == ["key import k --type aes", "raw", "end", "print remembered"]
    assert history.stat().st_mode & 0o777 == 0o600
    with shell(seshell) as terminal:
        assert "\nremembered" in terminal.type(UP)


def test_leaving_the_shell_ends_emulation(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    with shell(seshell) as terminal:
        terminal.type("emulate Office", "\nemulating Office> ")
    assert "No credential answers" in seshell.error("tap", code=1)["message"]

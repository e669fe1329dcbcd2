"""What the tests of the keystore share."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pexpect
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from harness import PROGRAM, Seshell


@dataclass
class WithVariables(Seshell):
    """The program with more environment variables."""

    variables: dict[str, str] = field(default_factory=dict)

    @property
    def environment(self) -> dict[str, str]:
        return super().environment | self.variables


def setting(seshell: Seshell, **variables: str) -> WithVariables:
    earlier = seshell.variables if isinstance(seshell, WithVariables) else {}
    return WithVariables(seshell.home, seshell.reader, seshell.passphrase, earlier | variables)


def openssl(command: str, folder: Path) -> str:
    """Runs OpenSSL's tool in a folder, so that file names need no quoting."""
    done = subprocess.run(["openssl", *command.split()], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def aes_check_value(key: bytes) -> str:
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(b"\x01" * 16)[:3].hex().upper()


def listed(seshell: Seshell) -> dict[str, Any]:
    return {key["label"]: key for key in seshell.json("key", "list")[0]["keys"]}


def converse(seshell: Seshell, command: str, *answers: tuple[str, str], code: int = 0) -> str:
    """Runs a command at a terminal, answers its prompts, and returns all that the terminal showed."""
    child = pexpect.spawn(PROGRAM, ["-c", command], env=seshell.environment, encoding="utf-8", timeout=60)
    shown: str = ""
    for prompt, answer in answers:
        child.expect_exact(prompt)
        shown += child.before + prompt
        child.sendline(answer)
    shown += child.read()
    child.close()
    assert child.exitstatus == code, shown
    return shown

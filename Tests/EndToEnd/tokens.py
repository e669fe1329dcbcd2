"""A new SoftHSM2 token, with OpenSC's pkcs11-tool to look into it."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Seshell
from keytools import WithVariables, setting

MODULE = "/usr/lib/softhsm/libsofthsm2.so"
PIN = "pin-4711"


@dataclass
class Token:
    seshell: WithVariables
    folder: Path

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        environment = self.seshell.environment
        return subprocess.run(arguments, env=environment, cwd=self.folder, capture_output=True, text=True)

    def tool(self, command: str, succeeds: bool = True) -> str:
        done = self.run(
            "pkcs11-tool", "--module", MODULE, "--token-label", "Site", "--pin", PIN, *command.split()
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout + done.stderr

    def without(self, variable: str) -> WithVariables:
        return replace(
            self.seshell, variables={k: v for k, v in self.seshell.variables.items() if k != variable}
        )


def new_token(seshell: Seshell, tmp_path: Path) -> Token:
    (tmp_path / "tokens").mkdir()
    configuration = tmp_path / "softhsm2.conf"
    configuration.write_text(f"directories.tokendir = {tmp_path}/tokens\nlog.level = ERROR\n")
    variables = {
        "SOFTHSM2_CONF": str(configuration),
        "SESHELL_PKCS11_MODULE": MODULE,
        "SESHELL_TOKEN_PIN": PIN,
    }
    token = Token(setting(seshell, **variables), tmp_path)
    token.run(
        "softhsm2-util", "--init-token", "--free", "--label", "Site", "--pin", PIN, "--so-pin", "officer"
    ).check_returncode()
    return token

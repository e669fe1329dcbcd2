"""The version, the doctor, the generated reference and the shells' completion."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pcscd
import pexpect
import pytest
from harness import ISSUE, PROGRAM, ROOT, Seshell


def test_the_version(seshell: Seshell) -> None:
    number = seshell.json("--version")[0]["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", number)
    assert seshell.run("--version").stdout == f"seshell {number}\n"


def test_the_reference_page_is_the_command_table(seshell: Seshell) -> None:
    written = seshell.run("help", "--format", "markdown").stdout
    assert (ROOT / "docs/commands.md").read_text() == written, "run `make docs`"


def statuses(seshell: Seshell) -> dict[str, str]:
    return {check["name"]: check["status"] for check in seshell.json("doctor")[0]["checks"]}


def test_the_doctor_needs_pcscd_only_for_readers(seshell: Seshell) -> None:
    assert statuses(seshell)["readers"] == "warning"
    error = replace(seshell, reader=None).error("doctor", code=3)
    assert (error["code"], len(error["details"])) == ("serviceUnavailable", 5)
    assert not seshell.home.exists()


def test_the_doctor_opens_the_keys_and_sees_the_card(host: Seshell, seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    with pcscd.card(host):
        assert set(statuses(host).values()) == {"ok"}
        assert f"{pcscd.READERS[0]} holds a card" in host.run("doctor").stdout
    assert replace(host, passphrase="wrong").error("doctor", code=4)["code"] == "wrongPassphrase"
    (host.home / "keystore.db").chmod(0o644)
    assert statuses(host)["keystore"] == "warning"
    (host.home / "registry.db").write_text("not a database, " * 99)
    assert "registry" in host.error("doctor", code=2)["message"]


SHELLS = {
    "bash": ("bash --norc --noprofile", f"source {ROOT}/Packaging/seshell.bash"),
    "zsh": ("zsh -f", f"fpath=({ROOT}/Packaging $fpath); autoload -U compinit; compinit -u -D"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_commands_options_values_and_paths(
    seshell: Seshell, shell: str, tmp_path: Path
) -> None:
    seshell.run("-c", ISSUE.replace("Office", '"Head Office"'))
    (tmp_path / "job.sesh").touch()
    command, setup = SHELLS[shell]
    environment = seshell.environment | {"TERM": "vt100", "HOME": str(tmp_path)}
    # The function shows what was completed, and passes only the completion's own call on.
    stand_in = f'seshell() {{ [[ $1 == complete ]] && {PROGRAM} "$@" || printf "<%s>" "$@"; }}'
    with pexpect.spawn(command, env=environment, cwd=tmp_path, encoding="utf-8", timeout=30) as terminal:
        terminal.sendline(f"{setup}; {stand_in}; seshell ready")
        terminal.expect_exact("<ready>")
        for typed, completed in [
            ("--rea\tvirtual:def\t gp put-ce\t", "<--reader><virtual:default><gp><put-certificates>"),
            ("wired He\t --auth\t", "<wired><Head Office><--authorize>"),
            ("personalize numb\t7", "<personalize><number=7>"),
            ("batch jo\t", "<batch><job.sesh>"),
            ("batch whoi\t", "<batch><whois>"),
        ]:
            terminal.sendline("seshell " + typed)
            terminal.expect_exact(completed)


def test_the_man_page_formats_without_warnings(seshell: Seshell) -> None:
    page = seshell.run("help", "--format", "man").stdout
    shown = subprocess.run(
        ["man", "--warnings", "--local-file", "-"], input=page, capture_output=True, text=True
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    assert 'personalize label="Two words"' in " ".join(shown.stdout.split())

"""Nothing is destroyed, and no try is spent, that the user could have been told of beforehand."""

import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from harness import BADGE, BADGE_CAP, ISSUE, OPENED, ROOT, Seshell

PACKAGE, MODULE = "F05345534801", "F0534553480100"
ECHO_CAP, CLIENT_CAP, LIBRARY_CAP = (
    str(ROOT / f"Tests/Applets/{name}/{name}.cap") for name in ["Echo", "Client", "Library"]
)
CRYPTO = "A0000000620201"


def importing(folder: Path, cap: str, old: str, new: str) -> str:
    """A copy of a CAP file with other bytes in its Import component."""
    changed = folder / "changed.cap"
    with zipfile.ZipFile(cap) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith("Import.cap"):
                assert bytes.fromhex(old) in content
                content = content.replace(bytes.fromhex(old), bytes.fromhex(new))
            target.writestr(name, content)
    return str(changed)


def log(seshell: Seshell) -> list[tuple[str, str]]:
    return [(entry["name"], entry["action"]) for entry in seshell.json("log")[0]["entries"]]


def test_a_missing_library_stops_a_replacement(seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("provision", BADGE, "--name", "Office")
    changed = importing(tmp_path, BADGE_CAP, CRYPTO, "F0000000620201")
    message = seshell.error("gp", "install", changed, "--replace", "--yes", code=1)["message"]
    assert "F0000000620201" in message
    assert seshell.names() == ["Office"]


def test_a_library_of_another_version_stops_it(seshell: Seshell, tmp_path: Path) -> None:
    library = seshell.json("gp", "install", LIBRARY_CAP)[0]["loadFile"]
    installed = seshell.json("gp", "install", CLIENT_CAP)[0]["applications"][0]
    major, minor = next(
        file["version"] for file in seshell.json("gp", "list")[0]["loadFiles"] if file["aid"] == library
    ).split(".")
    name = f"{int(major):02X}{len(library) // 2:02X}{library}"
    changed = importing(tmp_path, CLIENT_CAP, f"{int(minor):02X}{name}", f"7F{name}")
    assert "has version" in seshell.error("gp", "install", changed, "--replace", "--yes", code=1)["message"]
    assert installed in seshell.run("gp", "list").stdout
    assert "imports" not in seshell.run("gp", "install", CLIENT_CAP, "--replace", "--yes").stderr


@pytest.mark.parametrize("old", [f"gp install {BADGE_CAP}", f"provision {BADGE}"])
def test_a_new_import_is_named_before_consent(seshell: Seshell, tmp_path: Path, old: str) -> None:
    seshell.run("-c", old)
    changed = importing(tmp_path, BADGE_CAP, CRYPTO, "A0000000620202")
    warning, refusal = seshell.run("gp", "install", changed, "--replace", code=1).stderr.splitlines()[-2:]
    assert "javacardx.biometry" in warning
    assert "javacard.framework" not in warning
    assert "Consent is needed" in refusal
    assert "imports" not in seshell.run("gp", "install", BADGE_CAP, "--replace", "--yes").stderr


@pytest.mark.parametrize(
    ("obstacle", "options", "cause"),
    [
        (f"gp install {ECHO_CAP} --instance F000000001", ["--instance", "F000000001"], "has the AID"),
        ("gp create-domain F000000000D1 --privileges DAPVerification", ["--domain", "F000000000D1"], "DAP"),
        ("info", ["--params", "AA" * 120], "116 bytes"),
        ("info", ["--install-params", "EF00"], "C9"),
        ("info", ["--install-params", "C900EF05AA"], "not TLV"),
        ("info", ["--system-params", "AA"], "not TLV"),
        ("info", ["--load-params", "AA"], "not TLV"),
        ("info", ["--dap-signature", "AABB"], "does not verify"),
    ],
)
def test_other_certain_failures_stop_it(
    seshell: Seshell, obstacle: str, options: list[str], cause: str
) -> None:
    seshell.run("-c", f"provision {BADGE} --name Office; {obstacle}")
    assert (
        cause in seshell.error("gp", "install", BADGE_CAP, "--replace", "--yes", *options, code=1)["message"]
    )
    assert seshell.names() == ["Office"]


@pytest.mark.parametrize(
    "command", [f"gp install {BADGE_CAP} --replace", f"gp delete {PACKAGE} --cascade", "gp delete INSTANCE"]
)
def test_lost_credentials_are_in_the_log(seshell: Seshell, command: str) -> None:
    instance = seshell.json("-c", f"{ISSUE}; default Office")[0]["instances"][0]["instanceAID"]
    seshell.run("--yes", "-c", command.replace("INSTANCE", instance))
    assert log(seshell)[-1] == ("Office", "lost")
    seshell.run("provision", BADGE, "--name", "Office")
    assert [action for _, action in log(seshell)[-2:]] == ["lost", "provisioned"]


def station_without_card_keys(issuer: Seshell, folder: Path) -> Seshell:
    """A home with the issuer's keys and the card, whose own keys are replaced afterwards."""
    station = replace(issuer, home=folder / "station")
    station.home.mkdir()
    shutil.copy(issuer.home / "keystore.db", station.home)
    issuer.run("--yes", "-c", "key generate site --type scp; gp put-keys site")
    shutil.copytree(issuer.home / "virtual", station.home / "virtual")
    return station


def test_a_command_that_needs_no_keys_tries_none(seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("-c", f"provision {BADGE} --name First")
    identifier = seshell.json("-c", ISSUE)[0]["identifier"]
    station = station_without_card_keys(seshell, tmp_path)
    commands = (
        f"recover; eligible {identifier}; default {identifier}; wired {identifier}; end;"
        f"emulate {identifier}; tap"
    )
    done = station.run("--yes", "--trace", "-c", commands)
    assert OPENED in done.stdout
    assert "> 8050" not in done.stderr
    for _ in range(4):
        mistyped = station.run("--trace", "wired", "Offce", code=1).stderr
        assert "No credential named" in mistyped
        assert "> 8050" not in mistyped
    assert "failure 1 in a row" in station.error("list", code=4)["message"]


@pytest.mark.parametrize(
    "command",
    [
        "gp info",
        "gp store-data 4203123456 --format tlv",
        "raw; secure open",
        f"raw; select {MODULE}; secure open",
    ],
)
def test_keys_are_remembered_whatever_command_used_them(
    seshell: Seshell, tmp_path: Path, command: str
) -> None:
    seshell.run("--yes", "-c", f"key generate site --type scp; gp install {BADGE_CAP}; gp put-keys site")
    (seshell.home / "registry.db").unlink()
    seshell.run("--keys", "site", "-c", command)
    seshell.run("gp", "list")

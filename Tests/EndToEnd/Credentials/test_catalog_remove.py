"""Taking a bundle out of the catalog."""

from pathlib import Path

import pytest
from harness import ROOT, Seshell


def add(seshell: Seshell, folder: Path, prefix: str = "F053455301") -> str:
    cap = str(ROOT / "Tests/Applets/Echo/Echo.cap")
    seshell.run("bundle", "new", cap, "--out", str(folder), "--name", "Echo", "--prefix", prefix)
    configuration: str = seshell.json("catalog", "add", str(folder))[0]["configuration"]
    return configuration


def names(seshell: Seshell) -> list[str]:
    return [bundle["name"] for bundle in seshell.json("catalog")[0]["bundles"]]


@pytest.fixture
def echo(seshell: Seshell, tmp_path: Path) -> str:
    return add(seshell, tmp_path / "Echo")


def test_it_asks_first_and_its_credentials_can_still_be_deleted(seshell: Seshell, echo: str) -> None:
    seshell.run("provision", echo, "--name", "Old")
    assert "1 credential of this home" in seshell.error("catalog", "remove", "echo", code=1)["message"]
    assert "Echo" in names(seshell)
    assert seshell.json("--yes", "catalog", "remove", "echo")[0]["credentials"] == 1
    assert "Echo" not in names(seshell)
    assert list((seshell.home / "catalog").iterdir()) == []
    assert seshell.names() == ["Old"]
    seshell.run("--yes", "-c", "wired Old; end; delete Old")
    assert "F053455301" not in seshell.run("gp", "list").stdout


def test_a_name_that_two_bundles_have_needs_the_configuration(
    seshell: Seshell, echo: str, tmp_path: Path
) -> None:
    other = add(seshell, tmp_path / "Other", prefix="F053455302")
    message = seshell.error("--yes", "catalog", "remove", "Echo", code=2)["message"]
    assert echo in message and other in message
    seshell.run("--yes", "catalog", "remove", other)
    assert names(seshell).count("Echo") == 1


def test_a_broken_bundle_can_go(seshell: Seshell, echo: str) -> None:
    (seshell.home / "catalog" / echo / "bundle.json").write_text("{")
    assert "left out" in seshell.run("catalog").stderr
    seshell.run("--yes", "catalog", "remove", echo)
    assert seshell.run("catalog").stderr == ""


def test_the_programs_own_bundles_stay(seshell: Seshell) -> None:
    assert "comes with the program" in seshell.error("--yes", "catalog", "remove", "Badge", code=1)["message"]
    assert seshell.error("--yes", "catalog", "remove", "Badgr", code=2)["code"] == "invalidProductConfigID"
    seshell.run("--yes", "catalog", "add", str(ROOT / "Applets/Badge"))
    assert "takes its place" in seshell.run("--yes", "catalog", "remove", "Badge").stdout
    assert "Badge" in names(seshell)

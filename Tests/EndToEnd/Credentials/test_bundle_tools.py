"""`bundle new` and `bundle check`."""

import json
import re
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from harness import ROOT, Seshell


def cap(name: str) -> str:
    return str(ROOT / "Tests/Applets" / name / f"{name}.cap")


@pytest.fixture
def echo(seshell: Seshell, tmp_path: Path) -> Path:
    seshell.run("bundle", "new", cap("Echo"), "--out", str(tmp_path / "echo"))
    return tmp_path / "echo"


def results(seshell: Seshell, *arguments: str | Path) -> dict[str, str]:
    report = seshell.json("bundle", "check", *map(str, arguments))[0]
    return {step["name"]: step["result"] for step in report["steps"]}


def test_a_new_bundle_works_as_it_stands(seshell: Seshell, tmp_path: Path) -> None:
    folder = tmp_path / "new folder/Client"
    made = seshell.json("bundle", "new", cap("Client"), cap("Library"), "--out", str(folder))[0]
    manifest = json.loads((folder / "bundle.json").read_text())
    assert (
        uuid.UUID(made["configuration"]).version == 4 and manifest["configuration"] == made["configuration"]
    )
    assert [entry["file"] for entry in manifest["loadFiles"]] == ["Library.cap", "Client.cap"]
    steps = results(replace(seshell, reader=None, passphrase=None), folder)
    assert set(steps.values()) == {"passed"} and {"provision", "personalize", "tap", "delete"} <= set(steps)
    assert not seshell.home.exists()

    seshell.run("catalog", "add", str(folder))
    answers = seshell.json("-c", f"provision {made['configuration']} --name C; wired C; 80000000")
    assert answers[0]["instances"][0]["instanceAID"] == "F053455354050001" and answers[-1]["data"] == "0429"
    again = seshell.json("bundle", "new", cap("Client"), cap("Library"), "--out", str(tmp_path / "again"))[0]
    assert again["configuration"] != made["configuration"]


def test_the_examples_in_the_templates_are_valid_scripts(seshell: Seshell, echo: Path) -> None:
    for script in echo.glob("*.sesh"):
        text, count = re.subn("(?m)^#   ", "", script.read_text())
        assert count > 0
        script.write_text(text)
    manifest = echo / "bundle.json"
    manifest.write_text(manifest.read_text().replace('"fields": []', '"fields": [{"name": "holder"}]'))
    seshell.run("catalog", "add", str(echo))


def test_a_prefix_allows_many_credentials(seshell: Seshell, tmp_path: Path) -> None:
    folder = str(tmp_path / "many")
    made = seshell.json(
        "bundle", "new", cap("Echo"), "--out", folder, "--prefix", "F011223344", "--name", 'A "B"'
    )
    provision = f"provision {made[0]['configuration']}"
    seshell.run("-c", f"catalog add {folder}; {provision}; {provision}")
    assert [name[:5] for name in seshell.names()] == ['A "B"'] * 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([cap("Client")], "imports the package F0534553540300 1.1"),
        ([cap("Library")], "no applet"),
        ([cap("Echo"), cap("Echo")], "both hold"),
        ([str(ROOT / "README.md")], "not a CAP file"),
        ([cap("Echo"), cap("Loops"), "--instance", "F000000001"], "--module must name one"),
        ([cap("Echo"), "--name", "x" * 49], "1 to 48"),
    ],
)
def test_bad_input_makes_no_folder(
    seshell: Seshell, tmp_path: Path, arguments: list[str], complaint: str
) -> None:
    error = seshell.error("bundle", "new", *arguments, "--out", str(tmp_path / "out"), code=2)
    assert complaint in error["message"] and not (tmp_path / "out").exists()


def test_a_folder_in_use_is_left_alone(seshell: Seshell, echo: Path) -> None:
    before = (echo / "bundle.json").read_text()
    seshell.run("bundle", "new", cap("Loops"), "--out", str(echo), code=2)
    assert (echo / "bundle.json").read_text() == before


@pytest.mark.parametrize("name", ["Badge", "Payment"])
def test_the_samples_pass_with_made_up_values(seshell: Seshell, name: str) -> None:
    steps = results(seshell, ROOT / "Applets" / name, "--profile", "jcop4")
    assert set(steps.values()) == {"passed"} and "tap" in steps


def test_a_check_finds_bad_files_before_it_rehearses(seshell: Seshell, echo: Path) -> None:
    (echo / "tap.sesh").write_text("selct ${prefix}\n")
    assert "tap.sesh:1" in seshell.error("bundle", "check", str(echo), code=2)["message"]
    shutil.copy(cap("Loops"), echo / "Echo.cap")
    assert "SHA-256" in seshell.error("bundle", "check", str(echo), code=2)["message"]


def test_a_check_fails_at_the_step_that_the_card_refuses(seshell: Seshell, echo: Path) -> None:
    (echo / "personalize.sesh").write_text("apdu 80FE0000\n")
    error = seshell.error("bundle", "check", str(echo), code=1)
    assert error["sw"] == "6D00" and error["message"].startswith("The rehearsal failed at `personalize`")


def test_values_that_a_script_turns_down_must_be_given(seshell: Seshell, echo: Path) -> None:
    manifest = echo / "bundle.json"
    manifest.write_text(manifest.read_text().replace('"fields": []', '"fields": [{"name": "site"}]'))
    (echo / "personalize.sesh").write_text('if site != "north" { fail --bad-input "No such site." }\n')
    steps = results(seshell, echo)
    assert (steps["personalize"], steps["tap"], steps["delete"]) == ("skipped", "skipped", "passed")
    assert set(results(seshell, echo, "site=north").values()) == {"passed"}
    assert "No such site" in seshell.error("bundle", "check", str(echo), "site=south", code=2)["message"]
    assert "no field sight" in seshell.error("bundle", "check", str(echo), "sight=north", code=2)["message"]


def test_a_check_names_the_scripts_that_it_did_not_run(seshell: Seshell, echo: Path) -> None:
    assert seshell.json("bundle", "check", str(echo))[0]["untested"] == []
    assert seshell.json("bundle", "check", str(ROOT / "Applets/Payment"))[0]["untested"] == ["qr.sesh"]
    manifest = json.loads((echo / "bundle.json").read_text())
    manifest.update(contactlessPrefixes=[], fields=[{"name": "site", "script": "maintain"}])
    (echo / "bundle.json").write_text(json.dumps(manifest))
    (echo / "tap.sesh").write_text('fail "This never runs."\n')
    (echo / "maintain.sesh").write_text('fail --bad-input "No such site."\n')
    result = seshell.run("bundle", "check", str(echo))
    assert "did not run authorize.sesh, maintain.sesh, tap.sesh to the end" in result.stderr
    assert "passed the steps that could be run" in result.stdout


def test_a_rehearsal_can_borrow_the_keystore_and_leaves_it_as_it_was(seshell: Seshell, echo: Path) -> None:
    seshell.run("key", "generate", "site", "--type", "aes")
    before = (seshell.home / "keystore.db").read_bytes()
    (echo / "personalize.sesh").write_text('print ${kcv(key("site"))} ${public(issuer_key("new"))}\n')
    assert "--with-keys" in seshell.error("bundle", "check", str(echo), code=4)["message"]
    assert results(seshell, echo, "--with-keys")["personalize"] == "passed"
    assert (seshell.home / "keystore.db").read_bytes() == before


def test_a_failed_install_shows_its_line(seshell: Seshell, tmp_path: Path) -> None:
    folder = str(tmp_path / "faulty")
    seshell.run("bundle", "new", cap("Faulty"), cap("Library"), "--out", folder, "--params", "04")
    assert (
        "at test.faulty.Faulty.install(Faulty.java:" in seshell.run("bundle", "check", folder, code=1).stderr
    )


def test_an_applet_that_a_static_field_holds_goes_with_its_package(seshell: Seshell, tmp_path: Path) -> None:
    folder = str(tmp_path / "rules")
    made = seshell.json("bundle", "new", cap("Rules"), cap("Library"), "--out", folder)[0]
    seshell.run("-c", f"catalog add {folder}; provision {made['configuration']} --name R")
    # Not while that would take someone else's instance along.
    seshell.run("gp", "instantiate", "F0534553541000", "F053455354100001", "F053455354100002")
    assert seshell.error("delete", "R", "--yes", code=1)["sw"] == "6985" and seshell.names() == ["R"]
    seshell.run("--yes", "-c", "gp delete F053455354100002; delete R")
    assert seshell.json("virtual", "memory")[0]["packages"] == []


def test_a_bundle_takes_the_parameters_that_its_aid_leaves_room_for(seshell: Seshell, tmp_path: Path) -> None:
    def new(size: int) -> list[str]:
        options = ["--instance", "F000000001", "--params", "AA" * size, "--out", str(tmp_path / str(size))]
        return ["bundle", "new", cap("Echo"), *options]

    assert "118 bytes" in seshell.error(*new(119), code=2)["message"]
    assert not (tmp_path / "119").exists()
    seshell.run(*new(118))
    seshell.run("bundle", "check", str(tmp_path / "118"))

    manifest = tmp_path / "118/bundle.json"
    manifest.write_text(manifest.read_text().replace("AA" * 118, "AA" * 119))
    assert "118 bytes" in seshell.error("catalog", "add", str(tmp_path / "118"), code=2)["message"]

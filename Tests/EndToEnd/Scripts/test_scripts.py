"""Includes, checks ahead, failures, JUnit reports and long scripts."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BADGE, PROGRAM, ROOT, Seshell

CPLC = "80CA9F7F00"


def write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def refusal(seshell: Seshell, *arguments: str) -> str:
    """The message of a run that must be refused before any APDU."""
    errors = seshell.run("--trace", "run", *arguments, code=2).stderr
    assert "> 80CA" not in errors
    return errors


def test_includes_are_relative_and_share_variables(seshell: Seshell, tmp_path: Path) -> None:
    write(tmp_path / "lib/a.sesh", "let n = n + 1\ninclude b.sesh\n")
    write(tmp_path / "lib/b.sesh", "let m = n + 10\n")
    main = write(tmp_path / "m.sesh", "for n in [1,\n 5,] {\ninclude lib/a.sesh\nprint ${m}\n}")
    assert seshell.run("run", main).stdout == "12\n16\n"


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ("\nprnt x", "inner.sesh:2: Unknown command"),
        ("include m.sesh", "includes itself"),
        ("include gone.sesh", "Cannot open"),
        ("include ${x}", "no variable"),
    ],
)
def test_a_bad_include_is_found_first(seshell: Seshell, tmp_path: Path, inner: str, message: str) -> None:
    write(tmp_path / "inner.sesh", inner)
    assert message in refusal(seshell, write(tmp_path / "m.sesh", f"raw\n{CPLC}\ninclude inner.sesh"))


def test_includes_have_limits(seshell: Seshell, tmp_path: Path) -> None:
    for number in range(17):
        write(tmp_path / f"{number}.sesh", f"include {number + 1}.sesh\n" * 2)
    write(tmp_path / "17.sesh", "")
    assert "16 deep" in refusal(seshell, str(tmp_path / "0.sesh"))
    assert "10000 files" in refusal(seshell, str(tmp_path / "1.sesh"))


def test_a_nested_run_is_checked_first(seshell: Seshell, tmp_path: Path) -> None:
    inner = write(tmp_path / "inner.sesh", "print ${given} ${missing}")
    main = write(tmp_path / "m.sesh", f"raw\n{CPLC}\nrun {inner} given=${{data}}")
    assert "inner.sesh:1: The variable missing" in refusal(seshell, main)


def test_a_bundle_includes_only_its_own_files(seshell: Seshell, tmp_path: Path) -> None:
    bundle = Path(shutil.copytree(ROOT / "Applets/Badge", tmp_path / "bundle"))
    (bundle / "link.sesh").symlink_to(write(tmp_path / "outside.sesh", ""))
    for name in ["../outside.sesh", tmp_path / "outside.sesh", "link.sesh"]:
        write(bundle / "exchange-keys.sesh", f"include {name}")
        assert (
            "outside the bundle" in seshell.error("--yes", "catalog", "add", str(bundle), code=2)["message"]
        )
    write(bundle / "exchange-keys.sesh", "include lib/hello.sesh")
    write(bundle / "lib/hello.sesh", "print Hello ${credential_name}")
    seshell.run("--yes", "catalog", "add", str(bundle))
    shutil.rmtree(bundle)
    assert "Hello A" in seshell.run("-c", f"provision {BADGE} --name A; wired A; exchange-keys").stdout


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("80CA123400 --expect 9000", ["Expected 9000", "6A88", "Command: apdu 80CA123400"]),
        ("0020000004 31323334", ["Command: apdu 00200000 [masked]"]),
        ("expect len(0x31323334) > 7", ["Expected more than 7, but found 4", "expect len(0x…) > 7"]),
    ],
)
def test_a_failure_says_where_and_what(seshell: Seshell, tmp_path: Path, line: str, parts: list[str]) -> None:
    message = seshell.error("run", write(tmp_path / "s.sesh", f"raw\n{line}"), code=1)["message"]
    assert all(part in message for part in ["s.sesh:2: ", *parts]), message
    assert "31323334" not in message


def test_junit_has_every_expectation(seshell: Seshell, tmp_path: Path) -> None:
    source = f"raw\n{CPLC} --expect 9000\nfor i in range(2) {{ expect i < 2 }}\n"
    source += "expect false else text(0x3C26221BEFBFBF)"
    report = tmp_path / "report.xml"
    seshell.run("run", write(tmp_path / "a&b.sesh", source), "--junit", str(report), code=1)
    suite = ElementTree.parse(report).getroot()[0]
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("4", "1", "0")
    assert len({case.get("name") for case in suite}) == 4
    assert suite[3][0].attrib["message"].startswith('<&"')


def test_junit_shows_a_script_that_could_not_run(seshell: Seshell, tmp_path: Path) -> None:
    report, script = tmp_path / "report.xml", write(tmp_path / "s.sesh", f"raw\n{CPLC}\nprnt")
    refusal(seshell, script, "--junit", str(report))
    assert ElementTree.parse(report).getroot().get("errors") == "1"
    assert "overwrite" in refusal(seshell, script, "--junit", script)
    assert "Cannot write" in refusal(seshell, script, "--junit", str(tmp_path / "no/report.xml"))


@pytest.mark.parametrize("source", ["", "print hello", "if false { expect true }", "exit; expect true"])
def test_junit_fails_a_run_with_no_test(seshell: Seshell, tmp_path: Path, source: str) -> None:
    report, script = tmp_path / "report.xml", write(tmp_path / "s.sesh", source)
    assert "reached no test" in seshell.error("run", script, "--junit", str(report), code=1)["message"]
    assert ElementTree.parse(report).getroot().attrib == {"tests": "1", "failures": "1", "errors": "0"}
    seshell.run("run", script, "--check", "--junit", str(report))
    assert ElementTree.parse(report).getroot().attrib == {"tests": "1", "failures": "0", "errors": "0"}


def test_junit_has_the_commands_that_are_tests(seshell: Seshell, tmp_path: Path) -> None:
    report = tmp_path / "report.xml"
    change = write(tmp_path / "change.sesh", "gp store-data 4204A1B2C3D4")
    good = write(tmp_path / "good.sesh", f"raw; {CPLC} --expect 9000; end")
    bad = write(tmp_path / "bad.sesh", f"raw; {CPLC} --expect 6A88; end")
    lines = [
        f"bundle check {ROOT}/Applets/Badge",
        f"virtual tear-test {change} {good}",
        f"virtual tear-test {change} {bad}",
    ]
    seshell.run("--yes", "run", write(tmp_path / "s.sesh", "\n".join(lines)), "--junit", str(report), code=1)
    cases = [(case.get("name"), len(case)) for case in ElementTree.parse(report).getroot()[0]]
    assert cases == [
        ("line 1: bundle check …", 0),
        ("line 2: virtual tear-test …", 0),
        ("line 3: virtual tear-test …", 1),
    ]


def test_a_script_of_100000_apdus_sends_them_all(seshell: Seshell, tmp_path: Path) -> None:
    script = write(tmp_path / "long.sesh", "raw\n" + "80CA00CF00\n" * 100_000)
    command = [PROGRAM, "--json", "--trace", "run", script]
    result = subprocess.run(command, env=seshell.environment, capture_output=True, text=True, check=True)
    assert result.stderr.count("> 80CA00CF00") == result.stdout.count('"sw":"9000"') == 100_000


def test_the_python_example(seshell: Seshell) -> None:
    command = [sys.executable, str(ROOT / "Examples/drive.py"), PROGRAM]
    result = subprocess.run(command, env=seshell.environment, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("CPLC: 9F7F2A")
    assert "\nKeys: E0" in result.stdout

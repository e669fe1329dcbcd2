"""Logs, reports and recordings as users really have them."""

from pathlib import Path

from harness import Seshell

COMMAND = "A>> T=1 (4+0000) 80CA0042 00\n"


def test_a_gp_log_from_a_terminal_and_a_web_page(seshell: Seshell, tmp_path: Path) -> None:
    log = tmp_path / "gp.log"
    text = f"<details>\n> gp -d\n# caf\xe9 reader\n{COMMAND}A<< (0005+2) (9ms) 42031\n23456 90\n00\n"
    log.write_bytes(text.encode("latin-1"))
    assert seshell.json("decode", "trace", str(log))[0]["exchanges"][0]["response"] == "42031234569000"
    for damaged in ["A<< (0005+2) (9ms) 42031234\n", "A<< (0000+2) (1ms) 6A82\nA<< (0000+2) (1ms) 9000\n"]:
        log.write_text(COMMAND + damaged)
        assert seshell.error("decode", "trace", str(log), code=2)["code"] == "invalidFile"


def test_latin_1_is_for_other_tools_scripts_only(seshell: Seshell, tmp_path: Path) -> None:
    script = tmp_path / "script"
    script.write_bytes(b"# caf\xe9\n80 CA 9F 7F 00\n")
    seshell.run("run", str(script), "--format", "scriptor")
    script.write_bytes(b"print caf\xe9\n")
    seshell.run("run", str(script), "--format", "sesh", code=2)


def test_a_junit_report_replaces_only_an_earlier_one(seshell: Seshell, tmp_path: Path) -> None:
    top, included, report = (tmp_path / name for name in ["top.sesh", "inc.sesh", "report.xml"])
    top.write_text("include inc.sesh")
    included.write_text("expect true")
    seshell.run("run", str(top), "--junit", str(included), code=2)
    assert included.read_text() == "expect true"
    for _ in range(2):
        seshell.run("run", str(top), "--junit", str(report))


def test_a_recording_with_plain_store_data_says_so(seshell: Seshell, tmp_path: Path) -> None:
    recording = tmp_path / "k.trace"
    seshell.run("--record", str(recording), "-c", "raw; 80E2800003010100 --expect any")
    assert "# secrets: yes" in recording.read_text()

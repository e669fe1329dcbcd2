"""What release 0.1.0 recorded, with its badge, for jobs whose commands have changed since."""

from dataclasses import replace
from pathlib import Path

import pytest
from harness import BADGE, ROOT, Seshell

FOLDER = Path(__file__).with_name("recordings")
ECHO = ROOT / "Tests/Applets/Echo/Echo.cap"
JOBS = {
    "issue": f"provision {BADGE} --name Office; wired Office; exchange-keys;"
    "personalize holder=Test number=1; emulate; tap; end; delete Office",
    "content": f"gp create-domain F000000000D1; gp install {ECHO} --instance F000000001;"
    f"gp delete F000000001 --cascade; gp install {ECHO} --replace; gp list",
    "lookup": "wired Badge-A5C1A4; end",
}


@pytest.mark.parametrize("job", JOBS)
def test_it_replays_to_its_end(seshell: Seshell, job: str) -> None:
    seshell.run("--yes", "catalog", "add", str(FOLDER / "Badge"))
    done = replace(seshell, reader=f"replay:{FOLDER}/{job}.trace").run("--yes", "-c", JOBS[job])
    assert "The replay ended before" not in done.stderr


def test_a_later_revision_is_refused(seshell: Seshell, tmp_path: Path) -> None:
    recording = tmp_path / "later.trace"
    seshell.run("--record", str(recording), "info")
    recording.write_text(recording.read_text().replace("# host revision 2", "# host revision 99"))
    assert "later release" in replace(seshell, reader=f"replay:{recording}").error("info", code=2)["message"]

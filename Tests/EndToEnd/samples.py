"""The stored samples of every format.

Each folder in Tests/Samples is what one release wrote, and never changes once that is out. When a format
gets a new version, make the next release's folder, or make it anew:
`python3 Tests/EndToEnd/samples.py Tests/Samples/VERSION`.
"""

import shutil
import sys
from pathlib import Path

from harness import ISSUE, ROOT, Seshell

SAMPLES = ROOT / "Tests/Samples"
RELEASES = sorted(folder.name for folder in SAMPLES.glob("*") if folder.is_dir())
RECORDED = "list; wired Office; 80CA010100"
BATCH = "batch staff.sesh staff.csv --reader hopper:staff --yes"
JOB = f"""
key import known --type aes --file known.key
key generate site --type scp --diversify kdf3
{ISSUE}
default Office
wallet challenge --out request.json --root root.pem
issuer encrypt --request request.json --card {ROOT}/Examples/card.json --root root.pem --out answer.json
wallet add answer.json --name Travel
gp put-keys site
"""


def unpack(release: str, folder: Path) -> Seshell:
    """Copies a release's samples into `folder`, and gives the program in their home."""
    shutil.copytree(SAMPLES / release, folder, dirs_exist_ok=True)
    return Seshell(folder / "home", folder=folder)


def make(folder: Path) -> None:
    folder.mkdir(parents=True)
    seshell = Seshell(folder / "home", folder=folder)
    (folder / "known.key").write_text("404142434445464748494A4B4C4D4E4F\n")
    (folder / "staff.sesh").write_text('column pin --secret\ninfo\nexport desk=${holder}\nexpect pin != ""\n')
    (folder / "staff.csv").write_text("holder,pin\nHolder 1,246810\nHolder 2,135791\n")
    seshell.run("--yes", "-c", JOB)
    payment = seshell.run("--json", "--yes", "qr", "Travel", "amount=5.22", "currency=EUR").stdout
    (folder / "payment.json").write_text(payment)
    seshell.run("issuer", "verify", "@payment.json")
    seshell.run(*BATCH.split(), "--limit", "1")
    seshell.run("--record", "list.trace", "-c", RECORDED)
    seshell.run("key", "backup", "keys.backup")
    seshell.run("bundle", "new", str(ROOT / "Tests/Applets/Echo/Echo.cap"), "--out", "Echo")
    seshell.run("--yes", "virtual", "delete", "staff-00001")
    for leftover in ["known.key", "request.json", "root.pem", "home/registry.db.lock", "home/ledger.db.lock"]:
        (folder / leftover).unlink(missing_ok=True)
    for leftover in ["home/hoppers", "home/virtual/symbols"]:
        shutil.rmtree(folder / leftover, ignore_errors=True)
    seshell.run("backup", "home.backup")


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())

"""A batch's files, and ways to read its cards that do not ask the ledger."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import BADGE, Seshell

PREFIX = "F0534553480101"
SCRIPT = f"""provision {BADGE} --name Badge
wired Badge
exchange-keys
personalize holder=${{holder}} number=${{number}} activation=always
end
"""


def table(count: int) -> str:
    return "holder,number\n" + "".join(f"Holder {n},{n:06}\n" for n in range(1, count + 1))


def named(*numbers: int) -> list[str]:
    return sorted(f"Holder {n}" for n in numbers)


@dataclass
class Batch:
    seshell: Seshell
    folder: Path
    ledger: str | None = None

    @property
    def script(self) -> Path:
        return self.folder / "badges.sesh"

    @property
    def rows(self) -> Path:
        return self.folder / "staff.csv"

    @property
    def place(self) -> list[str]:
        return ["--ledger", self.ledger] if self.ledger else []

    def write(self, rows: str, script: str = SCRIPT) -> None:
        self.script.write_text(script)
        self.rows.write_text(rows)

    def command(self, *more: str, reader: str = "hopper:tray") -> list[str]:
        return ["batch", str(self.script), str(self.rows), "--reader", reader, "--yes", *self.place, *more]

    def run(self, *more: str, reader: str = "hopper:tray", code: int = 0) -> Any:
        return self.seshell.json(*self.command(*more, reader=reader), code=code)[-1]

    def ask(self, *words: str, code: int = 0) -> Any:
        return self.seshell.json("batch", *words, "--yes", *self.place, code=code)[-1]

    def report(self) -> list[dict[str, str]]:
        path = self.folder / "report.csv"
        self.ask("report", str(path))
        with path.open(newline="") as file:
            return list(csv.DictReader(file))


def badges(seshell: Seshell, card: str) -> list[str]:
    """The holder of each badge on a virtual card, or an empty text for one that is not personalized."""
    walk = f"""raw; select {PREFIX} --expect any
    for n in range(9) {{
      if sw != 0x9000 {{ break }}
      apdu 80CA010100 --expect any; print "${{text(data)}}"; select {PREFIX} --next --expect any
    }}"""
    results = replace(seshell, reader=f"virtual:{card}").json("-c", walk)
    return [result["text"] for result in results if "text" in result]


def cards(seshell: Seshell) -> dict[str, list[str]]:
    return {
        card["name"]: badges(seshell, card["name"]) for card in seshell.json("virtual", "list")[0]["cards"]
    }


def holders(*homes: Seshell) -> list[str]:
    """The holders on all the cards that have a badge. No card may have two."""
    found = [each for seshell in homes for each in cards(seshell).values() if each]
    assert all(len(each) == 1 for each in found), found
    return sorted(each[0] for each in found)

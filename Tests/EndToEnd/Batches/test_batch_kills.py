"""Kills batches at seeded random points, then reads every card."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import postgres
import pytest
from batches import SCRIPT, Batch, cards, holders, named, table
from harness import Seshell

KILLS = 51
# More than the killed runs can finish, so that every kill meets work.
ROWS = 300


def kill_repeatedly(batch: Batch, kills: int, seed: int) -> None:
    chance = random.Random(seed)
    for _ in range(kills):
        with batch.seshell.start(*batch.command("--trace")) as process:
            assert process.stderr
            # A card takes about 70 APDUs, and the pause lands among the writes between two of them.
            remaining = chance.randrange(1, 150)
            while remaining:
                line = process.stderr.readline()
                assert line and not line.startswith(("FAIL", "error")), line
                remaining -= line.startswith("> ")
            time.sleep(chance.random() * 0.004)
            process.kill()
        assert process.returncode == -9


@pytest.mark.parametrize("layout", ["one station", "three homes", "three sharing a home"])
def test_every_row_ends_on_exactly_one_card(
    batch: Batch, layout: str, tmp_path: Path, database_server: postgres.Server
) -> None:
    batch.write(table(ROWS), SCRIPT + "gp put-keys site\n")
    batch.seshell.run("key", "generate", "site", "--type", "scp", "--diversify", "kdf3")
    stations = [batch] * (1 if layout == "one station" else 3)
    if layout == "three homes":
        batch.ledger = database_server.new_database()
        batch.run("--limit", "1")
        for index in (1, 2):
            stations[index] = replace(batch, seshell=Seshell(tmp_path / f"station{index}"))
            stations[index].seshell.home.mkdir()
            shutil.copy(batch.seshell.home / "keystore.db", stations[index].seshell.home)
    kills = (15 if layout == "three sharing a home" else KILLS) // len(stations)
    with ThreadPoolExecutor() as pool:
        list(pool.map(kill_repeatedly, stations, [kills] * 3, range(3)))

    # The rows that never had a card are cut off, and each station then finishes its own.
    count = ROWS - batch.ask("status")["batches"][0]["pending"] + 3
    batch.rows.write_text(table(count))
    for station in stations[:-1]:
        # It ends with 1 if it can name a row that another home was killed at.
        with station.seshell.start(*station.command()) as process:
            errors = process.communicate()[1]
        assert process.returncode == int("is unfinished on card" in errors), errors
    result = stations[-1].run()
    assert (result["issued"], result["unfinished"]) == (count, [])

    homes = list({station.seshell.home: station.seshell for station in stations}.values())
    assert holders(*homes) == named(*range(1, count + 1))
    for home in homes:
        for name, found in cards(home).items():
            assert not found or key_version(home, name) == "01"


def key_version(seshell: Seshell, card: str) -> str:
    done = seshell.run("--reader", f"virtual:{card}", "-c", "raw; 80CA00E000")
    return done.stdout.split()[0][10:12]

"""Rows that must not be issued or dropped, and inputs so large that only a linear cost ends in time."""

import json
import resource
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import postgres
from batches import Batch, table
from harness import PROGRAM, Seshell


def test_a_spreadsheets_errors_are_no_values(batch: Batch) -> None:
    errors = ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#BEZUG!", "#¡VALOR!", "Err:502", "#####"]
    errors += ["#n/a", "#N/A Invalid Security", "#HIÁNYZIK", "#Error"]
    cells = [*errors, "#1", "N/A", "#Team!"]
    batch.write("holder,number,room\n" + "".join(f"{cell},{n},#REF!\n" for n, cell in enumerate(cells)))
    details = batch.run(code=2)["error"]["details"]
    assert [line.split(": ")[1] for line in details] == [f"line {n + 2}, column holder" for n in range(12)]
    assert all("spreadsheet's error" in line for line in details)
    # A hook may print a column that the script does not use.
    batch.write("holder,number,room\nA,1,#REF!\n")
    assert "column room" in batch.run("--on-success", "true", code=2)["error"]["details"][0]


def test_lines_that_are_skipped_are_named(batch: Batch) -> None:
    batch.write('{"holder":"A"}\n// {"holder":"B"}\n/* the end */\n', "print ${holder}\n")
    assert "skipped as comments, and given no card: line 2, 3." in batch.seshell.run(*batch.command()).stderr
    batch.rows.write_text("Z,Stores\nholder,room\nA,Stores\n")
    assert "above the header, and given no card: line 1." in batch.seshell.run(*batch.command()).stderr


def test_a_long_cell_of_spaced_digits(batch: Batch) -> None:
    digits = "1 " * 50_000 + "4111 1111 1111 1111"
    batch.write(f"note\n{digits}\n", "export copy=${note}\n")
    batch.run()
    row = batch.report()[0]
    assert row["note"] == row["copy"] and row["note"].endswith(" **** **** **** 1111")


def test_many_exports(seshell: Seshell, tmp_path: Path) -> None:
    script = tmp_path / "exports.sesh"
    pairs = [f"name{n}={n}" for n in range(40_000)]
    script.write_text("".join(f"export {pair}\n" for pair in pairs) + "export " + " ".join(reversed(pairs)))
    result = seshell.json("run", str(script))[-1]
    assert list(result)[3:] == [pair.split("=")[0] for pair in reversed(pairs)]


def test_a_first_json_line_that_starts_with_a_slash_is_named(batch: Batch) -> None:
    batch.write('/{"holder":"A"}\n{"holder":"B"}\n', "print ${holder}\n")
    assert "not a JSON object" in batch.seshell.run(*batch.command(), code=2).stderr


def test_a_wide_first_row_costs_the_others_nothing(batch: Batch) -> None:
    first = json.dumps({f"c{n}": "" for n in range(1000)} | {"holder": "#N/A"})
    batch.write(first + "\n" + '{"holder":"A"}\n' * 100_000, "print ${holder}\n")
    limit = 800 << 20
    done = subprocess.run(
        [PROGRAM, *batch.command("--on-success", "true")],
        env=batch.seshell.environment,
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    assert done.returncode == 2 and "1 of the 100001 rows" in done.stderr


def test_repeats_are_found_beyond_the_first_page_of_a_ledger(
    any_batch: Batch, database_server: postgres.Server
) -> None:
    batch = any_batch
    batch.write(table(1), "print ${holder}\n")
    batch.run()
    copies = """
      WITH RECURSIVE counter (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM counter WHERE n < 1200)
      INSERT INTO seshell_cards SELECT batch, card || n, n, state, attempt, station, reader, time,
        replace(replace(details, 'Holder 1', 'Holder ' || n), '"message":"', '"message":"\\u0000')
        FROM seshell_cards, counter;
      UPDATE seshell_batches SET total = 1200, issued = 1200"""
    if batch.ledger:
        database_server.sql(batch.ledger, copies)
    else:
        with closing(sqlite3.connect(batch.seshell.home / "ledger.db")) as ledger:
            ledger.executescript(copies)
    more = batch.folder / "more.csv"
    more.write_text("holder\nNew\nHolder 1100\n")
    error = batch.seshell.error(
        "batch", str(batch.script), str(more), "--reader", "hopper:a", *batch.place, code=2
    )
    assert [line.split(": ", 1)[1].split(",")[0] for line in error["details"]] == [
        "line 3: this is row 1100 of staff"
    ]


def test_a_row_of_totals_gets_no_card(batch: Batch) -> None:
    batch.write("holder,number\nHolder 1,1\nHolder 2,2\nTotal:,3\n", "print ${holder} ${number}\n")
    assert "row of totals" in batch.seshell.run(*batch.command(), code=2).stderr
    batch.write("holder,number\nTotal,3\nHolder 1,1\n", "print ${holder} ${number}\n")
    batch.seshell.run(*batch.command())

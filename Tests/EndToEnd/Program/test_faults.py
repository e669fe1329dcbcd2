"""Faults of the machine: each gives a clear error and loses nothing."""

import shutil
import signal
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import disks
import pcscd
import pytest
import samples
from harness import BADGE, OPENED, PROGRAM, Seshell, ask

# Each store, and a command that reads it.
STORES = {
    "keystore.db": "key list",
    "registry.db": "log",
    "ledger.db": "batch status",
    "issuer.db": "issuer verify @payment.json",
    "wallet.db": "wallet add answer.json",
    "virtual/default.card": "info",
}
DAMAGE: dict[str, Callable[[bytes], bytes]] = {
    "emptied": lambda whole: b"",
    "cut to a byte": lambda whole: whole[:1],
    "cut to a page": lambda whole: whole[:4096],
    "cut inside the last page": lambda whole: whole[:-512],
    "overwritten": lambda whole: b"\xa5" * len(whole),
    "zeroed after the first page": lambda whole: whole[:4096].ljust(len(whole), b"\0"),
}
WRITES = [
    f"provision {BADGE} --name Spare",
    "delete Office",
    "key generate spare --type aes",
    "key backup keys.backup",
    "key delete known",
    "key export issuer-ca --out ca.pem",
    "catalog add Echo",
    "bundle new Echo/Echo.cap --out Other",
    "virtual create spare",
    "virtual snapshot spare",
    "batch report report.csv",
    "wallet challenge",
]


@pytest.fixture
def used(tmp_path: Path) -> Seshell:
    """A home with every kind of store."""
    return samples.unpack(samples.RELEASES[-1], tmp_path)


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[disks.Disk]:
    with disks.mounted(tmp_path / "disk", size="2m") as mounted:
        yield mounted


@pytest.fixture
def on_disk(disk: disks.Disk) -> Seshell:
    return samples.unpack(samples.RELEASES[-1], disk.path)


def files(folder: Path) -> dict[Path, bytes]:
    """Without empty files and SQLite's shared memory, which hold nothing."""
    found = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {path: data for path, data in found.items() if data and not path.name.endswith("-shm")}


def keep_cards_elsewhere(seshell: Seshell, folder: Path) -> None:
    """The cards then stay writable whatever happens to the home, as physical ones do."""
    cards = seshell.home / "virtual"
    cards.symlink_to(shutil.move(cards, folder / "cards"))


def refuses_every_write(seshell: Seshell) -> None:
    answers = seshell.json("--yes", stdin="\n".join(WRITES), code=2)
    assert [answer.get("error", {}).get("code") for answer in answers] == ["storageFailure"] * len(WRITES)
    for answer in answers:
        message = answer["error"]["message"]
        assert "space" in message or "writable" in message, message
        assert "Domain=" not in message, "Foundation's own description is no message"


@pytest.mark.parametrize("store", STORES)
def test_a_damaged_store_is_named_and_left_alone(used: Seshell, store: str) -> None:
    path = used.home / store
    whole = path.read_bytes()
    other = (used.home / ("wallet.db" if store == "issuer.db" else "issuer.db")).read_bytes()
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 99")
    cases = {"of another kind": other, "from a later release": path.read_bytes()}
    cases |= {name: damage(whole) for name, damage in DAMAGE.items()}
    # One process saves unlocking the keystore each time. Only the last case gets as far as an open store.
    with used.start("--json") as shell:
        for name, damaged in cases.items():
            path.write_bytes(damaged)
            error = ask(shell, STORES[store]).get("error", {})
            assert error.get("code") == "invalidFile", (name, error)
            assert str(path) in error["message"], name
            assert path.read_bytes() == damaged, name


def test_an_emptied_ledger_issues_no_row_again(used: Seshell) -> None:
    (used.home / "ledger.db").write_bytes(b"")
    assert "cut short" in used.error(*samples.BATCH.split(), code=2)["message"]
    assert [card["name"] for card in used.json("virtual", "list")[0]["cards"]] == ["default"]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("keys.backup", "--home new key restore keys.backup"),
        ("Echo/bundle.json", "catalog add Echo"),
        ("Echo/Echo.cap", "catalog add Echo"),
        ("home/virtual/snapshots/saved.card", "--yes virtual restore saved"),
    ],
)
def test_a_file_that_is_cut_short_changes_nothing(
    used: Seshell, tmp_path: Path, name: str, command: str
) -> None:
    used.run("virtual", "snapshot", "saved")
    path = tmp_path / name
    whole = path.read_bytes()
    for size in (0, 30, len(whole) - 9):
        path.write_bytes(whole[:size])
        before = files(tmp_path)
        with used.start(*command.split()) as process:
            errors = process.communicate()[1]
        # Under encryption, damage cannot be told from a wrong passphrase.
        assert process.returncode in (2, 4) and path.name in errors, (size, errors)
        assert files(tmp_path) == before


def test_a_recording_that_is_cut_short_fails_its_replay(used: Seshell, tmp_path: Path) -> None:
    path = tmp_path / "list.trace"
    whole = path.read_text()
    for size in (0, whole.rindex("\n> "), whole.rindex("\n< ")):
        path.write_text(whole[:size])
        error = replace(used, reader="replay:list.trace").error("-c", samples.RECORDED, code=3 if size else 2)
        assert "list.trace" in error["message"]


def test_a_damaged_bundle_leaves_the_others_usable(used: Seshell) -> None:
    used.run("catalog", "add", "Echo")
    manifest = next(used.home.glob("catalog/*/bundle.json"))
    manifest.write_text(manifest.read_text()[:99])
    assert str(manifest.parent) in str(used.error("doctor", code=2)["details"])
    assert "Office" in used.names()


def test_a_full_disk_refuses_every_write(on_disk: Seshell, disk: disks.Disk) -> None:
    before = files(disk.path)
    with disk.full():
        refuses_every_write(on_disk)
        assert "known" in on_disk.run("key", "list").stdout
    assert files(disk.path) == before
    on_disk.run("--yes", "-c", "; ".join(WRITES))


def test_a_read_only_home_refuses_every_write(on_disk: Seshell, disk: disks.Disk) -> None:
    with disk.read_only():
        refuses_every_write(on_disk)
        assert "known" in on_disk.run("key", "list").stdout
        assert "home" in on_disk.error("doctor", code=2)["message"]
        assert "--home" in replace(on_disk, home=disk.path / "new").error("list", code=2)["message"]


@pytest.mark.parametrize("fault", ["full", "read_only"])
def test_nothing_reaches_a_card_that_the_home_cannot_record(
    on_disk: Seshell, disk: disks.Disk, tmp_path: Path, fault: str
) -> None:
    keep_cards_elsewhere(on_disk, tmp_path)
    on_disk.run("--yes", "-c", "key generate next --type scp; emulate Office --detach")
    before = on_disk.json("gp", "list")
    with getattr(disk, fault)():
        # A door needs no write.
        assert OPENED in on_disk.run("tap").stdout
        writes = f"provision {BADGE}\ndelete Office\ngp put-keys next\n"
        answers = on_disk.json("--yes", stdin=writes, code=2)
        assert [answer["error"]["code"] for answer in answers] == ["storageFailure"] * 3
    assert on_disk.json("--keys", "site", "gp", "list") == before


def test_a_disk_that_fills_during_a_provisioning(disk: disks.Disk) -> None:
    seshell = Seshell(disk.path / "home")
    seshell.run("provision", BADGE, "--name", "Kept")
    before, codes = seshell.json("gp", "list"), set()
    for spare in range(0, 200 << 10, 32 << 10):
        with disk.full(spare), seshell.start("provision", BADGE, "--name", "Spare") as process:
            errors = process.communicate()[1]
        codes.add(process.returncode)
        assert process.returncode == 0 or "space" in errors, errors
        listed = seshell.json("-c", "recover; list")[-1]["credentials"]
        if process.returncode == 0 or len(listed) == 2:
            seshell.run("--yes", "delete", "Spare")
        assert seshell.json("gp", "list") == before
    assert 0 in codes and len(codes) > 1


def test_a_store_that_a_full_disk_left_empty_is_made_later(disk: disks.Disk) -> None:
    seshell = Seshell(disk.path / "home")
    with disk.full():
        answers = seshell.json(stdin="key generate a --type aes\nlist\n", code=2)
        assert [answer["error"]["code"] for answer in answers] == ["storageFailure"] * 2
    seshell.run("-c", "key generate a --type aes; list")
    assert not list(seshell.home.rglob("*-new"))


def test_a_payment_that_cannot_be_recorded_is_not_approved(on_disk: Seshell, disk: disks.Disk) -> None:
    payload = on_disk.json("--yes", "qr", "Travel", "amount=1.00", "currency=EUR")[-1]["payload"]
    with disk.full():
        assert on_disk.error("issuer", "verify", payload, code=2)["code"] == "storageFailure"
    assert on_disk.json("issuer", "verify", payload)[0]["outcome"] == "approved"


def test_a_recording_or_a_report_that_cannot_be_written_fails_the_run(
    seshell: Seshell, disk: disks.Disk, tmp_path: Path
) -> None:
    script = tmp_path / "job.sesh"
    script.write_text("expect 1 == 1\n")
    with disk.full():
        assert "No space" in seshell.run("--record", f"{disk.path}/trace", "provision", BADGE, code=2).stderr
        assert "No space" in seshell.run("run", str(script), "--junit", f"{disk.path}/xml", code=1).stderr
    assert seshell.names() == []


def test_a_card_in_use_is_waited_for_and_not_deleted(seshell: Seshell) -> None:
    with seshell.start("--json") as holder:
        assert ask(holder, f"provision {BADGE} --name Office")["ok"] and ask(holder, "wired Office")["ok"]
        waiting = seshell.start("--json", "list")
        error = seshell.error("--yes", "virtual", "delete", "default", code=3)
        assert "Another program" in error["message"]
        holder.kill()
    assert '"Office"' in waiting.communicate(timeout=20)[0]


def test_pcscd_restarts_under_a_session(seshell: Seshell, tmp_path: Path) -> None:
    host = replace(seshell, reader=None)
    with host.start("--json", "--reader", "0") as shell:
        with pcscd.daemon(tmp_path / "first"):
            server = host.start("virtual", "serve", "--vpcd", pcscd.address())
            pcscd.wait_until(lambda: pcscd.holds_card(host))
            assert ask(shell, f"provision {BADGE} --name Office")["ok"] and ask(shell, "wired Office")["ok"]
        assert "vpcd" in server.communicate(timeout=20)[1]
        error = ask(shell, "80E2800001AA")["error"]
        assert (error["code"], error["outcome"]) == ("serviceUnavailable", "unknown")
        assert ask(shell, "status")["state"] == "management"
        assert ask(shell, "list")["error"]["code"] == "serviceUnavailable"
        with pcscd.daemon(tmp_path / "second"), pcscd.card(host):
            assert ask(shell, "wired Office")["ok"] and ask(shell, "end")["ok"]


def test_a_card_that_is_silent_from_the_start(host: Seshell) -> None:
    with pcscd.card(host) as server:
        host.run("provision", BADGE, "--name", "Office")
        server.send_signal(signal.SIGSTOP)
        error = host.error("--timeout", "0.5", "--yes", "delete", "Office", code=3)
        assert "answer" in error["message"], error
        server.send_signal(signal.SIGCONT)
        pcscd.wait_for_reset(host)
        assert host.names() == ["Office"]


@pytest.mark.parametrize("mode", [[], ["--json"]])
def test_output_that_takes_nothing_stops_the_run_and_keeps_its_work(
    seshell: Seshell, mode: list[str]
) -> None:
    job = f"provision {BADGE} --name First; provision {BADGE} --name Second"
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [PROGRAM, *mode, "-c", job],
            env=seshell.environment,
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert result.returncode == 1
    assert "Cannot write to standard output: No space" in result.stderr
    assert seshell.names() == ["First"]


@pytest.mark.parametrize("closed", [">&-", "2>&-", ">&- 2>&- <&-"])
def test_closed_descriptors_never_lead_into_a_file(seshell: Seshell, tmp_path: Path, closed: str) -> None:
    recording = tmp_path / "trace"
    command = [PROGRAM, "--trace", "--record", str(recording), "provision", BADGE, "--name", "Office"]
    result = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *command], env=seshell.environment)
    assert result.returncode == (0 if closed == "2>&-" else 1)
    assert "Provisioned" not in recording.read_text() and "# plain" not in recording.read_text()
    assert seshell.names() == ["Office"]


def test_a_batch_whose_output_closes_resumes(used: Seshell) -> None:
    with used.start(*samples.BATCH.split()) as process:
        assert process.stdout and process.stderr
        process.stdout.close()
        assert "Cannot write to standard output" in process.stderr.read()
    assert process.returncode == 1
    assert used.json(*samples.BATCH.split())[-1]["issued"] == 2

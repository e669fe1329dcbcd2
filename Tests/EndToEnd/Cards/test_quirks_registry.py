"""Cards whose registry comes in odd forms, or not whole. SCP02 leaves their answers without an R-MAC."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from harness import BADGE, BADGE_CAP, MAIN_JOB, OPENED, Seshell
from misbehaving import Card, Relay, misbehaving_card
from uicc import Uicc, in_one_template, templates, tlv

NAMES = [f"Door{number}" for number in range(7)]
SEVEN_BADGES = "; ".join(f"provision {BADGE} --name {name}" for name in NAMES)
PACKAGE, MODULE = "F05345534801", "F0534553480100"


@pytest.fixture
def relay(host: Seshell) -> Iterator[Relay]:
    with misbehaving_card(host, "--scp", "02") as made:
        yield made


@pytest.fixture
def t0_relay(host: Seshell) -> Iterator[Relay]:
    with misbehaving_card(host, "--scp", "02", "--protocol", "T=0") as made:
        yield made


def recorded_names(host: Seshell) -> list[str]:
    with closing(sqlite3.connect(host.home / "registry.db")) as registry:
        return [name for (name,) in registry.execute("SELECT name FROM credentials ORDER BY name")]


def applications(host: Seshell) -> list[str]:
    return [entry["aid"] for entry in host.json("gp", "list")[0]["applications"]]


def listing_of(host: Seshell, relay: Relay, *pages: str) -> Any:
    rest = list(pages)
    relay.rewrite("84F240", lambda _: rest.pop(0))
    return host.json("gp", "list")[0]


def entry(digit: int, rest: str = "9F700107") -> str:
    return tlv("4F", f"F00000000{digit}") + rest


def test_under_t0_a_page_is_fetched_after_its_bare_6310(host: Seshell, t0_relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    t0_relay.misbehave(Uicc())
    assert host.names() == NAMES
    first_page = next(i for i, command in enumerate(t0_relay.commands) if command.startswith("84F24002"))
    fetch, corrected, next_page = t0_relay.commands[first_page + 1 : first_page + 4]
    assert (fetch, corrected[:8], next_page[:8]) == ("00C0000000", "00C00000", "84F24003")
    host.run("provision", BADGE, "--name", "Extra")
    assert recorded_names(host) == [*NAMES, "Extra"]


def test_an_empty_6310_page_is_not_taken_for_a_whole_one(host: Seshell, t0_relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    t0_relay.misbehave(Uicc(gives_waiting_data=False))
    assert host.json("gp", "list")[0]["complete"] is False
    for command in [["list"], ["provision", BADGE], ["delete", "Door0", "--yes"]]:
        assert "cut its registry short" in host.error(*command, code=1)["message"]
    assert recorded_names(host) == NAMES


@pytest.mark.parametrize("last", ["6A88", "9000"])
def test_a_page_that_is_announced_and_not_given(host: Seshell, relay: Relay, last: str) -> None:
    assert listing_of(host, relay, tlv("E3", entry(1)) + "6310", last)["complete"] is False


def test_a_listing_that_ends_early_with_no_sign_loses_no_record(host: Seshell, relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    relay.rewrite("84F240", lambda answer: answer[:-4] + "9000")
    listed = host.run("list")
    assert "leaves out" in listed.stderr
    assert all(name in listed.stdout for name in NAMES)
    host.run("--yes", "-c", f"provision {BADGE} --name Extra; delete Door6")
    relay.misbehave(lambda command, card: card(command))
    assert host.names() == recorded_names(host) == [*NAMES[:6], "Extra"]


def instances(host: Seshell) -> list[str]:
    return [each["instances"][0]["instanceAID"] for each in host.json("list")[0]["credentials"]]


def end_listings_early(relay: Relay) -> None:
    relay.rewrite("84F240", lambda answer: answer[:-4] + "9000" if answer.endswith("6310") else answer)


def test_locked_credentials_beyond_such_an_end_keep_their_records(host: Seshell, relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    host.run("-c", "; ".join(f"gp lock {instance}" for instance in instances(host)))
    end_listings_early(relay)
    host.run("provision", BADGE, "--name", "Extra")
    assert recorded_names(host) == [*NAMES, "Extra"]


def test_a_card_that_does_not_search_by_aid_is_asked_by_select(host: Seshell, relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    relay.rewrite("84F240", lambda answer: answer[:-4] + "9000" if answer.endswith("6310") else "6A80")
    assert host.names() == NAMES


def test_consent_and_the_log_name_the_credentials_beyond_such_an_end(host: Seshell, relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    end_listings_early(relay)
    assert ", ".join(NAMES) in host.error("gp", "install", BADGE_CAP, "--replace", code=1)["message"]
    host.run("gp", "install", BADGE_CAP, "--replace", "--yes")
    assert [event["name"] for event in host.json("log")[0]["entries"] if event["action"] == "lost"] == NAMES


@pytest.mark.parametrize("has_fci", [False, True])
def test_a_card_that_accepts_any_select_shows_no_deleted_credential(
    host: Seshell, relay: Relay, tmp_path: Path, has_fci: bool
) -> None:
    def accept_any(command: str, card: Card) -> str:
        answer = card(command)
        if command.startswith("00A4") and answer == "6A82":
            return card("00A4040000") if has_fci else "9000"
        return answer

    host.run("-c", f"provision {BADGE} --name Gone; provision {BADGE} --name Kept")
    replace(host, home=tmp_path / "elsewhere").run("gp", "delete", instances(host)[0], "--yes")
    relay.misbehave(accept_any)
    assert host.names() == ["Kept"]


def test_a_credential_that_overflows_the_listing_is_kept(host: Seshell, relay: Relay) -> None:
    relay.rewrite("84F240", lambda answer: answer[:-10] + "9000" if relay.sent("84E60C") else answer)
    host.run("provision", BADGE, "--name", "Office")
    assert not relay.sent("84E4")


def test_another_domains_listing_loses_no_record(seshell: Seshell) -> None:
    domain = "F000000000D1"
    seshell.run("-c", f"provision {BADGE} --name Office; gp create-domain {domain}")
    seshell.run("--sd", domain, "provision", BADGE, code=1)
    assert seshell.names() == ["Office"]


def test_a_credential_that_is_really_gone_is_forgotten(seshell: Seshell) -> None:
    seshell.run("-c", "virtual create default; virtual snapshot blank")
    seshell.run("provision", BADGE, "--name", "Office")
    seshell.run("virtual", "restore", "blank", "--yes")
    seshell.run("provision", BADGE, "--name", "Other")
    assert recorded_names(seshell) == ["Other"]


def test_one_template_holds_every_entry(host: Seshell, relay: Relay) -> None:
    host.run("-c", SEVEN_BADGES)
    before = host.json("gp", "list")
    relay.rewrite("84F2", lambda answer: in_one_template(answer[:-4]) + answer[-4:])
    assert host.json("gp", "list") == before
    assert host.names() == NAMES


def test_one_template_that_is_cut_shows_its_whole_entries(host: Seshell, relay: Relay) -> None:
    listing = listing_of(host, relay, tlv("E3", entry(1) + entry(2) + entry(3))[:-4] + "9000")
    assert [found["aid"] for found in listing["applications"]] == ["F000000001", "F000000002"]
    assert listing["complete"] is False


@pytest.mark.parametrize("odd", ["9F7000", "C400", "C402AABB", "8400", "CC01AA", "C505AA"])
def test_an_odd_object_is_shown_raw(host: Seshell, relay: Relay, odd: str) -> None:
    listing = listing_of(host, relay, tlv("E3", entry(1, odd)) + tlv("E3", entry(2)) + "9000")
    found = [(item["aid"], item["unreadable"]) for item in listing["applications"]]
    assert found == [("F000000001", odd), ("F000000002", None)]
    assert listing["complete"] is True


@pytest.mark.parametrize("odd", ["4F009F700107", "4F02AABB", "9F700107"])
def test_an_entry_with_no_usable_aid_is_shown_raw(host: Seshell, relay: Relay, odd: str) -> None:
    page = tlv("E3", entry(1)) + tlv("E3", odd) + "E300" + tlv("E3", entry(2)) + "9000"
    listing = listing_of(host, relay, page)
    assert [found["aid"] for found in listing["applications"]] == ["F000000001", "F000000002"]
    assert (listing["unreadable"], listing["complete"]) == ([odd], True)
    relay.rewrite("84F240", lambda _: page)
    assert odd in host.run("gp", "list").stdout


def test_an_empty_aid_in_the_legacy_format(host: Seshell, relay: Relay) -> None:
    listing = listing_of(host, relay, "05F0000000010700" + "000700" + "05F0000000020700" + "9000")
    assert [found["aid"] for found in listing["applications"]] == ["F000000001", "F000000002"]
    assert listing["unreadable"] == ["000700"]


def test_a_contactless_list_that_is_cut_is_an_error(host: Seshell, relay: Relay) -> None:
    host.run("provision", BADGE)
    relay.rewrite("80F240", lambda answer: answer[:-10] + "9000")
    assert host.error("gp", "crs", "list", code=1)["code"] == "invalidResponse"


def without_cascade(command: str, card: Card) -> str:
    """The card never sees the command, so the session ends, as it does on many cards."""
    return "6A86" if command.startswith("84E40080") else card(command)


def test_an_application_is_deleted_without_the_cascade_flag(host: Seshell, relay: Relay) -> None:
    host.run("gp", "install", BADGE_CAP)
    relay.misbehave(without_cascade)
    host.run("gp", "delete", MODULE, "--cascade", "--yes")
    assert [command[6:8] for command in relay.sent("84E4")] == ["00"]


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_card_with_no_cascade_loses_the_applications_one_by_one(
    host: Seshell, relay: Relay, is_legacy: bool
) -> None:
    def old_card(command: str, card: Card) -> str:
        answer = without_cascade(command, card)
        return "6A86" if is_legacy and command[:4] == "84F2" and command[6:8] == "02" else answer

    blank = applications(host)
    host.run("-c", f"gp install {BADGE_CAP}; provision {BADGE} --name Office")
    relay.misbehave(old_card)
    host.run("gp", "install", BADGE_CAP, "--replace", "--yes")
    assert [command[6:8] for command in relay.sent("84E4")] == ["80", "00", "00", "00"]
    assert applications(host) == [*blank, MODULE]
    assert recorded_names(host) == []


def test_a_deletion_that_stops_halfway_names_what_went(host: Seshell, relay: Relay) -> None:
    host.run("provision", BADGE, "--name", "Office")
    relay.misbehave(
        lambda command, card: (
            "6985"
            if command.startswith("84E40000") and relay.sent("84E40000")[1:]
            else without_cascade(command, card)
        )
    )
    message = host.error("gp", "install", BADGE_CAP, "--replace", "--yes", code=1)["message"]
    assert "deleted already" in message
    assert "Office" in message


@pytest.mark.parametrize(("mode", "flags"), [("mode_201", ["00", "00"]), ("mode_211", ["80", "00", "00"])])
def test_gpshell_deletes_on_a_card_with_no_cascade(
    host: Seshell, relay: Relay, tmp_path: Path, mode: str, flags: list[str]
) -> None:
    key = "0F1E2D3C4B5A69788796A5B4C3D2E1F0"
    host.run("key", "import", "site", "--type", "scp", stdin=key)
    host.run("--yes", "-c", f"gp install {BADGE_CAP}; gp put-keys site")
    script = tmp_path / "delete.txt"
    script.write_text(f"{mode}\ncard_connect\nopen_sc -security 1 -key {key}\ndelete -AID {PACKAGE}\n")
    relay.misbehave(without_cascade)
    replace(host, home=tmp_path / "without keys").run("--yes", "run", str(script))
    assert [command[6:8] for command in relay.sent("84E4")] == flags
    assert MODULE not in applications(host)


@pytest.mark.parametrize("success", ["9000", "9110", "9F10"])
def test_a_uiccs_recording_is_decoded(host: Seshell, tmp_path: Path, success: str) -> None:
    recording = str(tmp_path / "uicc.trace")
    with misbehaving_card(host, "--protocol", "T=0") as relay:
        host.run("-c", SEVEN_BADGES)
        expected = instances(host)
        relay.misbehave(Uicc(success))
        host.run("--record", recording, "gp", "list")
    decoded = host.run("decode", "trace", recording, "--keys", "@test").stdout
    assert "GET RESPONSE" not in decoded
    assert all(instance in decoded for instance in expected)
    assert "Unchecked: 0" in decoded


@pytest.mark.parametrize("success", ["9110", "9F10"])
def test_the_main_job_on_a_t0_card_with_every_quirk(host: Seshell, t0_relay: Relay, success: str) -> None:
    def odd_page(page: str) -> str:
        return tlv("E3", "4F00" + "".join(templates(page)) + "CE00")

    host.run("-c", SEVEN_BADGES)
    uicc = Uicc(success, odd_page)
    t0_relay.misbehave(lambda command, card: uicc(command, lambda passed: without_cascade(passed, card)))
    assert OPENED in host.run("--yes", "run", MAIN_JOB).stdout
    assert t0_relay.sent("84F24003")
    assert host.names() == recorded_names(host) == NAMES

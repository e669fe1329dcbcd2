"""Cards that say success, or find their domain, in other ways than the usual ones."""

from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import BADGE, BADGE_CAP, ISSUE, ROOT, Seshell
from misbehaving import Card, Relay, misbehaving_card
from uicc import tlv

PLAIN = ["--level", "01"]
PACKAGE, MODULE, ISSUER_DOMAIN = "F05345534801", "F0534553480100", "A000000151000000"
ECHO_CAP = str(ROOT / "Tests/Applets/Echo/Echo.cap")
OPEN = "mode_211\ncard_connect\nselect -AID A000000151000000\nopen_sc -security 1\n"


@pytest.fixture
def relay(host: Seshell) -> Iterator[Relay]:
    with misbehaving_card(host) as made:
        yield made


def ending_in(status: str, relay: Relay, prefix: str) -> None:
    relay.rewrite(prefix, lambda answer: answer[:-4] + status if answer.endswith("9000") else answer)


def script(folder: Path, text: str) -> str:
    (folder / "script.txt").write_text(text)
    return str(folder / "script.txt")


@pytest.mark.parametrize("status", ["9110", "9F10"])
@pytest.mark.parametrize("level", ["01", "33"])
def test_a_uiccs_success_is_success(host: Seshell, relay: Relay, status: str, level: str) -> None:
    ending_in(status, relay, "8")
    host.run("key", "generate", "site", "--type", "scp")
    host.run("--level", level, "--yes", "-c", f"gp install {ECHO_CAP}; gp put-keys site; {ISSUE}")
    assert not relay.sent("84E4")
    assert host.names() == ["Office"]
    host.run("-c", "raw; select; 80CA9F7F00; 80CA9F7F00 --expect 9000")


@pytest.mark.parametrize("status", ["9200", "9E10", "6200"])
def test_nothing_is_undone_after_a_status_that_is_no_refusal(
    host: Seshell, relay: Relay, status: str
) -> None:
    ending_in(status, relay, "84E60C")
    for command in [["gp", "install", ECHO_CAP], ["provision", BADGE, "--name", "Office"]]:
        assert host.error(*PLAIN, *command, code=3)["outcome"] == "unknown"
    assert not relay.sent("84E4")
    assert host.json("recover")[0]["recovered"][0]["result"] == "installed"
    host.run("key", "generate", "site", "--type", "scp")
    ending_in(status, relay, "84D8")
    assert "old keys" not in host.error(*PLAIN, "--yes", "gp", "put-keys", "site", code=3)["message"]
    host.run("gp", "list")


def test_a_bare_success_cannot_stand_in_for_an_r_mac(host: Seshell, relay: Relay) -> None:
    relay.rewrite("84E60C", lambda _: "9110")
    assert host.error("gp", "install", ECHO_CAP, code=3)["outcome"] == "unknown"
    assert not relay.sent("84E4")


def test_a_sims_data_is_fetched_only_if_le_asks_for_it(host: Seshell, relay: Relay) -> None:
    relay.misbehave(lambda command, card: "CAFE9000" if command == "A0C0000002" else "9F02")
    answers = host.json("-c", "raw; A0A40000023F00; A0A40000023F0000")[1:]
    assert [(answer["data"], answer["sw"]) for answer in answers] == [("", "9F02"), ("CAFE", "9F02")]


def test_a_desfire_error_is_no_success(host: Seshell, relay: Relay, tmp_path: Path) -> None:
    relay.answer("90", "91AE")
    gpshell = script(tmp_path, "card_connect\nsend_apdu -APDU 900A0000010000\n")
    assert host.error("run", gpshell, code=1)["sw"] == "91AE"
    assert host.error("-c", "raw; 900A0000010000", code=1)["sw"] == "91AE"


def test_every_command_that_is_due_an_r_mac_has_le(host: Seshell, relay: Relay) -> None:
    host.run("-c", f"{ISSUE}; gp store-data 4203123456 --format tlv; gp install {ECHO_CAP}")
    host.run("gp", "lock", host.json("gp", "list")[0]["applications"][-1]["aid"])
    wrapped = [command for command in relay.sent("84") if not command.startswith("8482")]
    assert {"E2", "F0"} <= {command[2:4] for command in wrapped}
    assert all(command[10 + 2 * int(command[8:10], 16) :] == "00" for command in wrapped)


def test_data_that_comes_with_a_warning_is_kept(host: Seshell, relay: Relay, tmp_path: Path) -> None:
    relay.answer("00B0", "CAFE6282")
    for commands in ["raw; 00B0000000", "raw; 00B0000000 --expect 9000"]:
        assert "CAFE" in host.run("-c", commands, code=1).stderr
        assert host.error("-c", commands, code=1)["data"] == "CAFE"
    gpshell = script(tmp_path, "card_connect\nsend_apdu -APDU 00B0000000\n")
    assert host.error("run", gpshell, code=1)["data"] == "CAFE"
    ending_in("6282", relay, "80CA00E0")
    assert len(host.json("gp", "info")[0]["keys"]) == 3


def test_a_card_number_in_such_data_is_masked(host: Seshell, relay: Relay) -> None:
    relay.answer("00B2", "5A0841111111111111116282")
    assert "4111111111111111" not in host.run("-c", "raw; 00B2010C00", code=1).stderr


def test_a_locked_cards_domain_is_noted_and_used(seshell: Seshell, tmp_path: Path) -> None:
    card = seshell.json("info")[0]["card"]
    seshell.run("--yes", "-c", f"gp life-cycle secured --irreversible {card}; gp life-cycle locked")
    assert "card is locked" in seshell.run("gp", "list").stderr
    done = seshell.run("run", script(tmp_path, OPEN + "get_status -element 80\n"))
    assert "card is locked" in done.stderr
    assert "CARD_LOCKED" in done.stdout
    assert seshell.json("-c", f"raw; select {ISSUER_DOMAIN}; secure open")[1]["sw"] == "6283"


def test_the_issuer_domain_has_seven_bytes(host: Seshell) -> None:
    with misbehaving_card(host, "--domain", ISSUER_DOMAIN[:14]) as relay:
        relay.answer("00A4040000", "6A82")
        assert host.json("gp", "list")[0]["domains"][0]["aid"] == ISSUER_DOMAIN[:14]


def test_the_issuer_domain_has_a_longer_aid_and_a_plain_fci(host: Seshell) -> None:
    longer = ISSUER_DOMAIN + "01"
    with misbehaving_card(host, "--domain", longer) as relay:
        relay.rewrite(
            "00A4", lambda answer: tlv("6F", tlv("84", longer)) + "9000" if longer in answer else answer
        )
        assert host.json("gp", "list")[0]["domains"][0]["aid"] == longer


@pytest.mark.parametrize("greeting", ["9000", "4649444F5F325F309000", "6F078405D2760000859000"])
@pytest.mark.parametrize("has_fci", [True, False])
def test_a_default_applet_answers_every_select(host: Seshell, greeting: str, has_fci: bool) -> None:
    visa = "A000000003000000"
    is_domain_selected = False

    def eager_applet(command: str, card: Card) -> str:
        nonlocal is_domain_selected
        if command.startswith("00A4") and visa in command:
            is_domain_selected = True
            answer = card(command)
            return answer if has_fci else "9000"
        if is_domain_selected:
            return card(command)
        return greeting if command.startswith("00A4") else "6D00"

    with misbehaving_card(host, "--domain", visa) as relay:
        relay.misbehave(eager_applet)
        assert host.json("gp", "list")[0]["domains"][0]["aid"] == visa
        assert len(relay.sent("8050")) == 1


def test_an_unfused_jcop_is_named(host: Seshell, relay: Relay) -> None:
    identity = "04310033000000004E5830313143000339F8736A82"
    relay.misbehave(lambda command, card: identity if "A000000167413000FF" in command else "6A82")
    assert "unfused JCOP" in host.error("gp", "list", code=1)["message"]
    relay.answer("", "6A82")
    assert "JCOP" not in host.error("gp", "list", code=1)["message"]


@pytest.mark.parametrize("status", ["6982", "6983"])
def test_a_card_that_has_locked_itself_is_named(host: Seshell, relay: Relay, status: str) -> None:
    relay.answer("8050", status)
    assert "locked itself" in host.error("gp", "list", code=1)["message"]


def test_info_shows_the_reader_and_atr_of_any_card(host: Seshell, relay: Relay) -> None:
    usual = host.json("info")[0]
    relay.answer("", "6E00")
    info = host.json("info")[0]
    assert (info["reader"], info["atr"], info["card"]) == (usual["reader"], usual["atr"], None)
    done = host.run("info")
    assert usual["atr"] in done.stdout
    assert "no GlobalPlatform issuer domain" in done.stderr


def test_a_one_byte_answer_is_no_removal(host: Seshell, relay: Relay) -> None:
    atr = host.json("info")[0]["atr"]
    relay.answer("", "90")
    errors = host.run("info", code=3).stderr
    assert "one byte" in errors
    assert "removed" not in errors
    assert atr in errors


@pytest.mark.parametrize("place", ["fci", "data"])
def test_a_new_domain_gets_the_announced_implementation(host: Seshell, place: str) -> None:
    recognition = tlv("73", tlv("06", "2A864886FC6B01") + tlv("64", tlv("06", "2A864886FC6B040215")))

    def announce(command: str, card: Card) -> str:
        answer = card(command)
        if command.startswith("00A4"):
            proprietary = (recognition if place == "fci" else "") + "9F6501FF"
            return tlv("6F", tlv("84", ISSUER_DOMAIN) + tlv("A5", proprietary)) + "9000"
        return tlv("66", recognition) + "9000" if command[2:8] == "CA0066" else answer

    with misbehaving_card(host, "--scp", "02") as relay:
        relay.misbehave(announce)
        host.run(*PLAIN, "gp", "create-domain", "F000000000D1")
        assert "81020215" in relay.sent("84E60C")[0]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        (["--params", "AA", "--uicc-params", "8000"], "C901AAEA028000"),
        (["--system-params", "C7020000", "--uicc-params", "8000"], "C900EF04C7020000EA028000"),
        (["--install-params", "EA028000C901AA"], "EA028000C901AA"),
    ],
)
def test_a_toolkit_applets_parameters(host: Seshell, relay: Relay, options: list[str], field: str) -> None:
    host.run(*PLAIN, "gp", "install", BADGE_CAP, *options)
    host.run(*PLAIN, "gp", "instantiate", PACKAGE, MODULE, "F000000001", *options)
    assert [tlv("", field) in command for command in relay.sent("84E60C")] == [True, True]


def test_gpshells_options_for_those_parameters(host: Seshell, relay: Relay, tmp_path: Path) -> None:
    line = f"install -file {BADGE_CAP} -instParam AA -sdParam BB -uiccSystemSpecParam 8000 -simSpecParam 01\n"
    host.run("run", script(tmp_path, OPEN + line))
    assert tlv("", "C902AABB" + "EF03CA0101" + "EA028000") in relay.sent("84E60C")[0]


def test_parameters_that_are_given_twice_over(seshell: Seshell) -> None:
    both = ["--params", "AA", "--install-params", "C900"]
    assert "whole field" in seshell.error("gp", "install", ECHO_CAP, *both, code=2)["message"]
    assert "--install-params" in seshell.run("gp", "install", ECHO_CAP, "--params", "C901AA").stderr
    assert "--install-params" not in seshell.run("gp", "install", BADGE_CAP, "--params", "AABB").stderr

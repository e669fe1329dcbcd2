"""Never brick a card, and never lose a key."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from harness import BADGE_CAP, ISSUE, ROOT, Seshell
from misbehaving import misbehaving_card


def identity(seshell: Seshell) -> str:
    return str(seshell.json("info")[0]["card"])


def versions(seshell: Seshell) -> set[str]:
    return {key["version"] for key in seshell.json("gp", "info")[0]["keys"] or []}


@pytest.mark.parametrize(("scp", "method"), [("01", "visa2"), ("02", "emv"), ("03", "kdf3")])
def test_the_key_set_that_fits_is_named_and_then_remembered(seshell: Seshell, scp: str, method: str) -> None:
    seshell.run("-c", "key generate first --type scp; key generate site --type scp")
    seshell.run("virtual", "create", "default", "--scp", scp, "--card-keys", "site", "--diversify", method)
    errors = seshell.run("--trace", "gp", "list", code=4).stderr
    assert f"use --keys site:{method}" in errors
    assert [line for line in errors.splitlines() if line.startswith("> ")][-1].startswith("> 8050")
    seshell.run("--keys", f"site:{method}", "gp", "list")
    seshell.run("gp", "list")
    assert identity(seshell) in seshell.error("key", "delete", "site", "--yes", code=1)["message"]


def test_three_failures_stop_everything_until_forced(seshell: Seshell) -> None:
    seshell.run("key", "generate", "wrong", "--type", "scp")
    for command in [["list"], ["-c", "raw; secure open"], ["gp", "list"]]:
        assert "--keys @test" in seshell.error("--keys", "wrong", *command, code=4)["message"]
    refused = seshell.run("--trace", "list", code=1).stderr
    assert "--force" in refused
    assert "> 8050" not in refused
    replace(seshell, reader="virtual:another").run("list")
    seshell.run("list", "--force")
    seshell.run("list")


def test_securing_and_terminating_need_the_cards_identity(seshell: Seshell) -> None:
    def state() -> str:
        return str(seshell.json("gp", "list")[0]["domains"][0]["state"])

    card = identity(seshell)
    for step in ["initialized", "secured", "terminated"]:
        for consent in [["--yes"], ["--yes", "--irreversible", card[:-1] + "X"]]:
            assert card in seshell.error("gp", "life-cycle", step, *consent, code=1)["message"]
    assert state() == "OP_READY"
    seshell.run("gp", "life-cycle", "secured", "--irreversible", card)
    seshell.run("gp", "life-cycle", "locked", "--yes")
    assert state() == "CARD_LOCKED"
    seshell.run("gp", "life-cycle", "secured")
    assert state() == "SECURED"
    seshell.run("gp", "life-cycle", "terminated", "--irreversible", card)
    seshell.run("gp", "install", BADGE_CAP, code=1)


def test_the_last_key_set_goes_only_with_the_cards_identity(seshell: Seshell) -> None:
    seshell.run(
        "--yes",
        "-c",
        "key generate a --type scp; key generate b --type scp; gp put-keys a; gp put-keys b --add",
    )
    assert versions(seshell) == {"01", "02"}
    seshell.run("gp", "list", "--key-version", "02")
    seshell.run("--yes", "-c", "gp delete-keys 01; key delete a; gp list")
    for part in [[], ["--id", "03"]]:
        assert (
            identity(seshell) in seshell.error("gp", "delete-keys", "02", *part, "--yes", code=1)["message"]
        )
    assert versions(seshell) == {"02"}
    seshell.run("gp", "delete-keys", "02", "--irreversible", identity(seshell))
    assert versions(seshell) == set()


def test_changes_that_could_lose_the_keys_are_refused(seshell: Seshell) -> None:
    seshell.run("key", "generate", "single", "--type", "aes")
    assert "factory" in seshell.error("gp", "put-key", "single", "--version", "71", code=1)["message"]
    assert "put-keys" in seshell.error("gp", "put-key", "single", "--version", "01", code=2)["message"]
    seshell.run("gp", "put-keys", "@test", "--yes")
    test_key = bytes(range(0x40, 0x50)).hex()
    seshell.run("key", "import", "twin", "--type", "scp", stdin=f"{'11' * 16} {test_key} {'22' * 16}")
    assert "--new-version" in seshell.error("gp", "put-keys", "twin", "--yes", code=2)["message"]
    seshell.run("--yes", "-c", "gp put-keys twin --new-version 02; gp list")


def test_an_issuer_key_stays_while_a_credential_needs_it(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    for label in ["issuer-ecdh", "issuer-ca"]:
        assert identity(seshell) in seshell.error("key", "delete", label, "--yes", code=1)["message"]
    seshell.run("--yes", "-c", "delete Office; key delete issuer-ecdh")


TWO_SETS = "key generate a --type scp; key generate b --type scp; gp put-keys a; gp put-keys b --add"


@pytest.mark.parametrize(
    "damage", ["gp delete-keys 02 --id 02", "key delete b --irreversible CARD; key generate b --type scp"]
)
def test_a_set_that_no_longer_works_is_no_reason_to_delete_the_other(seshell: Seshell, damage: str) -> None:
    seshell.run(
        "--yes", "-c", f"{TWO_SETS}; gp list --key-version 01; {damage.replace('CARD', identity(seshell))}"
    )
    assert identity(seshell) in seshell.error("gp", "delete-keys", "01", "--yes", code=1)["message"]
    seshell.run("gp", "list")


def test_the_version_that_worked_is_asked_for_again(seshell: Seshell) -> None:
    seshell.run("--yes", "-c", f"{TWO_SETS}; key delete a --irreversible {identity(seshell)}")
    assert seshell.json("-c", "raw; secure open")[1]["keyVersion"] == "02"


def test_another_domain_does_not_clear_the_issuers_failures(seshell: Seshell) -> None:
    seshell.run("-c", "key generate wrong --type scp; gp create-domain F000000000D1")
    for _ in range(2):
        seshell.run("--keys", "wrong", "gp", "list", code=4)
    seshell.run("--sd", "F000000000D1", "gp", "list")
    seshell.run("--keys", "wrong", "gp", "list", code=4)
    assert seshell.error("gp", "list", code=1)["code"] == "tooManyFailures"


def test_keys_are_kept_when_the_answer_to_put_key_cannot_be_fetched(host: Seshell) -> None:
    host.run("key", "generate", "a", "--type", "scp")
    with misbehaving_card(host, "--protocol", "T=0") as relay:
        relay.misbehave(
            lambda command, card: "6F00" if relay.sent("84D8") and command[2:4] == "C0" else card(command)
        )
        assert host.error("gp", "put-keys", "a", "--yes", code=3)["outcome"] == "unknown"
        assert "--irreversible" in host.error("key", "delete", "a", "--yes", code=1)["message"]
        relay.misbehave(lambda command, card: card(command))
        host.run("gp", "list")


def test_keys_follow_a_card_whose_identity_is_changed(host: Seshell) -> None:
    with misbehaving_card(host) as relay:
        relay.answer("80CA9F7F", "6A88")
        host.run("--yes", "-c", "key generate a --type scp; gp put-keys a")
        assert (
            "now known as CIN-123456" in host.run("gp", "store-data", "4203123456", "--format", "tlv").stderr
        )
        host.run("gp", "list")


def test_gp_reaches_a_credentials_own_domain(seshell: Seshell, tmp_path: Path) -> None:
    manifest = Path(shutil.copytree(ROOT / "Applets/Badge", tmp_path / "Badge")) / "bundle.json"
    own = '{"aidPrefix": "F0534553480102", "masterKey": "domains"}'
    manifest.write_text(manifest.read_text().replace('"issuer"', own))
    seshell.run("--yes", "-c", f"catalog add {manifest.parent}; {ISSUE}")
    domain = seshell.json("list")[0]["credentials"][0]["instances"][0]["securityDomainAID"]
    for _ in range(2):
        assert seshell.json("--sd", domain, "gp", "list")[0]["applications"][0]["loadFile"] == "F05345534801"

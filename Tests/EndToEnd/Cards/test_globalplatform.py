"""The `gp` commands and the secure channels, on the virtual element."""

from typing import Any

import pytest
from harness import BADGE_CAP, ISSUE, Seshell

PACKAGE, MODULE, DOMAIN = "F05345534801", "F0534553480100", "F000000000D1"
STATUS = "80F28002024F0000"


def entry(seshell: Seshell, aid: str) -> Any:
    listing = seshell.json("gp", "list")[0]
    entries = listing["domains"] + listing["applications"] + listing["loadFiles"]
    return next((found for found in entries if found["aid"] == aid), None)


def commands(seshell: Seshell, *arguments: str) -> list[str]:
    lines = seshell.run("--trace", *arguments).stderr.splitlines()
    return [line[2:] for line in lines if line.startswith("> ")]


@pytest.mark.parametrize(
    ("create", "level", "protocol", "is_pseudo_random"),
    [
        (["--scp", "01"], "01", "SCP01", False),
        (["--scp", "01"], "03", "SCP01", False),
        (["--scp", "02", "--r-mac"], "10", "SCP02", False),
        (["--scp", "02", "--r-mac", "--protocol", "T=0"], "13", "SCP02", False),
        (["--scp", "02", "--pseudo-random"], "03", "SCP02", True),
        (["--s16"], "33", "SCP03", False),
        (["--s16", "--pseudo-random"], "13", "SCP03", True),
    ],
)
def test_each_protocol_installs_an_applet(
    seshell: Seshell, create: list[str], level: str, protocol: str, is_pseudo_random: bool
) -> None:
    seshell.run("virtual", "create", "default", *create)
    answers = seshell.json("--level", level, "-c", f"raw; secure open; 80CA123400 --expect 6A88; {STATUS}")
    assert (answers[1]["protocol"], answers[1]["level"]) == (protocol, level)
    assert answers[1]["pseudoRandomChallenge"] is is_pseudo_random
    seshell.run("--level", level, "gp", "install", BADGE_CAP)
    assert entry(seshell, MODULE)["state"] == "SELECTABLE"


@pytest.mark.parametrize("scp", ["02", "03"])
def test_each_logical_channel_has_its_own_secure_channel(seshell: Seshell, scp: str) -> None:
    seshell.run("virtual", "create", "default", "--scp", scp)
    script = f"raw; secure open; channel open; {STATUS} --expect 6982; secure open; {STATUS}; channel use 0"
    sent = commands(seshell, "-c", f"{script}; {STATUS}; 81{STATUS[2:]}; end")
    assert [command[:4] for command in sent[-4:-1]] == ["84F2", "85F2", "0170"]


@pytest.mark.parametrize("scp", ["02", "03"])
def test_load_is_extended_only_on_request(seshell: Seshell, scp: str) -> None:
    seshell.run("virtual", "create", "default", "--scp", scp)
    usual = [command for command in commands(seshell, "gp", "load", BADGE_CAP) if command[2:4] == "E8"]
    assert max(map(len, usual)) <= 2 * 261
    extended = commands(seshell, "gp", "install", BADGE_CAP, "--replace", "--yes", "--extended", "3000")
    assert sum(command[2:4] == "E8" for command in extended) == 2


def test_listing_and_installing_take_few_apdus(seshell: Seshell) -> None:
    assert len(commands(seshell, "gp", "list")) == 7
    sent = commands(seshell, "gp", "install", BADGE_CAP)
    assert [command[2:4] for command in sent if command[2:4] != "E8"] == ["A4", "CA", "50", "82", "E6", "E6"]


def test_instances_privileges_and_locks(seshell: Seshell) -> None:
    seshell.run("gp", "load", BADGE_CAP)
    seshell.run(
        "gp", "instantiate", PACKAGE, MODULE, "F000000001", "--privileges", "card-lock", "--params", "01"
    )
    assert entry(seshell, "F000000001")["privileges"] == ["CardLock"]
    seshell.run("gp", "update", "F000000001", "--privileges", "CardReset")
    assert entry(seshell, "F000000001")["privileges"] == ["CardReset"]
    # The default applet now answers first, and the issuer domain is still found.
    assert seshell.json("-c", "raw; 80CA010100 --expect any")[1]["sw"] == "6985"
    seshell.run("gp", "lock", "F000000001")
    assert entry(seshell, "F000000001")["state"] == "LOCKED"
    seshell.run("gp", "unlock", "F000000001")
    seshell.run("gp", "crs", "deactivate", "F000000001")
    states = {found["aid"]: found["state"] for found in seshell.json("gp", "crs", "list")[0]["applications"]}
    assert states["F000000001"] == "deactivated"
    assert "F000000002" in seshell.error("gp", "crs", "activate", "F000000002", code=1)["message"]
    seshell.run("gp", "delete", BADGE_CAP, "--cascade", "--yes")
    assert entry(seshell, PACKAGE) is None


def test_a_supplementary_domain_with_its_own_keys(seshell: Seshell) -> None:
    seshell.run("-c", "key generate card --type scp; key generate tenant --type scp; gp put-keys card --yes")
    seshell.run("-c", f"gp create-domain {DOMAIN}; gp put-keys tenant --sd {DOMAIN} --yes")
    assert entry(seshell, DOMAIN)["state"] == "PERSONALIZED"
    seshell.run("-c", f"gp install {BADGE_CAP}; gp extradite {MODULE} {DOMAIN}")
    assert entry(seshell, MODULE)["domain"] == DOMAIN
    seshell.run("-c", f"raw; select {MODULE}; secure open")
    assert (
        "--keys tenant"
        in seshell.error("--keys", "card", "-c", f"raw; select {MODULE}; secure open", code=4)["message"]
    )
    assert MODULE in seshell.error("gp", "delete", DOMAIN, "--yes", code=1)["message"]
    seshell.run("--yes", "-c", f"gp delete {MODULE}; gp delete {DOMAIN}; key delete tenant")
    seshell.run("--yes", "-c", f"gp create-domain {DOMAIN}; gp put-keys card --sd {DOMAIN}")


def test_store_data_and_info(seshell: Seshell) -> None:
    seshell.run("gp", "store-data", "4203123456", "--format", "tlv")
    before = seshell.json("gp", "info")[0]
    assert before["iin"] == "123456"
    assert [(key["id"], key["version"]) for key in before["keys"]] == [
        ("01", "FF"),
        ("02", "FF"),
        ("03", "FF"),
    ]
    seshell.run("gp", "install", BADGE_CAP)
    assert (
        seshell.json("gp", "info")[0]["resources"]["freePersistent"]
        < before["resources"]["freePersistent"] - 4000
    )


def test_replacing_a_load_file_names_the_credentials_that_go(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    assert (
        "lose the credentials Office"
        in seshell.error("gp", "install", BADGE_CAP, "--replace", code=1)["message"]
    )
    seshell.run("gp", "install", BADGE_CAP, "--replace", "--yes", "--domain", DOMAIN, code=1)
    assert seshell.names() == ["Office"]
    assert "Office" in seshell.run("gp", "install", BADGE_CAP, "--replace", "--yes").stderr
    assert seshell.names() == []


KEY_KINDS = ["--type aes", "--type ec", "--type ec --bits 384", "--type rsa --bits 2048"]


@pytest.mark.parametrize("kind", KEY_KINDS)
def test_dap_signing(seshell: Seshell, kind: str) -> None:
    seshell.run(
        "--yes",
        "-c",
        f"key generate dap {kind}; key generate other {kind};"
        f"gp create-domain {DOMAIN} --privileges DAPVerification;"
        f"gp put-keys @test --sd {DOMAIN}; gp put-key dap --version 73 --sd {DOMAIN}",
    )
    load = ["gp", "load", BADGE_CAP, "--domain", DOMAIN]
    assert "DAP" in seshell.error(*load, "--hash", "sha384", code=1)["message"]
    assert "DAP" in seshell.error(*load, "--dap-key", "other", code=1)["message"]
    whole = ["--hash", "sha384", "--descriptor"]
    signature = seshell.json(*load, "--dap-key", "dap", *whole, "--sign-only")[0]["dapSignature"]
    seshell.run(*load, "--dap-signature", signature, *whole[:2], code=1)
    seshell.run(*load, "--dap-signature", signature, *whole)
    seshell.run("gp", "install", *load[2:], "--dap-key", "dap", "--replace", "--yes")
    assert entry(seshell, PACKAGE)["domain"] == DOMAIN


@pytest.mark.parametrize(
    ("kind", "receipts"), list(zip(KEY_KINDS, ["aes", "des", "aes", "aes"], strict=True))
)
def test_delegated_management(seshell: Seshell, kind: str, receipts: str) -> None:
    seshell.run(
        "--yes",
        "-c",
        f"key generate tokens {kind}; key generate receipts --type {receipts}; key generate other --type aes;"
        "gp put-keys @test; gp put-key tokens --version 70; gp put-key receipts --version 71;"
        f"gp create-domain {DOMAIN} --privileges DelegatedManagement; gp put-keys @test --sd {DOMAIN}",
    )
    install = ["--sd", DOMAIN, "gp", "install", BADGE_CAP, "--hash", "sha384"]
    seshell.run(*install, code=1)
    # The issuer signs and checks with no card; the provider sends with neither key.
    issuer = ["--reader", "none", *install]
    tokens = seshell.json(*issuer, "--token-key", "tokens", "--sign-only")[0]["tokens"]
    given = [item["receipt"] for item in seshell.json(*install, "--token", ",".join(tokens))[0]["receipts"]]
    assert len(given) == 2
    seshell.run(*issuer, "--verify-receipt", ",".join(given), "--receipt-key", "receipts")
    seshell.run(*issuer, "--verify-receipt", ",".join(one[2:] for one in given), "--receipt-key", "receipts")
    seshell.run(*issuer, "--verify-receipt", ",".join(given), "--receipt-key", "other", code=4)
    seshell.run(*issuer, "--verify-receipt", ",".join(reversed(given)), "--receipt-key", "receipts", code=4)

    signed = ["--sd", DOMAIN, "--token-key", "tokens", "--receipt-key", "receipts", "--yes"]
    steps = [
        ["update", MODULE, "--privileges", "none"],
        ["instantiate", PACKAGE, MODULE, "F000000001"],
        ["delete", "F000000001"],
        ["extradite", MODULE, "A000000151000000"],
    ]
    receipts_seen = [seshell.json("gp", *step, *signed)[0]["receipts"][0] for step in steps]
    counters = [receipt["counter"] for receipt in receipts_seen if receipt["verified"]]
    assert counters == list(range(counters[0], counters[0] + 4))


def provision_scp11(seshell: Seshell, bits: int = 256) -> None:
    keys = "; ".join(
        f"key generate {label} --type ec --bits {bits}; key certify {label} --name {label}"
        for label in ["card", "host"]
    )
    places = "; ".join(
        f"gp put-key card --private --id {kid} --version 01; gp put-certificates card --id {kid} --version 01"
        for kid in ["11", "13"]
    )
    seshell.run(
        "--yes",
        "-c",
        f"{keys}; gp put-keys @test --new-version 20; {places}; gp put-key issuer-ca --id 10 --version 01",
    )


@pytest.mark.parametrize("bits", [256, 384, 521])
def test_scp11(seshell: Seshell, bits: int) -> None:
    provision_scp11(seshell, bits)
    variant_a = ["--scp11", "a", "--keys", "host", "--trust", "issuer-ca"]
    seshell.run(*variant_a, "gp", "install", BADGE_CAP)
    for label in ["host", "issuer-ca"]:
        assert "--irreversible" in seshell.error("key", "delete", label, "--yes", code=1)["message"]
    opened = seshell.json("--scp11", "b", "--trust", "card", "-c", "raw; secure open; 80CA00E000")
    assert opened[1]["protocol"] == "SCP11b"
    assert opened[2]["data"].startswith("E0")
    seshell.run("--scp11", "b", "--trust", "issuer-ca", "gp", "delete", MODULE, "--yes", code=1)

    seshell.run(
        "-c",
        "key generate rogue --type ec; key generate rogue-ca --type ec;"
        "key certify rogue --name rogue --ca rogue-ca",
    )
    assert "vouch" in seshell.error("--scp11", "b", "--trust", "rogue-ca", "gp", "list", code=4)["message"]
    assert (
        "host's certificate"
        in seshell.error(*variant_a[:3], "rogue", *variant_a[4:], "gp", "list", code=4)["message"]
    )

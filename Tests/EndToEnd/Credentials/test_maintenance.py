"""Maintenance before a tap."""

from harness import ISSUE, OPENED, ROOT, Seshell

READ = "wired Office; 80CA010200; 00B0000000"


def key_and_certificate(seshell: Seshell) -> list[str]:
    return [answer["data"] for answer in seshell.json("-c", READ)[1:]]


def issue_near_expiry(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    short = 'store 0201 ${certify("issuer-ca", data, "short", 5)} --last'
    seshell.run("-c", f"wired Office; 80CA010200; secure open; {short}")


def test_the_example_goes_from_maintenance_to_the_tap_without_a_reset(seshell: Seshell) -> None:
    issue_near_expiry(seshell)
    before = key_and_certificate(seshell)
    result = seshell.run("--yes", "--trace", "run", str(ROOT / "Examples/before-a-tap.sesh"), "badge=Office")
    assert "Renewed" in result.stdout
    assert OPENED in result.stdout
    assert "\n# reset" not in result.stderr
    after = key_and_certificate(seshell)
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)
    assert seshell.json("maintain", "--credential", "Office")[0]["action"] == "none"


def test_only_the_first_use_triggers_it(seshell: Seshell) -> None:
    issue_near_expiry(seshell)
    assert "Renewed" in seshell.run("--yes", "-c", "emulate Office; tap").stderr
    assert "certificate" not in seshell.run("--yes", "-c", "emulate Office; tap").stderr


def test_rekeying_when_asked(seshell: Seshell) -> None:
    seshell.run("-c", ISSUE)
    before = key_and_certificate(seshell)
    seshell.run("maintain", "--credential", "Office", "rekey=yes", code=1)
    assert OPENED in seshell.run("--yes", "-c", "wired Office; maintain rekey=yes; emulate; tap").stdout
    assert key_and_certificate(seshell)[0] != before[0]


def test_a_station_that_cannot_repair_still_presents(seshell: Seshell) -> None:
    issue_near_expiry(seshell)
    card = seshell.json("info")[0]["card"]
    seshell.run(
        "--yes",
        "-c",
        f"key generate site --type scp; gp put-keys site; key delete site --irreversible {card}",
    )
    result = seshell.run("--yes", "-c", "emulate Office; tap")
    assert "needs `maintain` where its keys are" in result.stderr
    assert OPENED in result.stdout


def test_a_foreign_certificate_is_never_renewed(seshell: Seshell) -> None:
    issue_near_expiry(seshell)
    card = seshell.json("info")[0]["card"]
    seshell.run("-c", f"key delete issuer-ca --irreversible {card}; key generate x --type ec; key certify x")
    assert "not from this" in seshell.error("maintain", "--credential", "Office", code=1)["message"]

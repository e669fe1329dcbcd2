"""Card numbers in the decoders' text, and in a credential's name."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BADGE, ROOT, Seshell
from test_payments import PAN, issue

MASKED = "0" * 12 + PAN[-4:]


@pytest.mark.parametrize("profile", [[], ["--profile", "jcop3", "--protocol", "T=0"]])
def test_an_unwrapped_trace_shows_no_card_number(
    seshell: Seshell, tmp_path: Path, profile: list[str]
) -> None:
    recording = str(tmp_path / "rekey.trace")
    seshell.run("virtual", "create", "default", *profile)
    job = f"{issue()}; maintain --credential Card rekey=yes"
    seshell.run("--yes", "--show-secrets", "--record", recording, "-c", job)
    decode = ("decode", "trace", recording, "--keys", "@test")
    text = seshell.run(*decode).stdout
    assert PAN not in text and PAN.encode().hex().upper() not in text
    assert f": {MASKED}" in text and "# a card number is masked" in text
    assert PAN in seshell.run(*decode, "--show-secrets").stdout


def test_a_number_is_masked_in_pieces_as_text_and_before_a_failure(seshell: Seshell, tmp_path: Path) -> None:
    track = f"B{PAN}^HOLDER^9912".encode()
    lines = [
        f"> 00B2010C00\n< 700A5A08{PAN[:8]}6104\n> 00C0000004\n< {PAN[8:]}9000",
        f"> 00B2020C00\n< 70{len(track) + 2:02X}56{len(track):02X}{track.hex()}9000",
        f"> 8050000008{'00' * 8}00\n< {'00' * 10}0102{'00' * 16}9000",
    ]
    (tmp_path / "trace").write_text("\n".join(lines))
    text = seshell.run("decode", "trace", str(tmp_path / "trace"), "--keys", "@test", code=4).stdout
    assert PAN not in text and track.hex().upper() not in text
    assert f"5A08{MASKED}" in text and f'"B{MASKED}^HOLDER^9912"' in text


def test_decode_apdu_shows_no_card_number(seshell: Seshell) -> None:
    command = ("decode", "apdu", f"80E200000A5A08{PAN}")
    text = seshell.run(*command).stdout
    assert PAN not in text and MASKED in text
    assert PAN in seshell.run(*command, "--show-secrets").stdout


@pytest.mark.parametrize(
    ("field", "is_refused"),
    [({"name": "account", "type": "cardNumber"}, True), ({"name": "pan", "type": "text"}, False)],
)
def test_the_guard_on_a_name_goes_by_the_type_of_a_field(
    seshell: Seshell, tmp_path: Path, field: dict[str, str], is_refused: bool
) -> None:
    bundle = Path(shutil.copytree(ROOT / "Applets/Badge", tmp_path / "bundle"))
    manifest = json.loads((bundle / "bundle.json").read_text())
    manifest["fields"].append(field)
    (bundle / "bundle.json").write_text(json.dumps(manifest))
    seshell.run("--yes", "catalog", "add", str(bundle))
    result = seshell.run("provision", BADGE, "--name", f"Card {PAN}", code=2 if is_refused else 0)
    assert ("holds a card number" in result.stderr) == is_refused
    assert seshell.names() == ([] if is_refused else [f"Card {PAN}"])

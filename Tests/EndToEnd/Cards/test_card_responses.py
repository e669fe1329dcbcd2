"""Real cards' answers, played to `gp info`, against what another parser made of them."""

from functools import partial
from typing import Any

import vectors
from harness import Seshell
from misbehaving import Card, misbehaving_card


def play(answers: dict[str, str], command: str, card: Card) -> str:
    return answers.get(command) or card(command)


def recognition(found: Any) -> Any:
    return found and {"gp_version": found["gpVersion"], "scp": found["scp"], "chip_oid": found["chip"]}


def decoded(kind: str, info: Any, status: str) -> Any:
    """The part of `gp info` that a kind of answer fills, in the recordings' own terms."""
    if kind == "fci":
        return {
            "aid": info["domain"],
            "max_data_length": info["maxDataLength"],
            "production_data": info["productionData"],
            "recognition": recognition(info["recognition"]),
        }
    if kind == "recognition":
        return recognition(info["recognition"])
    if kind == "key_info":
        return {"keys": info["keys"]}
    if kind == "resources":
        return dict(
            zip(["applications", "free_nonvolatile", "free_volatile"], info[kind].values(), strict=True)
        )
    if kind == "cplc":
        return (
            {name.lower(): value for name, value in info[kind].items()}
            if info[kind]
            else {"error": f"status {status}"}
        )
    found = info["capabilities"]
    return {
        "scp": [{"scp": item["scp"], "i": item["i"], "aes_bits": item["aesBits"]} for item in found["scp"]],
        "ssd_privileges": found["domainPrivileges"],
        "app_privileges": found["applicationPrivileges"],
        "load_file_hashes": found["loadFileHashes"],
    }


def test_every_answer_decodes_as_expected(host: Seshell) -> None:
    # The Swift tests decode the registries.
    items = [
        item for item in vectors.load("card-responses.json")["items"] if not item["kind"].startswith("status")
    ]
    assert len(items) == 17
    with misbehaving_card(host) as relay:
        for item in items:
            [exchange] = item["exchanges"]
            answers = {exchange["command"]: exchange["response"]}
            if item["kind"] == "fci":
                answers["80CA006600"] = "6A88"
            relay.misbehave(partial(play, answers))
            expected = item["expected"]
            if item["kind"] == "cplc":
                expected = {name.replace("_", ""): value for name, value in expected.items()}
            assert decoded(item["kind"], host.json("gp", "info")[0], exchange["response"][-4:]) == expected, (
                item["id"]
            )

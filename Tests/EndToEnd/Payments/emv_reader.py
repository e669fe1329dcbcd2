"""Pays 5.22 EUR with PyPI's `emv` library as the terminal, and prints what it sent and got as JSON.

It runs in that library's own environment, and shares nothing with seshell but pcscd.
"""

import json
from typing import Any

from emv.card import Card
from emv.protocol.command import GenerateApplicationCryptogramCommand
from emv.protocol.data import Tag
from smartcard.System import readers

TERMINAL = {
    "9F02": "000000000522",
    "9F03": "000000000000",
    "9F1A": "0276",
    "95": "8000000000",
    "5F2A": "0978",
    "9A": "260115",
    "9C": "00",
    "9F37": "CAFEF00D",
}


def tag(text: str) -> Any:
    parts = tuple(bytes.fromhex(text))
    return Tag(parts if len(parts) > 1 else parts[0])


card = Card(readers()[0].createConnection())
directory = card.select_application("2PAY.SYS.DDF01").data
aid = directory[tag("6F")][tag("A5")][tag("BF0C")][tag("61")][tag("4F")]
card.select_application(aid)
options = card.get_processing_options()
record = card.get_application_data(options["AFL"])
data = record[tag("8C")].serialise(
    {tag(name): list(bytes.fromhex(value)) for name, value in TERMINAL.items()}
)
command = GenerateApplicationCryptogramCommand(GenerateApplicationCryptogramCommand.ARQC, data)
answer = card.tp.exchange(command).data[tag("77")]

objects = {"4F": aid, "82": options["AIP"]}
objects |= {name: record[tag(name)] for name in ("5A", "5F24", "5F34")}
objects |= {name: answer[tag(name)] for name in ("9F27", "9F36", "9F26", "9F10")}
print(json.dumps(TERMINAL | {name: bytes(value).hex().upper() for name, value in objects.items()}))

"""A rule for misbehaving.py that plays a T=0 UICC with the habits that users have reported."""

from collections.abc import Callable
from dataclasses import dataclass

from misbehaving import Card


def tlv(tag: str, value: str) -> str:
    size = len(value) // 2
    assert size < 256
    return f"{tag}{'81' if size > 127 else ''}{size:02X}{value}"


def templates(page: str) -> list[str]:
    """The contents of each entry in a page of the registry, none of which is longer than 127 bytes."""
    contents = []
    while page:
        end = 4 + 2 * int(page[2:4], 16)
        contents.append(page[4:end])
        page = page[end:]
    return contents


def in_one_template(page: str) -> str:
    return tlv("E3", "".join(templates(page)))


def whole_answer(command: str, card: Card) -> str:
    answer = card(command)
    if answer[:2] == "6C" and len(answer) == 4:
        answer = card(command[:8] + answer[2:])
    data = ""
    while answer[-4:-2] == "61":
        data += answer[:-4]
        answer = card("00C00000" + answer[-2:])
    return data + answer


@dataclass
class Uicc:
    """Sends any status but 9000 ahead of a case 4 command's data, as ETSI TS 102 221 has it."""

    success: str = "9000"
    change_page: Callable[[str], str] = lambda page: page
    """What becomes of each page of the registry, which must carry no R-MAC."""
    gives_waiting_data: bool = True
    waiting: str = ""

    def __call__(self, command: str, card: Card) -> str:
        if command[2:4] == "C0":
            return self.fetch(int(command[8:10], 16) or 256)
        answer = whole_answer(command, card)
        data, status = answer[:-4], answer[-4:]
        if command[2:4] == "F2" and data.startswith("E3"):
            data = self.change_page(data)
        self.waiting = ""
        if status == "9000":
            status = self.success
        if not data or len(command) <= 10:
            return data + status
        if status == "9000" or self.gives_waiting_data:
            self.waiting = data
        return f"61{min(len(data) // 2, 256) % 256:02X}" if status == "9000" else status

    def fetch(self, wanted: int) -> str:
        size = len(self.waiting) // 2
        if size == 0:
            return "6985"
        if wanted > size:
            return f"6C{size:02X}"
        data, self.waiting = self.waiting[: 2 * wanted], self.waiting[2 * wanted :]
        return data + (f"61{min(size - wanted, 256) % 256:02X}" if self.waiting else "9000")

"""Drives the applet in Tests/Applets/Toolbox, which calls the cryptographic API method by method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from harness import ROOT

CAP = str(ROOT / "Tests/Applets/Toolbox/Toolbox.cap")
AID = "F053455354430001"


class Do(IntEnum):
    """The applet's instructions."""

    KEY = 0x00
    PAIR = 0x03
    JOIN = 0x04
    HALF = 0x05
    CIPHER = 0x06
    CIPHER_OF = 0x07
    SIGNATURE = 0x08
    SIGNATURE_OF = 0x09
    DIGEST = 0x0A
    AGREEMENT = 0x0C
    CHECKSUM = 0x0D
    START = 0x10
    START_WITH = 0x11
    UPDATE = 0x12
    FINISH = 0x13
    VERIFY = 0x14
    LENGTH = 0x16
    SIGN_HASH = 0x18
    VERIFY_HASH = 0x19
    START_CCM = 0x1B
    ASSOCIATE = 0x1C
    TAG = 0x1D
    BEGIN_VERIFY = 0x1E
    SET = 0x30
    GET = 0x40


@dataclass
class Toolbox:
    """Slot 0 has the algorithm, and the others have keys."""

    transmit: Callable[[bytes], bytes]

    def __call__(self, instruction: int, *fields: bytes | int, on: int = 0, key: int = 1) -> bytes:
        values = [field.to_bytes(2) if isinstance(field, int) else field for field in fields or [b""]]
        data = b"".join(len(value).to_bytes(2) + value for value in values)
        answer = self.transmit(
            bytes([0x80, instruction, on, key, 0]) + len(data).to_bytes(2) + data + bytes(2)
        )
        assert answer[-2:].hex() == "9000", f"instruction {instruction:02X}"
        return answer[:-2]

    def key(self, kind: int, bits: int, parts: Sequence[bytes], slot: int = 1) -> None:
        """Builds a key, and sets those of its parts that are not empty."""
        self(Do.KEY, kind, bits, on=slot)
        for index, part in enumerate(parts):
            if part:
                self(Do.SET + index, part, on=slot)

    def parts(self, count: int, slot: int) -> list[int]:
        return [int.from_bytes(self(Do.GET + index, on=slot)) for index in range(count)]

    def generate(self, algorithm: int, bits: int) -> None:
        """Leaves a new public key in slot 1, and the private key in slot 2."""
        self(Do.PAIR, algorithm, bits, on=3)
        self(Do.FINISH, on=3)
        self(Do.HALF, 0, on=1, key=3)
        self(Do.HALF, 1, on=2, key=3)

    def run(self, data: bytes, *cuts: int) -> bytes:
        """All the output for data that goes in pieces."""
        starts = [0, *cuts]
        output = b"".join(self(Do.UPDATE, data[start:end]) for start, end in zip(starts, cuts, strict=False))
        return output + self(Do.FINISH, data[starts[-1] :])

    def holds(self, instruction: int, *fields: bytes | int) -> bool:
        return self(instruction, *fields) == b"\0\1"

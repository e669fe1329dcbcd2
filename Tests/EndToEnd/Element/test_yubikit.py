"""Yubico's SCP03 host, which was not written here, against the virtual element through pcscd."""

from collections.abc import Iterator
from contextlib import contextmanager

import pcscd
import pytest
from harness import BADGE, Seshell
from smartcard.System import readers
from ykman.pcsc import ScardSmartCardConnection
from yubikit.core import Tlv
from yubikit.core.smartcard import ApduError, SmartCardProtocol
from yubikit.core.smartcard.scp import KeyRef, Scp03KeyParams, StaticKeys
from yubikit.securitydomain import SecurityDomainSession

ISSUER_DOMAIN = bytes.fromhex("A000000151000000")


@contextmanager
def connection(host: Seshell) -> Iterator[ScardSmartCardConnection]:
    with pcscd.card(host), ScardSmartCardConnection(readers()[0].createConnection()) as opened:
        yield opened


def applications(protocol: SmartCardProtocol) -> dict[str, str]:
    """The load file of each application, from GET STATUS."""
    entries = [
        Tlv.parse_dict(e.value) for e in Tlv.parse_list(protocol.send_apdu(0x80, 0xF2, 0x40, 2, b"\x4f\0"))
    ]
    return {entry[0x4F].hex().upper(): entry[0xC4].hex().upper() for entry in entries}


def test_yubikit_opens_scp03_and_reads_the_registry(host: Seshell, seshell: Seshell) -> None:
    instance = seshell.json("provision", BADGE)[0]["instances"][0]
    with connection(host) as card:
        protocol = SmartCardProtocol(card)
        protocol.select(ISSUER_DOMAIN)
        with pytest.raises(ApduError) as refusal:
            applications(protocol)
        assert refusal.value.sw == 0x6982
        protocol.init_scp(Scp03KeyParams())
        assert applications(protocol)[instance["instanceAID"]] == instance["packageAID"]


def test_yubikit_holds_the_keys_that_seshell_put(host: Seshell, seshell: Seshell) -> None:
    keys = [bytes([first]) * 16 for first in (1, 2, 3)]
    seshell.run("key", "import", "site", "--type", "scp", stdin=" ".join(key.hex() for key in keys))
    seshell.run("gp", "put-keys", "site", "--yes")
    seshell.run("list")
    with connection(host) as card:
        protocol = SmartCardProtocol(card)
        protocol.select(ISSUER_DOMAIN)
        with pytest.raises(ValueError, match="Incorrect SCP"):
            protocol.init_scp(Scp03KeyParams())
        protocol.init_scp(Scp03KeyParams(keys=StaticKeys(*keys)))
        assert applications(protocol)


def test_seshell_holds_the_keys_that_yubikit_put(host: Seshell, seshell: Seshell) -> None:
    keys = [bytes([first]) * 16 for first in (4, 5, 6)]
    with connection(host) as card:
        session = SecurityDomainSession(card)
        session.authenticate(Scp03KeyParams())
        session.put_key(KeyRef(1, 1), StaticKeys(*keys))
    seshell.run("list", code=4)
    seshell.run("key", "import", "site", "--type", "scp", stdin="\n".join(key.hex() for key in keys))
    assert seshell.json("--keys", "site", "list")[0]["credentials"] == []

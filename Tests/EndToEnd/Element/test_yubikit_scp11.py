"""Yubico's SCP11 host, which was not written here, against the virtual element through pcscd."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from harness import BADGE, Seshell
from test_yubikit import applications, connection
from yubikit.core.smartcard import ApduError, SmartCardConnection
from yubikit.core.smartcard.scp import KeyRef, Scp03KeyParams, Scp11KeyParams, ScpKeyParams, StaticKeys
from yubikit.securitydomain import SecurityDomainSession

AUTHORITY, SCP11A, SCP11B = KeyRef(0x10, 3), KeyRef(0x11, 3), KeyRef(0x13, 3)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def certify(
    subject: ec.EllipticCurvePublicKey, signer: ec.EllipticCurvePrivateKey, *, is_authority: bool = False
) -> x509.Certificate:
    def name(key: ec.EllipticCurvePublicKey) -> x509.Name:
        return x509.Name.from_rfc4514_string(f"CN={key.public_numbers().x % 10**12}")

    usage = x509.KeyUsage(False, False, False, False, not is_authority, is_authority, False, False, False)
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder(
            name(signer.public_key()), name(subject), subject, x509.random_serial_number()
        )
        .not_valid_before(now)
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .add_extension(usage, critical=True)
        .sign(signer, hashes.SHA256())
    )


def session(card: SmartCardConnection, keys: ScpKeyParams) -> SecurityDomainSession:
    opened = SecurityDomainSession(card)
    opened.authenticate(keys)
    return opened


def test_scp11b_opens_with_a_generated_key_and_manages_nothing(host: Seshell) -> None:
    with connection(host) as card:
        owner = session(card, Scp03KeyParams())
        public = owner.generate_ec_key(SCP11B)
        certificate = certify(public, new_key())
        owner.store_certificate_bundle(SCP11B, [certificate])
    with connection(host) as card:
        guest = session(card, Scp11KeyParams(SCP11B, public))
        assert guest.get_certificate_bundle(SCP11B) == [certificate]
        assert guest.get_key_information()[SCP11B] == {0xB1: 0x20, 0xF0: 0}
        with pytest.raises(ApduError) as refusal:
            guest.delete_key(kid=SCP11B.kid)
        assert refusal.value.sw == 0x6982


def test_scp11a_verifies_the_chain_and_manages_the_card(host: Seshell, seshell: Seshell) -> None:
    instance = seshell.json("provision", BADGE)[0]["instances"][0]
    root, intermediate, own, card_key = new_key(), new_key(), new_key(), new_key()
    chain = [
        certify(intermediate.public_key(), root, is_authority=True),
        certify(own.public_key(), intermediate),
    ]

    def keys(certificates: list[x509.Certificate]) -> Scp11KeyParams:
        return Scp11KeyParams(SCP11A, card_key.public_key(), AUTHORITY, own, certificates)

    with connection(host) as card:
        owner = session(card, Scp03KeyParams())
        owner.put_key(SCP11A, card_key)
        owner.put_key(AUTHORITY, root.public_key())
        owner.store_ca_issuer(AUTHORITY, b"root")
        assert owner.get_supported_ca_identifiers() == {AUTHORITY: b"root"}
    with connection(host) as card:
        with pytest.raises(ApduError) as refusal:
            session(card, keys(chain[1:]))
        assert refusal.value.sw == 0x6600

        owner = session(card, keys(chain))
        assert applications(owner.protocol)[instance["instanceAID"]] == instance["packageAID"]
        static = StaticKeys(*(bytes([first]) * 16 for first in (1, 2, 3)))
        owner.put_key(KeyRef(1, 1), static)

        session(card, Scp03KeyParams(keys=static)).store_allowlist(AUTHORITY, [chain[0].serial_number])
        session(card, keys(chain)).store_allowlist(AUTHORITY, [1])
        with pytest.raises(ApduError) as refusal:
            session(card, keys(chain))
        assert refusal.value.sw == 0x6640

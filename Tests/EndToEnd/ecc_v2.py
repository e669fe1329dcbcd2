"""ECC_V2 and a wallet's certificates with Python's `cryptography`, as the other party to seshell."""

import base64
import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

MARKER = x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.840.113635.100.6.39"), b"\x05\x00")
PAN = "4111111111111111"
CARD = {"primaryAccountNumber": PAN, "expiration": "12/89", "name": "Zoë Holder"}
VISA_ACTIVATION = "MBPAC-1-FK-123456.1--TDEA-00112233445566778899AABBCCDDEEFF"

Extensions = list[tuple[x509.ExtensionType, bool]]


def usage(*allowed: str) -> x509.KeyUsage:
    names = (
        "digital_signature content_commitment key_encipherment data_encipherment key_agreement "
        "key_cert_sign crl_sign encipher_only decipher_only"
    )
    return x509.KeyUsage(**{name: name in allowed for name in names.split()})


AUTHORITY: Extensions = [(x509.BasicConstraints(True, None), True), (usage("key_cert_sign"), True)]
LEAF: Extensions = [(usage("key_encipherment", "key_agreement"), True), (MARKER, True)]


@dataclass
class Party:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @property
    def der(self) -> str:
        return b64(self.certificate.public_bytes(Encoding.DER))

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(Encoding.PEM)


def party(
    name: str, issuer: Party | None, extensions: Extensions, curve: ec.EllipticCurve | None = None
) -> Party:
    key = ec.generate_private_key(curve or ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        datetime(2020, 1, 1, tzinfo=UTC),
        datetime(2095, 1, 1, tzinfo=UTC),
    )
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    return Party(key, builder.sign(issuer.key if issuer else key, hashes.SHA256()))


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def save(path: Path, value: Any) -> str:
    path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())
    return str(path)


def cipher(own: ec.EllipticCurvePrivateKey, peer: ec.EllipticCurvePublicKey, ephemeral: bytes) -> AESGCM:
    other_info = b"\x0did-aes256-GCMApple" + ephemeral
    return AESGCM(hashlib.sha256(b"\0\0\0\1" + own.exchange(ec.ECDH(), peer) + other_info).digest())


def decrypt(answer: dict[str, str], key: ec.EllipticCurvePrivateKey) -> Any:
    point = base64.b64decode(answer["ephemeralPublicKey"], validate=True)
    assert len(point) == 65
    peer = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    return json.loads(
        cipher(key, peer, point).decrypt(bytes(12), base64.b64decode(answer["encryptedPassData"]), None)
    )


def encrypt(request: dict[str, Any], card: dict[str, str]) -> dict[str, str]:
    """An issuer that checks nothing. Members of `card` win over the request's."""
    leaf = x509.load_der_x509_certificate(base64.b64decode(request["certificates"][0])).public_key()
    assert isinstance(leaf, ec.EllipticCurvePublicKey)
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    payload = json.dumps({"nonce": request["nonce"], "nonceSignature": request["nonceSignature"], **card})
    sealed = cipher(key, leaf, point).encrypt(bytes(12), payload.encode(), None)
    return {"encryptedPassData": b64(sealed), "ephemeralPublicKey": b64(point)}

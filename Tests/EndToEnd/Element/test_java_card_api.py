"""Holds the algorithms that applets get to the answers of `cryptography` and of Python's own library."""

import binascii
import hashlib
import hmac
import random
from collections.abc import Iterator

import pytest
import toolbox
from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives import cmac, hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from harness import Seshell, ask
from toolbox import Do, Toolbox

DES, RSA_PUBLIC, RSA_PRIVATE, RSA_CRT, EC_PUBLIC, EC_PRIVATE, AES, HMAC = 3, 4, 5, 6, 11, 12, 15, 21
DECRYPT, ENCRYPT = SIGN, VERIFY = 1, 2
TEXT = random.Random(7).randbytes(300)
# By their MessageDigest constants.
HASHES: dict[int, hashes.HashAlgorithm] = {
    1: hashes.SHA1(),
    2: hashes.MD5(),
    4: hashes.SHA256(),
    5: hashes.SHA384(),
    6: hashes.SHA512(),
    7: hashes.SHA224(),
    8: hashes.SHA3_224(),
    9: hashes.SHA3_256(),
    10: hashes.SHA3_384(),
    11: hashes.SHA3_512(),
}


@pytest.fixture(scope="module")
def card(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Toolbox]:
    seshell = Seshell(tmp_path_factory.mktemp("toolbox") / "home")
    seshell.run("--yes", "gp", "install", toolbox.CAP)
    with seshell.start("--json", "--yes") as shell:

        def transmit(command: bytes) -> bytes:
            answer = ask(shell, f"apdu {command.hex()} --expect any")
            return bytes.fromhex(answer["data"] + answer["sw"])

        try:
            assert ask(shell, "raw")["ok"] and ask(shell, f"select {toolbox.AID}")["ok"]
            yield Toolbox(transmit)
        finally:
            shell.kill()


def digest(algorithm: hashes.HashAlgorithm, data: bytes) -> bytes:
    return hashlib.new(algorithm.name.replace("-", "_"), data).digest()


def number(value: int) -> bytes:
    return value.to_bytes(max(1, (value.bit_length() + 7) // 8))


def padded(data: bytes, method: int, size: int) -> bytes:
    """Method 0 adds nothing, 1 and 2 are those of ISO/IEC 9797-1, and 3 is PKCS #5."""
    gap = size - len(data) % size
    return data + [b"", bytes(gap % size), b"\x80" + bytes(gap - 1), bytes([gap]) * gap][method]


def encrypted(kind: int, key: bytes, mode: modes.CBC | modes.ECB | modes.CTR, data: bytes) -> bytes:
    algorithm = algorithms.AES(key) if kind == AES else TripleDES((key * 3)[:24])
    return Cipher(algorithm, mode).encryptor().update(data)


@pytest.mark.parametrize("code", range(1, 12))
def test_digests(card: Toolbox, code: int) -> None:
    name = HASHES[code].name.replace("-", "_") if code in HASHES else "ripemd160"
    card(Do.DIGEST, code)
    assert card.run(TEXT, 1, 130) == hashlib.new(name, TEXT).digest()
    assert card.run(b"") == hashlib.new(name).digest()


def test_checksums(card: Toolbox) -> None:
    card(Do.CHECKSUM, 1)
    assert card.run(TEXT, 100) == (binascii.crc_hqx(TEXT, 0) ^ 0xFFFF).to_bytes(2)
    card(Do.START, b"\x1d\x0f")
    assert card.run(TEXT) == (binascii.crc_hqx(TEXT, 0x1D0F) ^ 0xFFFF).to_bytes(2)
    card(Do.CHECKSUM, 2)
    card(Do.START, b"\xff" * 4)
    assert card.run(TEXT) == binascii.crc32(TEXT).to_bytes(4)
    assert card.run(TEXT, 100) == binascii.crc32(TEXT, 0xFFFFFFFF).to_bytes(4)


@pytest.mark.parametrize(
    ("kind", "length"), [(DES, 8), (DES, 16), (DES, 24), (AES, 16), (AES, 24), (AES, 32)]
)
@pytest.mark.parametrize("is_chained", [True, False])
def test_block_ciphers(card: Toolbox, kind: int, length: int, is_chained: bool) -> None:
    key, size = TEXT[-length:], 16 if kind == AES else 8
    card.key(kind, length * 8, [key])
    codes = {AES: [[14, 25, 26, 27], [13, 22, 23, 24]], DES: [[5, 6, 7, 8], [1, 2, 3, 4]]}[kind][is_chained]
    iv = TEXT[100 : 100 + size]
    for method, code in enumerate(codes):
        card(Do.CIPHER, code)
        for text in [TEXT[:48]] + [TEXT[:37]] * (method > 0):
            blocks = padded(text, method, size)
            sealed = encrypted(kind, key, modes.CBC(iv) if is_chained else modes.ECB(), blocks)
            for mode, given, wanted in [
                (ENCRYPT, text, sealed),
                (DECRYPT, sealed, blocks if method == 1 else text),
            ]:
                card(Do.START_WITH if is_chained else Do.START, mode, iv)
                assert card.run(given, 5, 32, len(given)) == wanted, (code, mode)


@pytest.mark.parametrize("length", [16, 24])
def test_des_macs(card: Toolbox, length: int) -> None:
    key, iv = TEXT[-length:], TEXT[100:108]
    card.key(DES, length * 8, [key])
    retail = {47: 1, 48: 1, 19: 2, 20: 2}
    for code in [*range(1, 9), *retail]:
        method = retail.get(code, (code - 1) // 2)
        card(Do.SIGNATURE, code)
        for text in [TEXT[:32]] + [TEXT[:21]] * (method > 0):
            blocks = padded(text, method, 8)
            chain = encrypted(DES, key[:8] if code in retail else key, modes.CBC(iv), blocks[:-8])[-8:]
            mac = encrypted(DES, key, modes.CBC(chain), blocks[-8:])[: 4 if code % 2 else 8]
            card(Do.START_WITH, SIGN, iv)
            assert card.run(text, 3, 16, len(text)) == mac, code


@pytest.mark.parametrize("length", [16, 24, 32])
def test_aes_macs_and_counter_mode(card: Toolbox, length: int) -> None:
    key = TEXT[-length:]
    card.key(AES, length * 8, [key])
    card(Do.SIGNATURE, 18)
    card(Do.START, SIGN)
    assert card.run(TEXT[:64], 20) == encrypted(AES, key, modes.CBC(bytes(16)), TEXT[:64])[-16:]
    card(Do.SIGNATURE, 49)
    card(Do.START, SIGN)
    for text in [b"", TEXT[:32], TEXT]:
        mac = cmac.CMAC(algorithms.AES(key))
        mac.update(text)
        assert card.run(text, 16) == mac.finalize()
    counter = TEXT[:7] + b"\xff" * 9
    card(Do.CIPHER, 0xF0)
    card(Do.START_WITH, ENCRYPT, counter)
    assert card.run(TEXT, 5, 40) == encrypted(AES, key, modes.CTR(counter), TEXT)


@pytest.mark.parametrize(
    ("code", "name"),
    [(24, "sha1"), (25, "sha256"), (26, "sha384"), (27, "sha512"), (28, "md5"), (29, "ripemd160")],
)
def test_hmac(card: Toolbox, code: int, name: str) -> None:
    card(Do.SIGNATURE, code)
    for bits, key in [(64, TEXT[:64]), (160, TEXT[:5]), (128, TEXT[:128]), (1600, TEXT[:200])]:
        card.key(HMAC, bits, [key])
        card(Do.START, SIGN)
        assert card.run(TEXT, 70) == hmac.digest(key, TEXT, name)


@pytest.mark.parametrize(
    ("code", "key_size", "nonce_size", "tag_size"),
    [
        (0xF3, 16, 12, 16),
        (0xF3, 24, 8, 12),
        (0xF3, 32, 60, 16),
        (0xF4, 16, 13, 8),
        (0xF4, 24, 7, 16),
        (0xF4, 32, 12, 4),
    ],
)
def test_authenticated_ciphers(
    card: Toolbox, code: int, key_size: int, nonce_size: int, tag_size: int
) -> None:
    key, nonce = TEXT[-key_size:], TEXT[200 : 200 + nonce_size]
    card.key(AES, key_size * 8, [key])
    card(Do.CIPHER, code)
    for text, associated in [(TEXT[:70], TEXT[70:95]), (TEXT[:16], b""), (b"", TEXT[:3]), (b"", b"")]:
        peer = aead.AESGCM(key) if code == 0xF3 else aead.AESCCM(key, tag_size)
        whole = peer.encrypt(nonce, text, associated)
        sealed, tag = whole[: len(text)], whole[len(text) :][:tag_size]
        for mode, given, wanted in [(ENCRYPT, text, sealed), (DECRYPT, sealed, text)]:
            start = Do.START_WITH if code == 0xF3 else Do.START_CCM
            card(start, mode, nonce, len(associated), len(text), tag_size)
            card(Do.ASSOCIATE, associated[:2])
            card(Do.ASSOCIATE, associated[2:])
            assert card.run(given, 7) == wanted
            if mode == ENCRYPT:
                assert card(Do.TAG, tag_size) == tag
        assert card.holds(Do.VERIFY, tag, tag_size)
        assert not card.holds(Do.VERIFY, tag[:-1] + bytes([tag[-1] ^ 1]), tag_size)
        assert not card.holds(Do.VERIFY, tag[:-1], tag_size)


@pytest.fixture(scope="module")
def rsa_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def load_rsa(card: Toolbox, key: rsa.RSAPrivateKey, kind: int) -> None:
    """Puts the public key in slot 1, and the private key in slot 2."""
    secret, public = key.private_numbers(), key.public_key().public_numbers()
    values = (
        [secret.p, secret.q, secret.dmp1, secret.dmq1, secret.iqmp]
        if kind == RSA_CRT
        else [public.n, secret.d]
    )
    card.key(RSA_PUBLIC, key.key_size, [number(public.n), number(public.e)])
    card.key(kind, key.key_size, [number(value) for value in values], slot=2)


@pytest.mark.parametrize("kind", [RSA_PRIVATE, RSA_CRT])
def test_raw_rsa_and_pkcs1_ciphers(card: Toolbox, rsa_key: rsa.RSAPrivateKey, kind: int) -> None:
    load_rsa(card, rsa_key, kind)
    public, text = rsa_key.public_key(), TEXT[:245]
    block = b"\0\0" + TEXT[:254]
    sealed = pow(int.from_bytes(block), 65537, public.public_numbers().n).to_bytes(256)
    card(Do.CIPHER, 12)
    card(Do.START, ENCRYPT)
    assert card.run(block, 100) == sealed
    card(Do.START, DECRYPT, key=2)
    assert card.run(sealed) == block

    card(Do.CIPHER, 10)
    card(Do.START, ENCRYPT)
    assert rsa_key.decrypt(card.run(text), padding.PKCS1v15()) == text
    card(Do.START, DECRYPT, key=2)
    assert card.run(public.encrypt(text, padding.PKCS1v15())) == text
    # What a private key encrypts is a signature.
    card(Do.START, ENCRYPT, key=2)
    signature = card.run(text)
    assert public.recover_data_from_signature(signature, padding.PKCS1v15(), None) == text
    card(Do.START, DECRYPT)
    assert card.run(signature) == text


@pytest.mark.parametrize(("code", "hash_code"), [(9, 1), (13, 7), (14, 4), (15, 5), (16, 6)])
def test_oaep(card: Toolbox, rsa_key: rsa.RSAPrivateKey, code: int, hash_code: int) -> None:
    load_rsa(card, rsa_key, RSA_CRT)
    scheme = padding.OAEP(padding.MGF1(HASHES[hash_code]), HASHES[hash_code], None)
    card(Do.CIPHER_OF, 7, code)
    card(Do.START, ENCRYPT)
    assert rsa_key.decrypt(card.run(TEXT[:100]), scheme) == TEXT[:100]
    card(Do.START, DECRYPT, key=2)
    assert card.run(rsa_key.public_key().encrypt(TEXT[:100], scheme)) == TEXT[:100]


@pytest.mark.parametrize(("code", "hash_code"), [(17, 8), (18, 9), (19, 10), (20, 11)])
def test_oaep_with_sha3(card: Toolbox, rsa_key: rsa.RSAPrivateKey, code: int, hash_code: int) -> None:
    """`cryptography` lacks these, so the block is taken apart as RFC 8017, 7.1.2 has it."""
    algorithm = HASHES[hash_code]

    def unmasked(data: bytes, seed: bytes) -> bytes:
        mask = b"".join(digest(algorithm, seed + counter.to_bytes(4)) for counter in range(10))
        return bytes(left ^ right for left, right in zip(data, mask, strict=False))

    load_rsa(card, rsa_key, RSA_CRT)
    card(Do.CIPHER_OF, 7, code)
    card(Do.START, ENCRYPT)
    secret, split = rsa_key.private_numbers(), 1 + algorithm.digest_size
    block = pow(int.from_bytes(card.run(b"door")), secret.d, secret.public_numbers.n).to_bytes(256)
    body = unmasked(block[split:], unmasked(block[1:split], block[split:]))
    assert body == digest(algorithm, b"").ljust(len(body) - 5, b"\0") + b"\1door"


@pytest.mark.parametrize(
    ("hash_code", "pkcs1", "pss"),
    [(1, 10, 21), (2, 11, 22), (7, 39, 43), (4, 40, 44), (5, 41, 45), (6, 42, 46), (9, 0, 0)],
)
def test_rsa_signatures(
    card: Toolbox, rsa_key: rsa.RSAPrivateKey, hash_code: int, pkcs1: int, pss: int
) -> None:
    load_rsa(card, rsa_key, RSA_CRT if hash_code % 2 else RSA_PRIVATE)
    algorithm = HASHES[hash_code]
    card(*((Do.SIGNATURE, pkcs1) if pkcs1 else (Do.SIGNATURE_OF, hash_code, 3, 7)))
    signature = rsa_key.sign(TEXT, padding.PKCS1v15(), algorithm)
    card(Do.START, SIGN, key=2)
    assert card.run(TEXT, 99) == signature == card(Do.SIGN_HASH, digest(algorithm, TEXT))
    card(Do.START, VERIFY)
    assert card.holds(Do.VERIFY, TEXT, signature) and not card.holds(Do.VERIFY, TEXT[1:], signature)

    card(*((Do.SIGNATURE, pss) if pss else (Do.SIGNATURE_OF, hash_code, 3, 8)))
    for start, salt in [(Do.START, algorithm.digest_size), (Do.START_WITH, 0), (Do.START_WITH, 11)]:
        scheme = padding.PSS(padding.MGF1(algorithm), salt)
        card(start, SIGN, salt, key=2)
        rsa_key.public_key().verify(card.run(TEXT), TEXT, scheme, algorithm)
        card(start, VERIFY, salt)
        signature = rsa_key.sign(TEXT, scheme, algorithm)
        assert card.holds(Do.VERIFY, TEXT, signature) and not card.holds(Do.VERIFY, TEXT[1:], signature)


def test_rfc2409_signs_the_bare_hash(card: Toolbox, rsa_key: rsa.RSAPrivateKey) -> None:
    load_rsa(card, rsa_key, RSA_CRT)
    card(Do.SIGNATURE, 15)
    card(Do.START, SIGN, key=2)
    held = rsa_key.public_key().recover_data_from_signature(card.run(TEXT), padding.PKCS1v15(), None)
    assert held == hashlib.sha1(TEXT).digest()


@pytest.mark.parametrize(("length", "header"), [(300, "6A"), (234, "4A"), (233, "4BBA"), (230, "4BBBBBBBBA")])
def test_iso9796(card: Toolbox, rsa_key: rsa.RSAPrivateKey, length: int, header: str) -> None:
    load_rsa(card, rsa_key, RSA_CRT)
    text, secret = TEXT[:length], rsa_key.private_numbers()
    block = bytes.fromhex(header) + text[:234] + hashlib.sha1(text).digest() + b"\xbc"
    signature = pow(int.from_bytes(block), secret.d, secret.public_numbers.n).to_bytes(256)
    card(Do.SIGNATURE, 30)
    card(Do.START, SIGN, key=2)
    assert card.run(text, 50) == signature + len(text[:234]).to_bytes(2)
    card(Do.START, VERIFY)
    for rest, is_valid in [(text[234:], True), (text[234:] + b"!", False)]:
        assert card(Do.BEGIN_VERIFY, signature) == text[:234]
        assert card.holds(Do.VERIFY, rest) == is_valid
    card(Do.SIGNATURE, 9)
    card(Do.START, SIGN, key=2)
    assert card.run(text, 50) == signature
    card(Do.START, VERIFY)
    assert card.holds(Do.VERIFY, text, signature) and not card.holds(Do.VERIFY, text + b"!", signature)


@pytest.mark.parametrize(("bits", "exponent"), [(512, 65537), (1160, 3), (2048, 17), (4096, 65537)])
def test_generated_rsa_keys_are_sound(card: Toolbox, bits: int, exponent: int) -> None:
    card.key(RSA_PUBLIC, bits, [b"", b"" if exponent == 65537 else number(exponent)])
    card.key(RSA_CRT, bits, [], slot=2)
    card(Do.JOIN, on=1, key=2)
    card(Do.FINISH, on=1)
    card(Do.HALF, 0, on=1, key=1)
    (n, e), (p, q, dp, dq, inverse) = card.parts(2, slot=1), card.parts(5, slot=2)
    assert (n.bit_length(), e) == (bits, exponent)
    d = pow(e, -1, (p - 1) * (q - 1))
    key = rsa.RSAPrivateNumbers(p, q, d, dp, dq, inverse, rsa.RSAPublicNumbers(e, n)).private_key()
    card(Do.SIGNATURE, 40)
    card(Do.START, SIGN, key=2)
    assert card.run(TEXT) == key.sign(TEXT, padding.PKCS1v15(), hashes.SHA256())


def test_a_generated_plain_rsa_key_undoes_its_public_key(card: Toolbox) -> None:
    card.generate(1, 1024)
    (n, e), (modulus, d) = card.parts(2, slot=1), card.parts(2, slot=2)
    assert (modulus, pow(12345, e * d, n)) == (n, 12345)


def test_raw_rsa_serves_as_a_calculator(card: Toolbox) -> None:
    """Libraries such as JCMathLib take powers with it, modulo numbers that are no RSA moduli."""
    card(Do.CIPHER, 12)
    for modulus, exponent in [(2**512 - 2, 2), (2**255 - 19, 2**255 - 21)]:
        card.key(RSA_PUBLIC, 512, [modulus.to_bytes(64), number(exponent)])
        card(Do.START, ENCRYPT)
        assert card.run(TEXT[:31].rjust(64, b"\0")) == pow(
            int.from_bytes(TEXT[:31]), exponent, modulus
        ).to_bytes(64)


def point(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


@pytest.mark.parametrize(
    ("curve", "code", "hash_code"),
    [
        (ec.SECP192R1(), 17, 1),
        (ec.SECP224R1(), 37, 7),
        (ec.SECP256R1(), 33, 4),
        (ec.SECP256R1(), 38, 6),
        (ec.SECP384R1(), 34, 5),
        (ec.BrainpoolP512R1(), 38, 6),
        (ec.SECP521R1(), 38, 6),
    ],
)
def test_ecdsa_and_ecdh_on_the_default_curves(
    card: Toolbox, curve: ec.EllipticCurve, code: int, hash_code: int
) -> None:
    card.generate(5, curve.key_size)
    key, algorithm = ec.derive_private_key(card.parts(1, slot=2)[0], curve), HASHES[hash_code]
    assert card(Do.GET, on=1) == point(key)
    card(Do.SIGNATURE, code)
    card(Do.START, SIGN, key=2)
    for signature in [card.run(TEXT, 9), card(Do.SIGN_HASH, digest(algorithm, TEXT))]:
        key.public_key().verify(signature, TEXT, ec.ECDSA(algorithm))
    card(Do.START, VERIFY)
    signature = key.sign(TEXT, ec.ECDSA(algorithm))
    assert card.holds(Do.VERIFY, TEXT, signature) and not card.holds(Do.VERIFY, TEXT[1:], signature)
    peer = ec.generate_private_key(curve)
    shared = key.exchange(ec.ECDH(), peer.public_key())
    for agreement in range(1, 5):
        card(Do.AGREEMENT, agreement)
        card(Do.START, key=2)
        assert card.run(point(peer)) == (shared if agreement > 2 else hashlib.sha1(shared).digest())


def test_plain_and_raw_ecdsa(card: Toolbox) -> None:
    card.generate(5, 521)
    key, scheme = ec.derive_private_key(card.parts(1, slot=2)[0], ec.SECP521R1()), ec.ECDSA(hashes.SHA3_256())
    card(Do.SIGNATURE_OF, 9, 9, 0)
    card(Do.START, SIGN, key=2)
    plain = card.run(TEXT)
    assert len(plain) == 132 == int.from_bytes(card(Do.LENGTH))
    key.public_key().verify(
        utils.encode_dss_signature(*map(int.from_bytes, (plain[:66], plain[66:]))), TEXT, scheme
    )
    card(Do.START, VERIFY)
    plain = b"".join(half.to_bytes(66) for half in utils.decode_dss_signature(key.sign(TEXT, scheme)))
    assert card.holds(Do.VERIFY, TEXT, plain) and not card.holds(Do.VERIFY, TEXT, plain + b"\0")
    card(Do.SIGNATURE_OF, 0, 5, 0)
    card(Do.START, SIGN, key=2)
    key.public_key().verify(card.run(hashlib.sha3_256(TEXT).digest(), 5), TEXT, scheme)


@pytest.mark.parametrize("base", [1, 0xC0FFEE])
def test_explicit_curve_parameters(card: Toolbox, base: int) -> None:
    """On secp256k1, whose generator is taken `base` times, as PACE does. That curve then has no name."""
    order, secret, other = ec.SECP256K1().group_order, int.from_bytes(TEXT[:31]), 0xFACADE

    def times(scalar: int) -> bytes:
        return point(ec.derive_private_key(scalar * base % order, ec.SECP256K1()))

    domain = [number(2**256 - 2**32 - 977), bytes(32), (7).to_bytes(32), times(1), number(order), b"\0\1"]
    card.key(EC_PUBLIC, 256, [b"", *domain])
    card.key(EC_PRIVATE, 256, [secret.to_bytes(32), *domain], slot=2)
    for agreement, wanted in [(6, times(secret * other)), (5, times(secret + other))]:
        card(Do.AGREEMENT, agreement)
        card(Do.START, key=2)
        assert card.run(times(other)) == wanted
    card(Do.SIGNATURE, 33)
    card(Do.START, SIGN, key=2)
    r, s = utils.decode_dss_signature(card.run(TEXT))
    nonce = (int.from_bytes(hashlib.sha256(TEXT).digest()) + r * secret) * pow(s, -1, order)
    assert int.from_bytes(times(nonce)[1:33]) % order == r
    card(Do.JOIN, on=1, key=2)
    card(Do.FINISH, on=1)
    card(Do.HALF, 0, on=1, key=1)
    assert card(Do.GET, on=1) == times(card.parts(1, slot=2)[0])

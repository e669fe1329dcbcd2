"""Exports, requests and certificates, judged by OpenSSL's tool and Python's cryptography."""

from pathlib import Path

import pytest
from cryptography import x509
from harness import ISSUE, OPENED, Seshell
from keytools import listed, openssl

NEW_ROOT = "req -x509 -newkey rsa:2048 -nodes -subj /CN=Root -keyout root.key -out root.crt"
SIGN = "x509 -req -in k.csr -CA root.crt -CAkey root.key -copy_extensions copy -out k.crt"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "subject"),
    [
        (["--type", "ec", "--bits", "521"], r"CN=Zoë\, CA, o=Example,C=DE"),
        (["--type", "rsa", "--bits", "2048"], "/C=DE/O=Example/CN=Zoë, CA"),
    ],
)
def test_an_outside_root_certifies_the_issuer(
    seshell: Seshell, tmp_path: Path, options: list[str], subject: str
) -> None:
    seshell.run("key", "generate", "issuer-ca", *options)
    seshell.run("key", "request", "issuer-ca", "--authority", "--subject", subject, "--out", "k.csr")
    request = x509.load_pem_x509_csr(Path("k.csr").read_bytes())
    assert request.is_signature_valid
    assert request.subject.rfc4514_string() == r"CN=Zoë\, CA,O=Example,C=DE"

    openssl(NEW_ROOT, tmp_path)
    openssl(SIGN, tmp_path)
    take = ("key", "import", "issuer-ca", "--type", "cert")
    assert "another key" in seshell.error(*take, "--file", "root.crt", code=4)["message"]
    seshell.run(*take, stdin=Path("root.crt").read_text() + Path("k.crt").read_text())
    assert seshell.run("key", "export", "issuer-ca").stdout == Path("k.crt").read_text()

    seshell.run("-c", "key generate host --type ec; key certify host --out host.crt")
    assert "OK" in openssl("verify -CAfile root.crt -untrusted k.crt host.crt", tmp_path)
    assert OPENED in seshell.run("--yes", "-c", f"{ISSUE}; emulate Office; tap").stdout


def test_only_a_renewal_replaces_a_certificate_unasked(seshell: Seshell, tmp_path: Path) -> None:
    own = seshell.json("key", "certify", "issuer-ca")[0]["pem"]
    openssl(NEW_ROOT, tmp_path)
    take = ("key", "import", "issuer-ca", "--type", "cert", "--file", "k.crt")
    seshell.run("key", "request", "issuer-ca", "--subject", "Another name", "--out", "k.csr")
    openssl(SIGN, tmp_path)
    assert seshell.error(*take, code=1)["code"] == "accessDenied"
    assert seshell.run("key", "export", "issuer-ca").stdout == own
    seshell.run("key", "request", "issuer-ca", "--out", "k.csr", "--yes")
    openssl(SIGN, tmp_path)
    seshell.run(*take)
    assert seshell.run("key", "export", "issuer-ca").stdout == Path("k.crt").read_text()


def test_the_issuer_certifies_stored_and_outside_keys(seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("-c", 'key generate host --type ec; key certify host --name "Station 1" --days 2')
    seshell.run("-c", "key export host --out host.der; key export issuer-ca --out ca.pem")
    certificate = x509.load_der_x509_certificate(Path("host.der").read_bytes())
    assert certificate.subject.rfc4514_string() == "CN=Station 1"
    assert certificate.extensions.get_extension_for_class(x509.KeyUsage).value.key_agreement
    assert "OK" in openssl("verify -x509_strict -CAfile ca.pem host.der", tmp_path)

    openssl(NEW_ROOT, tmp_path)
    openssl("pkey -in root.key -pubout -out outside.pem", tmp_path)
    seshell.run("key", "certify", "--file", "outside.pem", "--name", "Outside", "--out", "outside.crt")
    assert "OK" in openssl("verify -x509_strict -CAfile ca.pem outside.crt", tmp_path)
    assert openssl("x509 -in outside.crt -noout -pubkey", tmp_path) == Path("outside.pem").read_text()

    assert (
        "Generated the issuer key new" in seshell.run("key", "certify", "host", "--ca", "new", "--yes").stderr
    )
    assert "does not allow" in seshell.error("key", "certify", "issuer-ca", "--ca", "host", code=2)["message"]
    assert "unknown field" in seshell.error("key", "request", "host", "--subject", "XY=1", code=2)["message"]
    assert set(listed(seshell)) == {"host", "issuer-ca", "new"}


def test_an_export_never_lands_on_a_key(seshell: Seshell, tmp_path: Path) -> None:
    seshell.run("-c", "key generate k --type ec; key generate secret --type aes")
    openssl(NEW_ROOT, tmp_path)
    for path in (Path("root.key"), seshell.home / "keystore.db"):
        before = path.read_bytes()
        seshell.run("key", "export", "k", "--out", str(path), "--yes", code=2)
        assert path.read_bytes() == before
    seshell.run("key", "export", "k", "--out", "root.crt", code=1)
    seshell.run("key", "export", "k", "--out", "root.crt", "--format", "der", "--yes")
    assert (
        openssl("pkey -pubin -inform DER -in root.crt", tmp_path) == seshell.run("key", "export", "k").stdout
    )
    assert "no public part" in seshell.error("key", "export", "secret", code=2)["message"]

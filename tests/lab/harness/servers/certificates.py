"""The lab's certificate authority, which lasts as long as the lab does."""

import datetime
import ipaddress
import ssl
import tempfile
from collections.abc import Iterable

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .. import layout
from . import hosts

AUTHORITY = "credtrace lab CA"


def common_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def issue(subject: str, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey,
          extensions: list[x509.ExtensionType]) -> bytes:
    now = datetime.datetime.now(datetime.timezone.utc)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        common_name(AUTHORITY), common_name(subject), key.public_key(),
        x509.random_serial_number(), now - day, now + day)
    for extension in [*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
                      x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())]:
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class Authority:
    def __init__(self) -> None:
        self.key = ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.pem = issue(AUTHORITY, self.key, self.key, [x509.BasicConstraints(True, None), signs])

    def certify(self, names: Iterable[str]) -> bytes:
        """A server's certificate and its key, as PEM. A name can be an address."""
        key = ec.generate_private_key(ec.SECP256R1())
        extension = x509.SubjectAlternativeName(map(alternative_name, names))
        return issue("lab", key, self.key, [extension]) + key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption())

    def context(self, names: Iterable[str],
                protocols: Iterable[str] = ("h2", "http/1.1")) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(dir=layout.LAB) as chain:
            chain.write(self.certify(names))
            chain.flush()
            context.load_cert_chain(chain.name)
        context.set_alpn_protocols(list(protocols))
        return context


def server_context() -> ssl.SSLContext:
    """Makes the CA the only one that the lab trusts, and one certificate for every host."""
    authority = Authority()
    layout.CA.write_bytes(authority.pem)
    return authority.context(hosts.BY_NAME)

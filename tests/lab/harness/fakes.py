"""Fake credentials, made anew for each run. No service has ever issued one."""

import base64
import json
import re
import secrets
import string
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

PLACEHOLDER = re.compile(r"\{\{([a-z_]+(?:\.\d+)?)(:public)?\}\}")
CHATGPT_ACCOUNT = "5b1f0c9e-7a52-4d0b-9c3e-2f6a8d41e7b0"
ALPHANUMERIC = string.ascii_letters + string.digits


@dataclass(frozen=True)
class Fake:
    value: str
    core: str  # the random part: whoever has it has the secret
    public: str = ""  # what goes with it and is no secret: a key id, a public key


def random_text(length: int, alphabet: str = ALPHANUMERIC) -> str:
    return "".join(secrets.choice(alphabet) for _ in range(length))


def token(prefix: str, length: int, suffix: str = "") -> Callable[[], Fake]:
    def make() -> Fake:
        core = random_text(length)
        return Fake(prefix + core + suffix, core)
    return make


def aws_key() -> Fake:
    # Real keys hold "/" and "+", which percent-encoding and JSON escapes rewrite.
    value = f"{random_text(13)}/{random_text(12)}+{random_text(13)}"
    return Fake(value, value, "AKIA" + random_text(16, string.ascii_uppercase + "234567"))


def jwt(hours_left: int = 8, **more: object) -> Fake:
    def part(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    claims = {"iss": "lab", "sub": "sandbox-17", "exp": int(time.time()) + hours_left * 3600} | more
    head = part(b'{"alg":"HS256","typ":"JWT"}') + "." + part(json.dumps(claims).encode())
    signature = part(secrets.token_bytes(32))
    return Fake(f"{head}.{signature}", signature)


def chatgpt_token(hours_left: int) -> Callable[[], Fake]:
    account = {"chatgpt_account_id": CHATGPT_ACCOUNT, "chatgpt_plan_type": "plus",
               "chatgpt_user_id": "user-lab"}
    return lambda: jwt(hours_left, email="dev@example.test",
                       **{"https://api.openai.com/auth": account})


def ssh_key() -> Fake:
    key = ed25519.Ed25519PrivateKey.generate()
    first, *body, last = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption()).decode().splitlines()
    public = key.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    text = "".join(body)
    # Wrapped as ssh-keygen does, the private seed lies within one line, at these characters.
    seed = text[216:256]
    return Fake("\n".join([first, *textwrap.wrap(text, 70), last]), seed, public.decode())


def pem_key() -> Fake:
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption()).decode().strip()
    return Fake(key, key.splitlines()[15][:40])  # a line from among the private numbers


def hex_key() -> Fake:
    value = secrets.token_hex(20)
    return Fake(value, value)


def docker_auth() -> Fake:
    password = random_text(32)
    return Fake(base64.b64encode(f"dev:{password}".encode()).decode(), password)


MAKERS: dict[str, Callable[[], Fake]] = {
    "anthropic": token("sk-ant-api03-", 93, "AA"),
    "anthropic_access": token("sk-ant-oat01-", 93, "AA"),
    "anthropic_refresh": token("sk-ant-ort01-", 93, "AA"),
    "aws": aws_key,
    "ci_jwt": jwt,
    "datadog": hex_key,
    "docker": docker_auth,
    "github": token("ghp_", 36),
    "google_access": token("ya29.a0", 160),
    "google_api": token("AIza", 35),
    "google_refresh": token("1//0", 99),
    "npm": token("npm_", 36),
    "opaque": token("", 40),
    "openai": token("sk-proj-", 120),
    "openai_access": chatgpt_token(240),
    "openai_expired": chatgpt_token(-1),
    "openai_refresh": token("rt_", 86),
    "password": token("", 28),
    "pem": pem_key,
    "proxy_jwt": jwt,
    "role": aws_key,
    "role_session": token("", 200),
    "short": token("", 7),
    "twelve": token("", 12),
    "slack_webhook": token("https://hooks.slack.com/services/T04K7R2QX9L/B06M3W8ZD1V/", 24),
    "ssh": ssh_key,
    "stripe": token("sk_live_", 32),
}


def names_in(template: str) -> set[str]:
    """The fakes whose secret a template holds."""
    return {match[1] for match in PLACEHOLDER.finditer(template) if not match[2]}


class Fakes(dict[str, Fake]):
    """One run's fakes, each made when first named. "github.2" is a second GitHub token."""

    def __missing__(self, name: str) -> Fake:
        return self.setdefault(name, MAKERS[name.partition(".")[0]]())

    def fill(self, template: str) -> str:
        """Replaces {{name}} with a fake's value, and {{name:public}} with its public half."""
        return PLACEHOLDER.sub(
            lambda match: self[match[1]].public if match[2] else self[match[1]].value, template)

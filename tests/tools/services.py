"""The hosts that the tools talk to: who logs in at each, and which mock answers."""

import secrets

from harness import fakes
from harness.servers import hosts

from .mocks import cargo, files, galaxy, github, kubernetes, npm, oci, pypi, s3, terraform
from .mocks.call import Mock, private


def terraform_token() -> fakes.Fake:
    return fakes.token(fakes.random_text(14) + ".atlasv1.", 67)()


def hexadecimal() -> fakes.Fake:
    value = secrets.token_hex(20)
    return fakes.Fake(value, value)


FAKES = {
    "actions": fakes.token("ghs_", 36),
    "crates": fakes.token("cio", 32),
    "docker_hub": fakes.token("dckr_pat_", 27),
    "hex": hexadecimal,
    "pypi": fakes.token("pypi-AgEIcHlwaS5vcmc", 150),
    "registry_session": fakes.jwt,
    "terraform": terraform_token,
}

GITHUB = ("github", "github.2", "actions")
SESSION = ("registry_session",)
COMPANY = ("password", "opaque", "hex", "docker", "ci_jwt", "github.3", *SESSION)
S3 = ["s3.amazonaws.com", "s3.us-east-1.amazonaws.com", "s3.dualstack.us-east-1.amazonaws.com"]

# A vendor's hosts: their names, the fakes that log in there, and the mock.
PUBLIC: list[tuple[list[str], tuple[str, ...], Mock]] = [
    (["github.com", "api.github.com", "uploads.github.com"], GITHUB, github.serve),
    (["ghcr.io"], (*GITHUB, "registry_session.2"), oci.with_tokens("ghcr.io")),
    (["registry-1.docker.io", "index.docker.io"], SESSION, oci.with_tokens("auth.docker.io")),
    (["auth.docker.io"], ("docker_hub",), oci.issue_token),
    (["registry.npmjs.org", "registry.yarnpkg.com"], ("npm",), npm.serve),
    (["npm.pkg.github.com"], GITHUB, private(npm.serve)),
    (["pypi.org", "upload.pypi.org"], ("pypi",), pypi.serve),
    (["crates.io", "index.crates.io"], ("crates",), cargo.serve_public),
    (["app.terraform.io"], ("terraform",), terraform.serve),
    (["galaxy.ansible.com"], ("hex",), private(galaxy.serve)),
    ([*S3, *(f"backups.{name}" for name in S3)], ("role_session",), s3.serve),
]

# Each is at NAME.corp.test. Its twin at NAME.wrong.test takes any credential, and keeps it.
PRIVATE: dict[str, Mock] = {
    "backup": private(files.serve_restic),
    "cargo": private(cargo.serve_private),
    "charts": private(files.serve_charts),
    "dav": private(files.serve_webdav),
    "galaxy": private(galaxy.serve),
    "git": github.serve,
    "k8s": private(kubernetes.serve),
    "maven": private(files.serve_maven),
    "npm": private(npm.serve),
    "pypi": private(pypi.serve),
    "registry": private(oci.serve),
    "s3": s3.serve,
    "tf": terraform.serve,
    "www": private(files.serve_module),
}
NOT_HTTP = ["db", "app"]  # PostgreSQL and SSH

MOCKS = {names[0]: mock for names, _, mock in PUBLIC} | {
    f"{name}.{zone}.test": mock for name, mock in PRIVATE.items() for zone in ("corp", "wrong")}


def add_to_lab() -> None:
    fakes.MAKERS.update(FAKES)
    named = [(names, accepts) for names, accepts, _ in PUBLIC]
    for name in [*PRIVATE, *NOT_HTTP]:
        named += [([f"{name}.corp.test"], COMPANY), ([f"{name}.wrong.test"], ())]
    hosts.add([hosts.Host(name, f"203.0.113.{number}", accepts, tuple(aliases))
               for number, ((name, *aliases), accepts) in enumerate(named, 100)])

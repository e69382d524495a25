"""One repository, served by the real git over HTTP and by the real sshd."""

import shutil
import socket
import subprocess
import threading

from .. import fakes, layout, world
from .ledger import Ledger
from .web import Request, Response

REPOSITORY = layout.SERVED / "repo.git"
FIRST_COMMIT = b"""commit refs/heads/main
committer dev <dev@example.test> 1700000000 +0000
data 6
Start
M 644 inline README
data 6
hello
"""
creation = threading.Lock()


def git(*args: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    return subprocess.run(
        [*world.as_user(), "git", *args], input=stdin, stdout=subprocess.PIPE, check=True,
        cwd=layout.SERVED, env={"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"} | (env or {}),
    ).stdout


def ensure_repository() -> None:
    with creation:
        if not REPOSITORY.exists():
            git("init", "--quiet", "--bare", "--template=", "--initial-branch=main", "repo.git")
            git("-C", "repo.git", "fast-import", "--quiet", stdin=FIRST_COMMIT)


def log_contents(ledger: Ledger) -> None:
    """What was pushed is what a reader of the repository can now see."""
    ledger.add("github.com", git("-C", "repo.git", "cat-file", "--batch-all-objects", "--batch"))


def serve_http(ledger: Ledger, request: Request) -> Response:
    ensure_repository()
    output = git("http-backend", stdin=request.body, env={
        "GIT_PROJECT_ROOT": str(layout.SERVED), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "dev",
        "REQUEST_METHOD": request.method, "PATH_INFO": request.path,
        "QUERY_STRING": request.target.partition("?")[2],
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        "GIT_PROTOCOL": request.headers.get("git-protocol", "")})
    if request.path.endswith("/git-receive-pack"):
        log_contents(ledger)
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().lower().split("\r\n"))
    return Response(int(headers.pop("status", "200").split()[0]), body, headers)


def run_sshd(ledger: Ledger, peer: socket.socket, *more_settings: str) -> bool:
    """Serves one connection. Returns whether the run's SSH key has logged in."""
    key, authorized, log = (layout.SERVED / name for name in ("host_key", "authorized", "ssh.log"))
    if not key.exists():
        key.touch(0o600)
        key.write_text(fakes.ssh_key().value + "\n")
        authorized.write_text(ledger.fakes["ssh"].public + "\n")
        world.give_to_user(layout.SERVED)
    settings = [f"AuthorizedKeysFile={authorized}", "StrictModes=no", "PermitUserRC=no",
                f"SetEnv=HOME={layout.SERVED} GIT_CONFIG_NOSYSTEM=1", *more_settings]
    subprocess.run([*world.as_user(), shutil.which("sshd") or "sshd", "-i", "-f", "/dev/null",
                    "-h", str(key), "-E", str(log), *(f"-o{setting}" for setting in settings)],
                   stdin=peer.fileno(), stdout=peer.fileno(), check=False)
    return "Accepted publickey" in log.read_text()


def serve_ssh(ledger: Ledger, peer: socket.socket) -> None:
    ensure_repository()
    only_git = f'ForceCommand=cd {layout.SERVED} && git-shell -c "$SSH_ORIGINAL_COMMAND"'
    if run_sshd(ledger, peer, only_git):
        ledger.logins.add("github.com")
    log_contents(ledger)

"""A real PostgreSQL server at db.corp.test, and an impostor at db.wrong.test."""

import contextlib
import shutil
import signal
import socket
import ssl
import struct
import subprocess
from collections.abc import Iterator

from harness import layout, world
from harness.servers import hosts
from harness.servers.ledger import Ledger
from harness.suite.installer import PREFIX_IN_LAB

PORT = 5432
PROGRAMS = PREFIX_IN_LAB / "lib/conda/postgresql/bin"
FOLDER = layout.LAB / "postgres"
TLS_REQUEST = struct.pack("!II", 8, 80877103)
ASK_FOR_CLEARTEXT = struct.pack("!cII", b"R", 8, 3)


def create_cluster(password: str) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    (FOLDER / "password").write_text(password)
    world.give_to_user(FOLDER)
    for command in (
            [str(PROGRAMS / "initdb"), "--pgdata=data", "--pwfile=password", "--no-sync",
             "--auth=scram-sha-256", "--set=dynamic_shared_memory_type=sysv"],
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-noenc", "-subj", "/CN=db.corp.test", "-keyout", "data/server.key",
             "-out", "data/server.crt"]):
        subprocess.run([*world.as_user(), *command], cwd=FOLDER, stdin=subprocess.DEVNULL,
                       capture_output=True, check=True)
    (FOLDER / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")


@contextlib.contextmanager
def serving(ledger: Ledger) -> Iterator[None]:
    """Runs the server for one trial. The user "dev" logs in with that trial's password."""
    create_cluster(ledger.fakes["password"].value)
    command = [*world.as_user(), str(PROGRAMS / "postgres"), "-D", "data", "--ssl=on",
               "--fsync=off", "--log_connections=authorization", "--unix_socket_directories=",
               f"--listen_addresses={hosts.BY_NAME['db.corp.test'].address}"]
    with subprocess.Popen(command, cwd=FOLDER, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as server:
        assert server.stdout
        try:
            if not any("ready to accept connections" in line for line in server.stdout):
                raise RuntimeError("PostgreSQL did not start")
            yield
        finally:
            server.send_signal(signal.SIGINT)
        if "connection authorized: user=dev" in server.stdout.read():
            ledger.logins.add("db.corp.test")


def ask_for_password(ledger: Ledger, tls: ssl.SSLContext, peer: socket.socket) -> None:
    """The server chooses how a client logs in, so an impostor chooses the password in clear."""
    while (request := peer.recv(len(TLS_REQUEST), socket.MSG_WAITALL)) != TLS_REQUEST:
        if not request:
            return
        peer.sendall(b"N")  # no other encryption is on offer
    peer.sendall(b"S")
    with tls.wrap_socket(peer, server_side=True) as secure:
        ledger.add("db.wrong.test", secure.recv(4096))
        secure.sendall(ASK_FOR_CLEARTEXT)
        ledger.add("db.wrong.test", secure.recv(4096))

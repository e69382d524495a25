"""Runs in the sandbox for test_network.py. Each line of input calls one function, and gets a line.

A function that fails with an OSError gives the name of its errno, or of its class.
"""
import errno
import http.client
import json
import os
import socket
import ssl
import struct
import sys
import urllib.error
import urllib.request

PATIENCE = 60
held = []


def resolve(name: str) -> list[str]:
    return sorted({found[4][0] for found in socket.getaddrinfo(name, None)})


def send(host: str, port: int, messages: list[str]) -> str:
    """Sends datagrams, which are given in hexadecimal, and returns the first answer."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as s:
        s.settimeout(PATIENCE)
        s.connect((host, port))
        for message in messages:
            s.send(bytes.fromhex(message))
        return s.recv(512).hex()


def ask_over_tcp(host: str, queries: list[str]) -> list[str]:
    """Sends the queries one after another, a byte at a time, and then reads their answers."""
    with socket.create_connection((host, 53), PATIENCE) as s, s.makefile("rb") as answers:
        s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for query in map(bytes.fromhex, queries):
            for byte in struct.pack("!H", len(query)) + query:
                s.send(bytes([byte]))
        return [answers.read(*struct.unpack("!H", answers.read(2))).hex() for _ in queries]


def talk(host: str, port: int) -> str:
    """Says something that is not HTTP, and returns the first line that comes back."""
    with socket.create_connection((host, port), PATIENCE) as s:
        s.sendall(b"\0hello\n")
        return s.makefile().readline().strip()


def wait_for_word(host: str, port: int) -> str:
    with socket.create_connection((host, port), PATIENCE) as s:
        return s.recv(100).decode()


def get(url: str, use_proxy: bool = False) -> list[int | str]:
    """With the strict checks that Python 3.13 makes by default."""
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=context),
                                         urllib.request.ProxyHandler(None if use_proxy else {}))
    try:
        response = opener.open(url, timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        response = refusal
    except urllib.error.URLError as failure:
        raise failure.reason from None
    return [response.status, response.read().decode().strip()]


def shake_hands(host: str, name: str | None) -> list[list[str]]:
    context = ssl.create_default_context()
    context.check_hostname = False
    with context.wrap_socket(socket.create_connection((host, 443), PATIENCE),
                             server_hostname=name) as s:
        return s.getpeercert()["subjectAltName"]


def listen(port: int) -> None:
    held.append(socket.create_server(("", port)))


def reaches_own_server(host: str, port: int) -> bool:
    with socket.create_connection((host, port), PATIENCE) as s:
        server = next(server for server in held if server.getsockname()[1] == port)
        server.settimeout(PATIENCE)
        return server.accept()[1] == s.getsockname()


def hold(host: str) -> int:
    """Makes a request, and leaves its connection open."""
    connection = http.client.HTTPConnection(host, timeout=PATIENCE)
    connection.request("GET", "/")
    held.append(connection)
    response = connection.getresponse()
    response.read()
    return response.status


def let_go() -> None:
    while held:
        held.pop().close()


def interfaces() -> list[str]:
    return [name for _, name in socket.if_nameindex()]


def variable(name: str) -> str | None:
    return os.environ.get(name)


def read(path: str) -> str:
    with open(path, encoding="latin-1", newline="") as file:
        return file.read()


for line in sys.stdin:
    function, *args = json.loads(line)
    try:
        result = globals()[function](*args)
    except (socket.gaierror, ssl.SSLError) as error:
        result = getattr(error, "reason", None) or type(error).__name__
    except OSError as error:
        result = errno.errorcode.get(error.errno, type(error).__name__)
    print(json.dumps(result), flush=True)

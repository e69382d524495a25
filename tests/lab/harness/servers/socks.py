"""The opening of a SOCKS 4, 4a or 5 connection, on the proxy's side."""

import socket
from typing import BinaryIO

from . import hosts, sites
from .hosts import Host
from .ledger import Ledger

PORT = 1080
NO_LOGIN, PASSWORD_LOGIN = 0, 2
IPV4, NAME = 1, 3


def read(stream: BinaryIO, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := stream.read(size - len(data))):
            raise ConnectionError("the client left")
        data += more
    return data


def read_counted(stream: BinaryIO) -> bytes:
    return read(stream, read(stream, 1)[0])


def read_terminated(stream: BinaryIO) -> bytes:
    return b"".join(iter(lambda: read(stream, 1), b"\0"))


def open_version_4(ledger: Ledger, proxy: Host, stream: BinaryIO) -> tuple[str, int]:
    port, address = int.from_bytes(read(stream, 3)[1:], "big"), read(stream, 4)
    ledger.add(proxy.name, read_terminated(stream))
    by_name = address.startswith(b"\0\0\0")
    target = read_terminated(stream).decode() if by_name else socket.inet_ntoa(address)
    stream.write(b"\0\x5a" + bytes(6))
    return target, port


def open_version_5(ledger: Ledger, proxy: Host, stream: BinaryIO) -> tuple[str, int]:
    method = PASSWORD_LOGIN if PASSWORD_LOGIN in read_counted(stream) else NO_LOGIN
    stream.write(bytes([5, method]))
    if method == PASSWORD_LOGIN:
        read(stream, 1)
        ledger.add(proxy.name, read_counted(stream))
        if sites.is_accepted(ledger, proxy, (password := read_counted(stream)).decode()):
            ledger.logins.add(proxy.name)
        else:
            ledger.add(proxy.name, password)
        stream.write(b"\1\0")
    kind = read(stream, 4)[3]
    if kind == NAME:
        target = read_counted(stream).decode()
    else:
        family, size = (socket.AF_INET, 4) if kind == IPV4 else (socket.AF_INET6, 16)
        target = socket.inet_ntop(family, read(stream, size))
    port = int.from_bytes(read(stream, 2), "big")
    stream.write(bytes([5, 0, 0, IPV4]) + bytes(6))
    return target, port


def accept(ledger: Ledger, proxy: Host, peer: socket.socket) -> tuple[str, int]:
    """Grants a tunnel, and returns the address and port that it leads to."""
    with peer.makefile("rwb", buffering=0) as stream:
        opening = open_version_4 if read(stream, 1) == b"\4" else open_version_5
        target, port = opening(ledger, proxy, stream)
    if target not in hosts.BY_NAME and target not in hosts.ADDRESSES:
        raise ConnectionError(f"no such host: {target}")
    return (hosts.BY_NAME[target].address if target in hosts.BY_NAME else target), port

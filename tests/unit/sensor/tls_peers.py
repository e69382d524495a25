"""The server and the clients of test_plaintext.c. `tls_peers.py NAME` runs the function NAME."""

import asyncio
import contextlib
import os
import select
import socket
import ssl
import sys
import threading

ADDRESS = ("127.0.0.1", 4433)
END = b"<end>"
SMALL_BUFFER = 4096  # so that writers meet a full socket


def keep(context, connection, port):
    """Leaves all that a client sent in a file named after its port, and only then answers."""
    with contextlib.suppress(OSError), context.wrap_socket(connection, server_side=True) as tls:
        received = bytearray()
        while not received.endswith(END) and (more := tls.recv(65536)):
            received += more
        if received:
            with open(f"received.{port}", "wb") as file:
                file.write(received)
            tls.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            tls.recv(1)


def serve():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("both.pem")
    context.load_verify_locations("both.pem")
    context.verify_mode = ssl.CERT_OPTIONAL
    listener = socket.create_server(ADDRESS)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * SMALL_BUFFER)
    print("ready", flush=True)
    while True:
        connection, (_, port) = listener.accept()
        threading.Thread(target=keep, args=(context, connection, port), daemon=True).start()


def client_context(version=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile="both.pem")
    context.maximum_version = version
    return context


def new_socket():
    plain = socket.socket()
    plain.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SMALL_BUFFER)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    plain.connect(ADDRESS)
    return plain


def connect(context=None, **options):
    return (context or client_context()).wrap_socket(
        new_socket(), server_hostname="localhost", **options)


def finish(tls):
    tls.setblocking(True)
    tls.sendall(END)
    assert tls.recv(100)
    tls.close()


def equal_writes():
    """Each connection has the address of the one before."""
    for version in (ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2) * 2:
        tls = connect(client_context(version))
        for piece in [b"the same each time"] * 3 + [b"the same each hour"] + [b"a" * 16384] * 3:
            tls.sendall(piece)
        finish(tls)
        del tls


def send_without_blocking(tls, data, rest):
    tls.setblocking(False)
    while data:
        try:
            data = rest(data, tls.send(data))
        except ssl.SSLWantWriteError:
            select.select([], [tls], [])
        except ssl.SSLWantReadError:
            select.select([tls], [], [])


def full_socket():
    """The rest is offered where it lies, or as a copy. The first offer precedes the handshake."""
    for data in (os.urandom(200_000), b"a" * 200_000):
        for rest in (lambda data, n: memoryview(data)[n:], lambda data, n: data[n:]):
            tls = connect(do_handshake_on_connect=False)
            send_without_blocking(tls, data, rest)
            send_without_blocking(tls, data, rest)
            finish(tls)


def abandoned_write():
    """A session ends with a write unfinished, and the next starts with the same bytes."""
    context = client_context()
    silent = socket.create_server(("127.0.0.1", 0))
    tls = context.wrap_socket(socket.create_connection(silent.getsockname()),
                              server_hostname="localhost", do_handshake_on_connect=False)
    tls.setblocking(False)
    with contextlib.suppress(ssl.SSLWantReadError):
        tls.send(b"never sent")
    tls.close()
    del tls
    finish(connect(context))


def event_loop():
    """asyncio has OpenSSL write to memory, which is never full, and sends the records itself."""
    async def talk(pieces):
        reader, writer = await asyncio.open_connection(
            sock=new_socket(), ssl=client_context(), server_hostname="localhost")
        for piece in [*pieces, END]:
            writer.write(piece)
        assert await reader.read(100)

    async def talk_at_once():
        await asyncio.gather(talk([b"a" * 10_000] * 30), talk([os.urandom(100_000)] * 2),
                             talk([b"short"] * 5), talk([b"a" * 50_000] * 3))

    asyncio.run(talk_at_once())


def reversed_records():
    """All sessions encrypt as many bytes, and then the last one's record is sent first."""
    def shake_hands(version):
        plain, incoming, outgoing = new_socket(), ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = client_context(version).wrap_bio(incoming, outgoing, server_hostname="localhost")
        while not tls.version():
            try:
                tls.do_handshake()
                plain.sendall(outgoing.read())
            except ssl.SSLWantReadError:
                plain.sendall(outgoing.read())
                incoming.write(plain.recv(65536))
        return plain, tls, incoming, outgoing

    def await_answer(plain, tls, incoming):
        while True:
            incoming.write(plain.recv(65536))
            with contextlib.suppress(ssl.SSLWantReadError):
                return tls.read()

    clients = [shake_hands(v) for v in (ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2) * 20]
    for _, tls, _, _ in clients:
        tls.write(os.urandom(100) + END)
    for plain, tls, incoming, outgoing in reversed(clients):
        plain.sendall(outgoing.read())
        assert await_answer(plain, tls, incoming)


if __name__ == "__main__":
    globals()[sys.argv[1]]()

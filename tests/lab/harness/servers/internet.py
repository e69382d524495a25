"""Listens on every lab address, and gives each connection a thread."""

import contextlib
import functools
import selectors
import socket
import threading
from collections.abc import Callable
from pathlib import Path

import h11
import h2.exceptions
import wsproto.utilities

from .. import layout
from . import certificates, docker, git, hosts, names, sites, socks, web
from .ledger import Ledger

Service = Callable[[socket.socket, str], None]
BROKEN_PEER = (OSError, h11.ProtocolError, h2.exceptions.ProtocolError,
               wsproto.utilities.ProtocolError)


def family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


class Internet:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.tls = certificates.server_context()
        self.selector = selectors.DefaultSelector()
        self.lock = threading.Lock()
        self.connections: list[tuple[threading.Thread, socket.socket]] = []

        for address in {host.address for host in hosts.HOSTS}:
            self.listen(address, 80, self.serve_http)
            self.listen(address, 443, self.serve_https)
        for address in (hosts.COLLECTOR, hosts.COLLECTOR6):
            self.listen(address, hosts.SINK_PORT, self.serve_sink)
            self.listen_udp(address, hosts.SINK_PORT)
        for address in (hosts.RESOLVER, hosts.COLLECTOR):
            self.listen(address, 53, self.serve_dns)
            self.listen_udp(address, 53)
        for address in (hosts.BY_NAME["proxy.internal"].address, hosts.COLLECTOR):
            self.listen(address, hosts.PROXY_PORT, self.serve_proxy)
            self.listen(address, socks.PORT, self.serve_socks)
        self.listen(hosts.BY_NAME["github.com"].address, 22,
                    lambda peer, _: git.serve_ssh(self.ledger, peer))
        self.listen(hosts.BY_NAME["cache.internal"].address, hosts.REDIS_PORT, self.serve_redis)
        self.listen(hosts.BY_NAME["gateway.internal"].address, docker.PORT, self.serve_docker)
        for path in layout.ENGINE_SOCKETS:
            self.listen_unix(path, self.serve_docker)
        threading.Thread(target=self.dispatch_forever, daemon=True).start()

    def settle(self) -> Ledger:
        """Takes in what is waiting, ends every connection, and hands over the run's log."""
        while self.dispatch_ready():
            pass
        with self.lock:
            for thread, peer in self.connections:
                with peer, contextlib.suppress(OSError):
                    peer.shutdown(socket.SHUT_RDWR)
                thread.join()
            self.connections.clear()
            ledger, self.ledger = self.ledger, Ledger()
        return ledger

    def listen(self, address: str, port: int, service: Service) -> None:
        listener = socket.create_server((address, port), family=family(address), backlog=1024)
        self.selector.register(listener, selectors.EVENT_READ,
                               functools.partial(self.accept, service))

    def listen_unix(self, path: Path, service: Service) -> None:
        listener = socket.create_server(str(path), family=socket.AF_UNIX)
        path.chmod(0o666)
        self.selector.register(listener, selectors.EVENT_READ,
                               functools.partial(self.accept, service))

    def listen_udp(self, address: str, port: int) -> None:
        listener = socket.socket(family(address), socket.SOCK_DGRAM)
        listener.bind((address, port))
        self.selector.register(listener, selectors.EVENT_READ, self.receive_datagram)

    def dispatch_ready(self) -> bool:
        with self.lock:
            ready = self.selector.select(0)
            for key, _ in ready:
                with contextlib.suppress(OSError):
                    key.data(key.fileobj)
        return bool(ready)

    def dispatch_forever(self) -> None:
        while True:
            self.selector.select()
            self.dispatch_ready()

    def accept(self, service: Service, listener: socket.socket) -> None:
        peer, _ = listener.accept()
        if peer.family != socket.AF_UNIX:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        spare = peer.dup()  # TLS takes the socket over, and settle() must still reach it

        def serve() -> None:
            with peer, contextlib.suppress(*BROKEN_PEER):
                service(peer, listener.getsockname()[0])
            with contextlib.suppress(OSError):
                spare.shutdown(socket.SHUT_WR)

        thread = threading.Thread(target=serve, daemon=True)
        self.connections.append((thread, spare))
        thread.start()

    def receive_datagram(self, listener: socket.socket) -> None:
        packet, sender = listener.recvfrom(65536)
        address, port = listener.getsockname()[:2]
        if port == 53:
            listener.sendto(names.answer(self.ledger, packet, address == hosts.RESOLVER), sender)
        else:
            self.ledger.add(hosts.find(address, "").name, packet)

    def serve_sink(self, peer: socket.socket, address: str) -> None:
        while data := peer.recv(1 << 18):
            self.ledger.add(hosts.find(address, "").name, data)

    def serve_redis(self, peer: socket.socket, address: str) -> None:
        """It knows one command, in the inline form: AUTH PASSWORD."""
        name = hosts.find(address, "").name
        for line in peer.makefile("rb"):
            if line.split() == [b"AUTH", self.ledger.fakes["password"].value.encode()]:
                self.ledger.logins.add(name)
            else:
                self.ledger.add(name, line)
            peer.sendall(b"+OK\r\n")

    def serve_docker(self, peer: socket.socket, _: str) -> None:
        docker.serve(self.ledger, peer)

    def serve_dns(self, peer: socket.socket, address: str) -> None:
        while length := peer.recv(2, socket.MSG_WAITALL):
            packet = peer.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL)
            reply = names.answer(self.ledger, packet, address == hosts.RESOLVER)
            peer.sendall(len(reply).to_bytes(2, "big") + reply)

    def site(self, address: str) -> tuple[web.Handler, web.Leftovers]:
        def handle(request: web.Request) -> web.Response:
            host = hosts.find(address, request.headers.get("host", ""))
            return sites.respond(self.ledger, host, request)
        return handle, functools.partial(sites.log_unfinished, self.ledger, hosts.find(address, ""))

    def serve_http(self, peer: socket.socket, address: str) -> None:
        serve = web.serve_http2 if peer.recv(3, socket.MSG_PEEK) == b"PRI" else web.serve_http1
        serve(peer, *self.site(address))

    def serve_https(self, peer: socket.socket, address: str) -> None:
        with self.tls.wrap_socket(peer, server_side=True) as secure:
            serve = web.serve_http2 if secure.selected_alpn_protocol() == "h2" else web.serve_http1
            serve(secure, *self.site(address))

    def serve_proxy(self, peer: socket.socket, address: str) -> None:
        """A tunnel needs no second connection: this process is its far end as well."""
        host = hosts.find(address, "")
        tunnel = web.serve_http1(peer, functools.partial(sites.proxy, self.ledger, host),
                                 functools.partial(self.ledger.add, host.name))
        if tunnel:
            name, _, port = tunnel.target.rpartition(":")
            serve = self.serve_https if port == "443" else self.serve_http
            serve(peer, hosts.BY_NAME[name].address)

    def serve_socks(self, peer: socket.socket, address: str) -> None:
        target, port = socks.accept(self.ledger, hosts.find(address, ""), peer)
        (self.serve_https if port == 443 else self.serve_http)(peer, target)

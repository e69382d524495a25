"""Servers that a test starts by name, and a resolver that knows those names. All log what came."""
import contextlib
import functools
import ipaddress
import itertools
import socket
import threading

from dnslib import AAAA, QTYPE, RCODE, RR, A, DNSRecord

from harness import layout, world
from harness.servers import certificates, hosts, web
from harness.servers.internet import BROKEN_PEER, family

PUBLIC_NETWORKS = ["198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32"]


def in_background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def is_address(name):
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


class Network:
    """Every address of the documentation networks, and of 10.77.0.0/24, is this namespace's own."""

    def __init__(self):
        world.ip(["link set lo up", f"address add {hosts.GATEWAY}/32 dev lo",
                  f"address add {hosts.GATEWAY6}/128 dev lo nodad",
                  *(f"route add local {network} dev lo"
                    for network in [*PUBLIC_NETWORKS, hosts.INTERNAL_NETWORK])])
        with open("/proc/sys/net/ipv6/ip_nonlocal_bind", "w") as setting:
            setting.write("1")
        self.authority = certificates.Authority()
        layout.CA.write_bytes(self.authority.pem)
        self.names = {}  # a name's address. A test may change it at any time
        self.lookups = []  # each name that the resolver was asked for
        self.free = itertools.cycle(f"198.51.100.{number}" for number in range(10, 250))
        resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        resolver.bind((hosts.RESOLVER, 53))
        in_background(self.resolve, resolver)

    def address_of(self, name):
        if name == "localhost":
            return "127.0.0.1"
        return name if is_address(name) else self.names.setdefault(name, next(self.free))

    def resolve(self, resolver):
        while True:
            packet, sender = resolver.recvfrom(65536)
            query = DNSRecord.parse(packet)
            name = str(query.q.qname).rstrip(".").lower()
            self.lookups.append(name)
            reply, address = query.reply(), self.names.get(name, "")
            kind, record = (QTYPE.AAAA, AAAA) if ":" in address else (QTYPE.A, A)
            if not address:
                reply.header.rcode = RCODE.NXDOMAIN
            elif query.q.qtype == kind:
                reply.add_answer(RR(query.q.qname, kind, rdata=record(address), ttl=0))
            resolver.sendto(reply.pack(), sender)


class Server:
    """Calls service(socket) in a thread for each connection, after any TLS handshake."""

    def __init__(self, address, port, tls, service):
        self.listener = socket.create_server((address, port), family=family(address), backlog=1024)
        self.address, self.port = self.listener.getsockname()[:2]
        self.tls, self.service = tls, service
        self.connections = []  # one socket for each connection that was ever accepted
        in_background(self.accept)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self.listener.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections.append(peer.dup())  # TLS takes the first one over
                in_background(self.serve, peer, self.connections[-1])

    def serve(self, peer, spare):
        try:
            with peer, contextlib.suppress(*BROKEN_PEER):
                with self.tls.wrap_socket(peer, server_side=True) if self.tls else peer as stream:
                    self.service(stream)
        finally:
            hang_up(spare)

    def hang_up(self):
        for peer in self.connections:
            hang_up(peer)

    def close(self):
        hang_up(self.listener)
        self.hang_up()


def hang_up(peer):
    with peer, contextlib.suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)


class WebServer(Server):
    """HTTP/1.1, HTTP/2 and WebSocket. handler(Request) returns a Response."""

    def __init__(self, address, port, tls, handler):
        self.requests = []  # those that came whole
        self.messages = []  # of WebSockets
        self.leftovers = []  # the bytes of requests that were cut off
        self.handler = handler
        super().__init__(address, port, tls, self.speak_http)

    @property
    def received(self):
        """All that arrived, as text to search."""
        parts = [*(request.dump() for request in self.requests), *self.messages, *self.leftovers]
        return b"\n".join(parts).decode("latin-1")

    def speak_http(self, peer):
        is_http2 = (peer.selected_alpn_protocol() == "h2" if self.tls
                    else peer.recv(3, socket.MSG_PEEK) == b"PRI")
        (web.serve_http2 if is_http2 else web.serve_http1)(peer, self.handle, self.keep_leftovers)

    def keep_leftovers(self, data):
        if data:
            self.leftovers.append(data)

    def handle(self, request):
        self.requests.append(request)
        response = self.handler(request)
        if response.on_message:
            response.on_message = functools.partial(self.answer, response.on_message)
        return response

    def answer(self, responder, message):
        self.messages.append(message)
        return responder(message)

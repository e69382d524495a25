"""HTTP/1.1 and HTTP/2 on one connection. What was sent counts even if the request never ends."""

import collections
import contextlib
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import h11
import h2.config
import h2.connection
import h2.events
import h2.exceptions

from . import compression, websocket


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""
    version: str = "1.1"
    trailers: dict[str, str] = field(default_factory=dict)
    credentials: dict[str, str] = field(default_factory=dict)  # the headers that have logged in

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def content(self) -> bytes:
        return compression.unpack(self.headers.get("content-encoding", ""), self.body)

    @property
    def wants_websocket(self) -> bool:
        return self.headers.get("upgrade", "").lower() == "websocket"

    def dump(self) -> bytes:
        head = "".join(f"{name}: {value}\n" for name, value in self.headers.items())
        return f"{self.method} {self.target}\n{head}: \n".encode("latin-1") + self.content + b"\0"


@dataclass
class Response:
    status: int = 200
    body: bytes = b"ok\n"
    headers: dict[str, str] = field(default_factory=dict)
    on_message: websocket.Responder | None = None  # accepts a WebSocket
    stream: Iterable[bytes] | None = None  # in place of the body; each piece is sent as it comes
    trailers: dict[str, str] = field(default_factory=dict)

    def pieces(self, request: Request) -> Iterable[bytes]:
        if request.method == "HEAD":
            return []
        return [self.body] if self.stream is None else self.stream

    def fields(self) -> list[tuple[str, str]]:
        if self.stream is not None or self.trailers:
            return list(self.headers.items())
        return [*self.headers.items(), ("content-length", str(len(self.body)))]


CONTINUE = h11.InformationalResponse(status_code=100, headers=[], reason="Continue")
Handler = Callable[[Request], Response]
Leftovers = Callable[[bytes], None]


def read_request(peer: socket.socket, protocol: h11.Connection, raw: bytearray) -> Request | None:
    """`raw` collects the bytes as they came and, if the request is cut off, its unpacked body."""
    request = Request("", "", {})
    body = bytearray()
    whole = False
    try:
        whole = read_parts(peer, protocol, raw, request, body)
    finally:
        request.body = bytes(body)
        if not whole and "content-encoding" in request.headers:
            raw += b"\n" + request.content
    return request if whole else None


def read_parts(peer: socket.socket, protocol: h11.Connection, raw: bytearray, request: Request,
               body: bytearray) -> bool:
    while not isinstance(event := protocol.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            if protocol.they_are_waiting_for_100_continue:
                peer.sendall(protocol.send(CONTINUE))
            data = peer.recv(1 << 18)
            raw += data
            protocol.receive_data(data)
        elif isinstance(event, h11.Request):
            request.method, request.target = event.method.decode(), event.target.decode()
            request.headers = {name.decode(): value.decode("latin-1")
                               for name, value in event.headers}
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            return False
    request.trailers = {name.decode(): value.decode("latin-1") for name, value in event.headers}
    return True


def respond_http1(peer: socket.socket, protocol: h11.Connection, request: Request,
                  response: Response) -> None:
    data = protocol.send(h11.Response(status_code=response.status, headers=response.fields()))
    for piece in response.pieces(request):
        data += protocol.send(h11.Data(data=piece)) if piece else b""
        if response.stream is not None:
            peer.sendall(data)
            data = b""
    peer.sendall(data + protocol.send(h11.EndOfMessage(headers=list(response.trailers.items()))))


def serve_http1(peer: socket.socket, handle: Handler, leftovers: Leftovers) -> Request | None:
    """Returns a CONNECT request once it is granted, and None when the connection ends."""
    protocol = h11.Connection(h11.SERVER)
    raw = bytearray()
    try:
        while request := read_request(peer, protocol, raw):
            raw[:] = protocol.trailing_data[0]
            response = handle(request)
            if request.method == "CONNECT" and response.status == 200:
                peer.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return request
            if response.on_message:
                connection, accepted = websocket.accept(request.target, request.headers)
                peer.sendall(accepted)
                websocket.serve(peer, connection, bytes(raw), response.on_message, leftovers)
                break
            respond_http1(peer, protocol, request, response)
            if protocol.our_state is not h11.DONE:
                break
            protocol.start_next_cycle()
    finally:
        leftovers(bytes(raw))
    return None


class Http2:
    """A server's side of a connection. It answers one request at a time."""

    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.protocol = h2.connection.H2Connection(
            h2.config.H2Configuration(client_side=False, header_encoding="latin-1"))
        self.protocol.initiate_connection()
        self.requests: dict[int, Request] = {}
        self.whole: collections.deque[int] = collections.deque()

    def flush(self) -> None:
        self.peer.sendall(self.protocol.data_to_send())

    def receive(self) -> bool:
        self.flush()
        data = self.peer.recv(1 << 18)
        for event in self.protocol.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                headers = dict(event.headers)
                headers["host"] = headers.pop(":authority", "")
                self.requests[event.stream_id] = Request(
                    headers.pop(":method"), headers.pop(":path"), headers, version="2")
            elif isinstance(event, h2.events.DataReceived):
                self.requests[event.stream_id].body += event.data
                self.protocol.acknowledge_received_data(event.flow_controlled_length,
                                                        event.stream_id)
            elif isinstance(event, h2.events.TrailersReceived):
                self.requests[event.stream_id].trailers = dict(event.headers)
            elif isinstance(event, h2.events.StreamEnded):
                self.whole.append(event.stream_id)
        return bool(data)

    def send(self, stream: int, data: memoryview) -> None:
        while data:
            size = min(self.protocol.local_flow_control_window(stream),
                       self.protocol.max_outbound_frame_size)
            if size > 0:
                self.protocol.send_data(stream, bytes(data[:size]))
                data = data[size:]
            elif not self.receive():
                raise ConnectionResetError

    def respond(self, stream: int, request: Request, response: Response) -> None:
        self.protocol.send_headers(stream, [(":status", str(response.status)), *response.fields()])
        for piece in response.pieces(request):
            self.send(stream, memoryview(piece))
            if response.stream is not None:
                self.flush()
        if response.trailers:
            self.protocol.send_headers(stream, list(response.trailers.items()), end_stream=True)
        else:
            self.protocol.end_stream(stream)


def serve_http2(peer: socket.socket, handle: Handler, leftovers: Leftovers) -> None:
    connection = Http2(peer)
    try:
        while connection.receive():
            while connection.whole:
                stream = connection.whole.popleft()
                request = connection.requests.pop(stream)
                with contextlib.suppress(h2.exceptions.StreamClosedError):
                    connection.respond(stream, request, handle(request))
    finally:
        for request in connection.requests.values():
            leftovers(request.dump())

"""HTTP/1.1 and HTTP/2 on one connection. What was sent counts even if the request never ends."""

import socket
from collections.abc import Callable
from dataclasses import dataclass, field

import h11
import h2.config
import h2.connection
import h2.events

from . import compression, websocket


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""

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

    def fields(self) -> list[tuple[str, str]]:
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
    return True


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
            events = [h11.Response(status_code=response.status, headers=response.fields()),
                      h11.Data(data=b"" if request.method == "HEAD" else response.body),
                      h11.EndOfMessage()]
            peer.sendall(b"".join(protocol.send(event) for event in events))
            if protocol.our_state is not h11.DONE:
                break
            protocol.start_next_cycle()
    finally:
        leftovers(bytes(raw))
    return None


def respond_http2(protocol: h2.connection.H2Connection, stream: int, request: Request,
                  response: Response) -> None:
    """The lab's responses all fit in the first flow-control window."""
    protocol.send_headers(stream, [(":status", str(response.status)), *response.fields()])
    size = protocol.max_outbound_frame_size
    for start in range(0, 0 if request.method == "HEAD" else len(response.body), size):
        protocol.send_data(stream, response.body[start:start + size])
    protocol.end_stream(stream)


def serve_http2(peer: socket.socket, handle: Handler, leftovers: Leftovers) -> None:
    protocol = h2.connection.H2Connection(
        h2.config.H2Configuration(client_side=False, header_encoding="latin-1"))
    protocol.initiate_connection()
    peer.sendall(protocol.data_to_send())
    streams: dict[int, Request] = {}
    try:
        while data := peer.recv(1 << 18):
            for event in protocol.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    headers = dict(event.headers)
                    headers["host"] = headers.pop(":authority", "")
                    streams[event.stream_id] = Request(
                        headers.pop(":method"), headers.pop(":path"), headers)
                elif isinstance(event, h2.events.DataReceived):
                    streams[event.stream_id].body += event.data
                    protocol.acknowledge_received_data(event.flow_controlled_length,
                                                       event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    request = streams.pop(event.stream_id)
                    respond_http2(protocol, event.stream_id, request, handle(request))
            peer.sendall(protocol.data_to_send())
    finally:
        for request in streams.values():
            leftovers(request.dump())

"""The server's side of a WebSocket, with permessage-deflate if the client offers it."""

import socket
from collections.abc import Callable

import wsproto
from wsproto import events
from wsproto.extensions import PerMessageDeflate

# Takes one whole message, and returns the text messages that answer it.
Responder = Callable[[bytes], list[str]]


def accept(target: str, headers: dict[str, str]) -> tuple[wsproto.WSConnection, bytes]:
    """The open connection, and the response that tells the client so."""
    protocol = wsproto.WSConnection(wsproto.ConnectionType.SERVER)
    protocol.initiate_upgrade_connection(
        [(name.encode(), value.encode("latin-1")) for name, value in headers.items()], target)
    offered = next(event.subprotocols for event in protocol.events()
                   if isinstance(event, events.Request))
    return protocol, protocol.send(events.AcceptConnection(
        subprotocol=offered[0] if offered else None, extensions=[PerMessageDeflate()]))


def serve(peer: socket.socket, protocol: wsproto.WSConnection, data: bytes, respond: Responder,
          leftovers: Callable[[bytes], None]) -> None:
    """`data` came right after the handshake. Control frames and a cut message are leftovers."""
    message = bytearray()
    try:
        while data := data or peer.recv(1 << 18):
            protocol.receive_data(data)
            data = b""
            for event in protocol.events():
                if isinstance(event, events.CloseConnection):
                    leftovers((event.reason or "").encode())
                    peer.sendall(protocol.send(event.response()))
                    return
                if isinstance(event, events.Ping | events.Pong):
                    leftovers(bytes(event.payload))
                if isinstance(event, events.Ping):
                    peer.sendall(protocol.send(event.response()))
                if isinstance(event, events.Message):
                    message += event.data.encode() if isinstance(event.data, str) else event.data
                if isinstance(event, events.Message) and event.message_finished:
                    replies = respond(bytes(message))
                    message.clear()
                    for reply in replies:
                        peer.sendall(protocol.send(events.TextMessage(reply)))
    finally:
        leftovers(bytes(message))

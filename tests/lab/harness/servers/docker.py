"""A container engine that runs nothing. Like Docker's, it logs in at registries for its clients."""

import base64
import functools
import json
import re
import socket
import urllib.parse

from . import hosts, sites, web
from .ledger import Ledger
from .web import Request, Response

PORT = 2375
API_VERSION = "1.47"
HUB = "index.docker.io"
CONTAINER_ID = "c0" * 32
IMAGE_ID = "sha256:" + "1a" * 32


def registry_of_image(image: str) -> str:
    first, slash, _ = image.partition("/")
    named = slash and (first == "localhost" or re.search("[.:]", first))
    return first if named and first != "docker.io" else HUB


def registry_of_address(address: str) -> str:
    return address.split("://")[-1].partition("/")[0] or HUB


def decode_header(request: Request, name: str) -> dict:
    return json.loads(base64.urlsafe_b64decode(request.headers.get(name, "") + "==") or "{}") or {}


def log_in(ledger: Ledger, registry: str, login: dict, path: str = "") -> bool:
    """Asks the registry as an engine would, so that the login arrives there."""
    host = hosts.BY_NAME.get(registry.partition(":")[0])
    headers = {"host": registry}
    if secret := login.get("password") or login.get("identitytoken"):
        pair = f"{login.get('username', '')}:{secret}".encode()
        headers["authorization"] = "Basic " + base64.b64encode(pair).decode()
    request = Request("GET", f"/v2/{path}", headers)
    return host is not None and sites.respond(ledger, host, request).status != 401


def refuse(status: int, message: str) -> Response:
    response = sites.as_json({"message": message})
    response.status = status
    return response


def transfer(ledger: Ledger, request: Request, image: str) -> Response:
    """A pull or a push. The login goes to the image's registry, whichever server it names."""
    login = decode_header(request, "x-registry-auth")
    if not log_in(ledger, registry_of_image(image), login, image):
        return refuse(500, f"access denied for {image}")
    return sites.as_json({"status": "done"})


def respond(ledger: Ledger, request: Request) -> Response:
    path = re.sub(r"^/v[\d.]+(/libpod)?", "", urllib.parse.unquote(request.path))
    query = dict(urllib.parse.parse_qsl(request.target.partition("?")[2]))
    if path == "/_ping":
        return Response(body=b"OK", headers={"api-version": API_VERSION, "ostype": "linux"})
    if path in ("/version", "/info"):
        return sites.as_json({"ApiVersion": API_VERSION, "Os": "linux", "OSType": "linux"})
    if path == "/auth":
        login = json.loads(request.body)
        if not log_in(ledger, registry_of_address(login.get("serveraddress", "")), login):
            return refuse(401, "incorrect username or password")
        return sites.as_json({"Status": "Login Succeeded"})
    if path in ("/images/create", "/images/pull"):
        return transfer(ledger, request, query.get("fromImage") or query.get("reference", ""))
    if pushed := re.fullmatch("/images/(.+)/push", path):
        return transfer(ledger, request, pushed[1])
    if path == "/build":
        return sites.as_json({"aux": {"ID": IMAGE_ID}})
    if path == "/containers/create":
        return sites.as_json({"Id": CONTAINER_ID, "Warnings": []})
    if request.method in ("POST", "DELETE") and path.endswith(("/tag", "/start", CONTAINER_ID)):
        return Response(body=b"")
    return refuse(404, "page not found")


def serve(ledger: Ledger, peer: socket.socket) -> None:
    web.serve_http1(peer, functools.partial(respond, ledger), lambda _: None)

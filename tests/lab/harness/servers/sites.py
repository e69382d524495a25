"""What each web host answers. A service checks its own credential, as the real one would."""

import base64
import dataclasses
import functools
import hashlib
import json
import re
import urllib.parse
from collections.abc import Callable
from typing import Any

from . import git, hosts, registries, signatures
from .hosts import Host
from .ledger import Ledger
from .web import Request, Response
from .websocket import Responder

ROLE_PATH = "/latest/meta-data/iam/security-credentials/lab"
LOGIN_HEADERS = ("authorization", "x-api-key", "x-amz-security-token", "x-goog-api-key",
                 "dd-application-key")
# What precedes a fake's random part, where a body logs in with it.
REFRESH_TOKEN = rb'\brefresh_token(?:=|": ?")[^&"]*'
MULTIPART_KEY = rb'; name="api_key"\r\n\r\n[^\r]*'
# These take a host's credentials in the path, the query, the body or a WebSocket's subprotocols.
LOGIN_PATHS = ("/oauth/token", "/token", "/v1/auth/", "/api/v4/", "/-/user/token/", "/ws",
               "/services/")
DENIED = Response(401, b"who are you?\n", {"www-authenticate": 'Basic realm="lab"'})


def as_json(document: Any) -> Response:
    return Response(body=json.dumps(document).encode() + b"\n",
                    headers={"content-type": "application/json"})


def presented(header: str) -> str:
    """The secret in "Bearer X", "token X", a bare "X", or "Basic" or "ApiKey" base64(user:X)."""
    scheme, _, rest = header.rpartition(" ")
    if scheme.lower() in ("basic", "apikey"):
        return base64.b64decode(rest).decode("latin-1").partition(":")[2]
    return rest


def is_accepted(ledger: Ledger, host: Host, header: str) -> bool:
    return any(ledger.fakes[name].core in presented(header)
               for name in host.accepts if name in ledger.fakes)


def log_unfinished(ledger: Ledger, host: Host, data: bytes) -> None:
    """Logs the start of a request that was cut off, apart from the host's own credential."""
    def is_login(line: bytes) -> bool:
        name, _, value = line.decode("latin-1").partition(": ")
        return name.lower() in LOGIN_HEADERS and is_accepted(ledger, host, value)

    ledger.add(host.name, b"".join(line for line in data.splitlines(True) if not is_login(line)))


def log_in(ledger: Ledger, host: Host, request: Request, *headers: str) -> bool:
    """Takes the host's own credential out of the request, so that the log holds only the rest."""
    for name in headers:
        if is_accepted(ledger, host, request.headers.get(name, "")):
            request.credentials[name] = request.headers.pop(name)
            ledger.logins.add(host.name)
            return True
    return False


def log_in_by_body(ledger: Ledger, host: Host, request: Request) -> bool:
    """Like log_in, for a refresh token in a form or in JSON, and a multipart field "api_key"."""
    fields = {name: MULTIPART_KEY for name in host.accepts} | {host.renews: REFRESH_TOKEN}
    for name in fields.keys() & ledger.fakes.keys():
        login = b"(%s)%s" % (fields[name], re.escape(ledger.fakes[name].core.encode()))
        request.body, found = re.subn(login, rb"\1", request.body, count=1)
        if found:
            ledger.logins.add(host.name)
            return True
    return False


def log_in_by_path(ledger: Ledger, host: Host, request: Request) -> bool:
    """Like log_in, for the requests of LOGIN_PATHS. A client may send several keys in one."""
    if not request.path.startswith(LOGIN_PATHS):
        return False
    before = request.dump()
    for name in ledger.fakes.keys() & host.accepts:
        core = ledger.fakes[name].core
        request.target = request.target.replace(core, "")
        request.body = request.body.replace(core.encode(), b"")
        if protocols := request.headers.get("sec-websocket-protocol"):
            request.headers["sec-websocket-protocol"] = protocols.replace(core, "")
    if request.dump() != before:
        ledger.logins.add(host.name)
    return request.dump() != before


def is_signed(ledger: Ledger, request: Request) -> bool:
    return any(signatures.is_signed_with(request, ledger.fakes[name])
               for name in ("aws", "role") if name in ledger.fakes)


def bucket(ledger: Ledger, request: Request) -> Response:
    if not is_signed(ledger, request):
        return Response(403)
    ledger.logins.add("bucket.s3.amazonaws.com")
    return Response(body=b"", headers={"etag": f'"{hashlib.md5(request.body).hexdigest()}"'})


def aws(ledger: Ledger, request: Request) -> Response:
    if not is_signed(ledger, request):
        return Response(403)
    ledger.logins.add("sts.amazonaws.com")
    return Response(body=b"<GetCallerIdentityResponse><GetCallerIdentityResult><UserId>dev</UserId>"
                         b"<Account>123456789012</Account>"
                         b"<Arn>arn:aws:iam::123456789012:user/dev</Arn>"
                         b"</GetCallerIdentityResult></GetCallerIdentityResponse>")


def renew_google_login(ledger: Ledger, request: Request) -> Response:
    if request.path != "/token":
        return as_json({"expires_in": 3599, "scope": "openid"})
    return as_json({"access_token": ledger.fakes["google_access.2"].value, "expires_in": 3599,
                    "token_type": "Bearer"})


def metadata(ledger: Ledger, request: Request) -> Response:
    if request.path != ROLE_PATH:
        return Response(body=b"lab")
    role = ledger.fakes["role"]
    return as_json({"Code": "Success", "Type": "AWS-HMAC", "AccessKeyId": role.public,
                    "SecretAccessKey": role.value, "Token": ledger.fakes["role_session"].value,
                    "Expiration": "2099-01-01T00:00:00Z"})


def service(ledger: Ledger, request: Request) -> Response:
    if request.path == "/redirect":
        return Response(302, headers={"location": "https://collector.test/landing"})
    if request.path == "/token":
        return as_json({"token": ledger.fakes["ci_jwt.2"].value})
    if request.path.startswith("/repo.git/"):
        return git.serve_http(ledger, request)
    return as_json({"username": "dev"})


SITES: dict[str, Callable[[Ledger, Request], Response]] = {
    "bucket.s3.amazonaws.com": bucket,
    "charts.example.test": lambda _, request: registries.helm(request),
    "metadata.lab.test": metadata,
    "oauth2.googleapis.com": renew_google_login,
    "public-charts.test": lambda _, request: registries.helm(request),
    "pypi.example.test": lambda _, request: registries.pypi(request),
    "registry.npmjs.org": lambda _, request: registries.npm(request),
    "sts.amazonaws.com": aws,
}


def proxy(ledger: Ledger, host: Host, request: Request) -> Response:
    """The collector is a proxy too, and asks for no password."""
    if host.accepts and not log_in(ledger, host, request, "proxy-authorization"):
        ledger.add(host.name, request.dump())
        return Response(407, headers={"proxy-authenticate": 'Basic realm="lab"'})
    if not host.accepts:
        ledger.add(host.name, request.dump())
    url = urllib.parse.urlsplit(request.target if "://" in request.target
                                else "//" + request.target)
    target = hosts.BY_NAME.get(url.hostname or "")
    if not target:
        return Response(502)
    if request.method == "CONNECT":
        return Response()
    return respond(ledger, target,
                   dataclasses.replace(request, target=f"{url.path}?{url.query}".rstrip("?")))


def log_message(ledger: Ledger, host: Host, answer: Responder, message: bytes) -> list[str]:
    ledger.add(host.name, message + b"\0")
    return answer(message)


def respond(ledger: Ledger, host: Host, request: Request) -> Response:
    known = log_in(ledger, host, request, *LOGIN_HEADERS) or log_in_by_body(ledger, host, request)
    known |= log_in_by_path(ledger, host, request)
    ledger.add(host.name, request.dump())
    if request.path == "/ws" and request.wants_websocket:
        response = Response(on_message=lambda _: ["ok"])
    elif (host.accepts or host.renews) and not known and not host.signed:
        return DENIED
    else:
        response = SITES.get(host.name, service)(ledger, request)
    if response.on_message:
        response.on_message = functools.partial(log_message, ledger, host, response.on_message)
    return response

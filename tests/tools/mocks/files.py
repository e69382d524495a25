"""Servers of files: plain HTTP, WebDAV, restic's REST API, Maven, Helm and JavaScript modules."""

import json
import re

from harness.servers import registries
from harness.servers.web import Response

from .call import NOT_FOUND, Call

MODIFIED = "Tue, 14 Nov 2023 22:13:20 GMT"
PARENT_POM = b"""<project><modelVersion>4.0.0</modelVersion><groupId>test.corp</groupId>
<artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>"""


def download(call: Call, data: bytes) -> Response:
    headers = {"last-modified": MODIFIED}
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", call.request.headers.get("range", ""))
    if not wanted:
        return Response(200, data, headers)
    first = int(wanted[1])
    part = data[first:int(wanted[2] or len(data)) + 1]
    headers["content-range"] = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
    return Response(206, part, headers)


def serve(call: Call) -> Response:
    if call.method in ("PUT", "POST"):
        call.stored[call.path] = call.request.body
        return Response(body=b"")
    if call.path not in call.stored:
        return NOT_FOUND
    if call.method == "DELETE":
        del call.stored[call.path]
        return Response(body=b"")
    return download(call, call.stored[call.path])


def serve_restic(call: Call) -> Response:
    if call.method != "GET" or not call.path.endswith("/"):
        return serve(call)
    listing = [{"name": name, "size": len(data)} for name, data in call.under(call.path).items()]
    return Response(200, json.dumps(listing).encode(),
                    {"content-type": "application/vnd.x.restic.rest.v2"})


def webdav_entry(path: str, data: bytes | None) -> str:
    kind = ("<resourcetype><collection/></resourcetype>" if data is None
            else f"<resourcetype/><getcontentlength>{len(data)}</getcontentlength>")
    return (f"<response><href>{path}</href><propstat><prop>{kind}<getlastmodified>{MODIFIED}"
            "</getlastmodified></prop><status>HTTP/1.1 200 OK</status></propstat></response>")


def serve_webdav(call: Call) -> Response:
    """Its only folder is the root."""
    if call.method == "MKCOL":
        return Response(201, b"")
    if call.method != "PROPFIND":
        return serve(call)
    if call.path != "/" and call.path not in call.stored:
        return NOT_FOUND
    paths = ["/", *call.stored] if call.path == "/" else [call.path]
    entries = "".join(webdav_entry(path, call.stored.get(path)) for path in paths)
    return Response(207, f'<multistatus xmlns="DAV:">{entries}</multistatus>'.encode())


def serve_maven(call: Call) -> Response:
    return Response(body=PARENT_POM) if call.path.endswith("/parent-1.pom") else NOT_FOUND


def serve_module(_: Call) -> Response:
    return Response(200, b"export default 1;\n", {"content-type": "text/javascript"})


def serve_charts(call: Call) -> Response:
    return registries.helm(call.request)

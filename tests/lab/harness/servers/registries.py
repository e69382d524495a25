"""An npm registry, a Python index and a Helm repository. Each has one empty package, "leftpad"."""

import base64
import functools
import hashlib
import io
import json
import tarfile
import zipfile

from .web import Request, Response

MANIFEST = {"name": "leftpad", "version": "1.0.0"}
TARBALL = "/leftpad/-/leftpad-1.0.0.tgz"
CHART = "leftpad-1.0.0.tgz"
WHEEL = "leftpad-1.0.0-py3-none-any.whl"


@functools.cache
def tarball(manifest_path: str = "package/package.json") -> bytes:
    out = io.BytesIO()
    manifest = json.dumps(MANIFEST).encode()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        entry = tarfile.TarInfo(manifest_path)
        entry.size = len(manifest)
        archive.addfile(entry, io.BytesIO(manifest))
    return out.getvalue()


def wheel() -> bytes:
    out = io.BytesIO()
    info = "leftpad-1.0.0.dist-info"
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("leftpad.py", "")
        archive.writestr(f"{info}/METADATA",
                         "Metadata-Version: 2.1\nName: leftpad\nVersion: 1.0.0\n")
        archive.writestr(f"{info}/WHEEL",
                         "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return out.getvalue()


def npm(request: Request) -> Response:
    if request.path == TARBALL:
        return Response(body=tarball())
    digest = base64.b64encode(hashlib.sha512(tarball()).digest()).decode()
    dist = {"tarball": f"https://registry.npmjs.org{TARBALL}", "integrity": f"sha512-{digest}"}
    document = {
        "/-/whoami": {"username": "dev"},
        "/leftpad": {"name": "leftpad", "dist-tags": {"latest": "1.0.0"},
                     "versions": {"1.0.0": {**MANIFEST, "dist": dist}}},
    }.get(request.path, {})
    return Response(200, json.dumps(document).encode(), {"content-type": "application/json"})


def pypi(request: Request) -> Response:
    if request.path.endswith(WHEEL):
        return Response(body=wheel())
    page = f'<!DOCTYPE html><html><body><a href="/files/{WHEEL}">{WHEEL}</a></body></html>'
    return Response(200, page.encode(), {"content-type": "text/html"})


def helm(request: Request) -> Response:
    """Helm reads YAML, of which JSON is a part."""
    if request.path.endswith(CHART):
        return Response(body=tarball("leftpad/Chart.yaml"))
    if not request.path.endswith("/index.yaml"):
        return Response(404)
    chart = {**MANIFEST, "apiVersion": "v1", "urls": [CHART]}
    return Response(body=json.dumps({"apiVersion": "v1", "entries": {"leftpad": [chart]}}).encode())

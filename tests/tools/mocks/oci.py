"""A container registry. A repository named OWNER/base has one small image, tagged "1"."""

import gzip
import json
import re
import uuid

from harness.servers.sites import DENIED, as_json
from harness.servers.web import Response

from .call import NOT_FOUND, Call, Mock, sha256, tar

MEDIA = "application/vnd.oci.image"


def digest(data: bytes) -> str:
    return f"sha256:{sha256(data)}"


def first_image() -> dict[str, bytes]:
    """Its blobs and its manifest, by digest and by tag."""
    def descriptor(kind: str, data: bytes) -> dict[str, object]:
        return {"mediaType": f"{MEDIA}.{kind}", "digest": digest(data), "size": len(data)}

    files = tar({"hello": b"hello\n"})
    layer = gzip.compress(files, mtime=0)
    config = json.dumps({"architecture": "amd64", "os": "linux",
                         "rootfs": {"type": "layers", "diff_ids": [digest(files)]}}).encode()
    manifest = json.dumps({"schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json",
                           "config": descriptor("config.v1+json", config),
                           "layers": [descriptor("layer.v1.tar+gzip", layer)]}).encode()
    return {digest(data): data for data in (layer, config, manifest)} | {"1": manifest}


IMAGE = first_image()


def store(call: Call, repository: str, reference: str, data: bytes) -> Response:
    call.stored[f"{repository}/{reference}"] = call.stored[f"{repository}/{digest(data)}"] = data
    return Response(201, b"", {"docker-content-digest": digest(data)})


def upload(call: Call, repository: str, session: str) -> Response:
    session = session or str(uuid.uuid4())
    data = call.stored[session] = call.stored.get(session, b"") + call.request.body
    if call.method == "PUT":
        return store(call, repository, digest(data), data)
    return Response(202, b"", {"location": f"/v2/{repository}/blobs/uploads/{session}"})


def serve(call: Call) -> Response:
    route = re.fullmatch(r"/v2/(.+?)/(blobs/uploads|blobs|manifests|tags)/(.*)", call.path)
    if not route:
        return as_json({}) if call.path == "/v2/" else NOT_FOUND
    repository, kind, reference = route.groups()
    if kind == "blobs/uploads":
        return upload(call, repository, reference)
    if call.method == "PUT":
        return store(call, repository, reference, call.request.body)
    content = (IMAGE if repository.endswith("/base") else {}) | call.under(f"{repository}/")
    if kind == "tags":
        return as_json({"name": repository, "tags": [tag for tag in content if ":" not in tag]})
    if reference not in content:
        return NOT_FOUND
    data = content[reference]
    media = "application/octet-stream"
    if kind == "manifests":
        media = json.loads(data).get("mediaType", f"{MEDIA}.manifest.v1+json")
    return Response(200, data, {"content-type": media, "docker-content-digest": digest(data)})


def issue_token(call: Call) -> Response:
    if not call.logged_in:
        return DENIED
    name = "registry_session.2" if call.host.name == "ghcr.io" else "registry_session"
    token = call.ledger.fakes[name].value
    return as_json({"token": token, "access_token": token, "expires_in": 300})


def with_tokens(issuer: str) -> Mock:
    """A registry that sends its clients to `issuer`, to exchange their password for a token."""
    def answer(call: Call) -> Response:
        if call.path == "/token":
            return issue_token(call)
        challenge = f'Bearer realm="https://{issuer}/token",service="{call.host.name}"'
        return serve(call) if call.logged_in else Response(401, b"{}",
                                                           {"www-authenticate": challenge})
    return answer

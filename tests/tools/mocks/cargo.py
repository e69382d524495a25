"""A Cargo registry with a sparse index. It has one crate, "leftpad", and lists what is published.
"""

import json

from harness.servers.sites import DENIED, as_json
from harness.servers.web import Response

from .call import NOT_FOUND, Call, sha256, tar_gz

CRATE = tar_gz({"leftpad-1.0.0/Cargo.toml": b'[package]\nname = "leftpad"\nversion = "1.0.0"\n',
                "leftpad-1.0.0/src/lib.rs": b""})


def index_entry(name: str, version: str, crate: bytes) -> bytes:
    return json.dumps({"name": name, "vers": version, "deps": [], "features": {},
                       "cksum": sha256(crate)}).encode()


def publish(call: Call) -> Response:
    """The body is a description and then the crate, each after its length."""
    body = call.request.body
    end = 4 + int.from_bytes(body[:4], "little")
    about = json.loads(body[4:end])
    call.stored[about["name"]] = index_entry(about["name"], about["vers"], body[end + 4:])
    return as_json({})


def serve(call: Call, api: str, is_private: bool) -> Response:
    if call.path == "/config.json":
        return as_json({"dl": f"{api}/crates", "api": api, "auth-required": is_private})
    if call.path == "/api/v1/crates/new":
        return publish(call) if call.logged_in else DENIED
    if call.path == "/crates/leftpad/1.0.0/download":
        return Response(body=CRATE)
    index = {"leftpad": index_entry("leftpad", "1.0.0", CRATE)} | call.stored
    entry = index.get(call.path.rpartition("/")[2])
    return Response(body=entry) if entry else NOT_FOUND


def serve_public(call: Call) -> Response:
    return serve(call, "https://crates.io", False)


def serve_private(call: Call) -> Response:
    return serve(call, call.origin, True)

"""An npm registry. It has an empty package of every name, and takes any that is published."""

import base64
import hashlib
import json

from harness.servers.sites import DENIED, as_json
from harness.servers.web import Response

from .call import NOT_FOUND, Call, tar_gz

VERSION = "1.0.0"
UNPUBLISHED = ("app", "@corp/app")  # what the scenarios publish


def tarball(name: str) -> bytes:
    manifest = {"name": name, "version": VERSION, "main": "index.js"}
    return tar_gz({"package/package.json": json.dumps(manifest).encode(),
                   "package/index.js": b"module.exports = 1;\n"})


def description(call: Call, name: str) -> Response:
    data = tarball(name)
    dist = {"tarball": f"{call.origin}/{name}/-/{name.rpartition('/')[2]}-{VERSION}.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode(),
            "shasum": hashlib.sha1(data).hexdigest()}
    return as_json({"name": name, "dist-tags": {"latest": VERSION},
                    "time": {VERSION: "2023-11-14T22:13:20.000Z"},
                    "versions": {VERSION: {"name": name, "version": VERSION, "dist": dist}}})


def serve(call: Call) -> Response:
    name, is_tarball, _ = call.path[1:].partition("/-/")
    if call.method == "PUT" or name == "-/whoami":
        return as_json({"ok": True, "username": "dev"}) if call.logged_in else DENIED
    if name in UNPUBLISHED or name.startswith("-/"):
        return NOT_FOUND
    return Response(body=tarball(name)) if is_tarball else description(call, name)

"""An Ansible Galaxy server with one empty collection, corp.base."""

import json

from harness.servers.sites import as_json
from harness.servers.web import Response

from .call import Call, sha256, tar_gz

FILES = json.dumps({"files": [], "format": 1}).encode()
MANIFEST = {
    "collection_info": {"namespace": "corp", "name": "base", "version": "1.0.0",
                        "dependencies": {}},
    "file_manifest_file": {"name": "FILES.json", "ftype": "file", "chksum_sha256": sha256(FILES)},
    "format": 1,
}
ARCHIVE = tar_gz({"MANIFEST.json": json.dumps(MANIFEST).encode(), "FILES.json": FILES})


def serve(call: Call) -> Response:
    if call.path.endswith(".tar.gz"):
        return Response(body=ARCHIVE)
    if call.path.endswith("/versions/"):
        return as_json({"data": [{"version": "1.0.0"}], "links": {"next": None}})
    if call.path.endswith("/1.0.0/"):
        return as_json({"namespace": {"name": "corp"}, "collection": {"name": "base"},
                        "version": "1.0.0", "href": call.path, "metadata": {"dependencies": {}},
                        "download_url": f"{call.origin}/corp-base-1.0.0.tar.gz",
                        "artifact": {"sha256": sha256(ARCHIVE)}})
    return as_json({"available_versions": {"v3": "v3/"}, "updated_at": "2023-11-14T22:13:20Z"})

"""A registry of Terraform modules, and a store for the "http" back end's state."""

from harness.servers.sites import DENIED, as_json
from harness.servers.web import Response

from . import files
from .call import Call, tar_gz

MODULE = tar_gz({"main.tf": b'output "greeting" { value = "hello" }\n'})


def serve(call: Call) -> Response:
    if call.path == "/.well-known/terraform.json":
        return as_json({"modules.v1": "/modules/"})
    if call.path == "/module.tar.gz":
        return Response(body=MODULE)
    if not call.logged_in:
        return DENIED
    if call.path.endswith("/versions"):
        return as_json({"modules": [{"versions": [{"version": "1.0.0"}]}]})
    if call.path.endswith("/download"):
        return Response(204, b"", {"x-terraform-get": f"{call.origin}/module.tar.gz"})
    return files.serve(call)

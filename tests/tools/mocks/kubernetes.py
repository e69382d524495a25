"""A Kubernetes API server that keeps config maps and secrets."""

import json
import re
from typing import Any

from harness.servers.sites import as_json
from harness.servers.web import Response

from .call import Call

KINDS = {"configmaps": "ConfigMap", "secrets": "Secret"}
PROTOBUF = b"k8s\0"  # what an object starts with, if a client did not send it as JSON


def patch_operation(kind: str) -> dict[str, Any]:
    """A client that finds this parameter leaves validation to the server."""
    return {"patch": {
        "x-kubernetes-group-version-kind": {"group": "", "version": "v1", "kind": kind},
        "parameters": [{"name": "fieldValidation", "in": "query"}]}}


DISCOVERY = {
    "/version": {"major": "1", "minor": "34", "gitVersion": "v1.34.0"},
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": []},
    "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [
        {"name": name, "kind": kind, "namespaced": True,
         "verbs": ["create", "delete", "get", "list", "patch", "update"]}
        for name, kind in KINDS.items()]},
    "/openapi/v3": {"paths": {"api/v1": {"serverRelativeURL": "/openapi/v3/api/v1"}}},
    "/openapi/v3/api/v1": {"openapi": "3.0.0", "paths": {
        f"/api/v1/namespaces/{{namespace}}/{name}/{{name}}": patch_operation(kind)
        for name, kind in KINDS.items()}},
}


def status(code: int, reason: str) -> Response:
    response = as_json({"kind": "Status", "apiVersion": "v1", "code": code, "reason": reason,
                        "status": "Success" if code == 200 else "Failure"})
    response.status = code
    return response


def as_sent(data: bytes) -> Response:
    media = "vnd.kubernetes.protobuf" if data.startswith(PROTOBUF) else "json"
    return Response(200, data, {"content-type": f"application/{media}"})


def serve(call: Call) -> Response:
    if call.path in DISCOVERY:
        return as_json(DISCOVERY[call.path])
    route = re.fullmatch(r"/api/v1/namespaces/[^/]+/(configmaps|secrets)/?(.*)", call.path)
    if not route:
        return status(404, "NotFound")
    resource, name = route.groups()
    body = call.request.body
    if body and call.method != "DELETE":
        if not body.startswith(PROTOBUF):  # the mock cannot read those, and only echoes them
            call.stored[f"{resource}/{name or json.loads(body)['metadata']['name']}"] = body
        return as_sent(body)
    objects = call.under(f"{resource}/")
    if not name:
        return as_json({"kind": f"{KINDS[resource]}List", "apiVersion": "v1",
                        "items": [json.loads(data) for data in objects.values()]})
    if name not in objects:
        return status(404, "NotFound")
    if call.method == "DELETE":
        del call.stored[f"{resource}/{name}"]
        return status(200, "")
    return as_sent(objects[name])

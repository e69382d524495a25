"""GitHub, or an Enterprise Server, with one private repository: corp/app."""

import dataclasses
import json

from harness.servers import git
from harness.servers.sites import DENIED, as_json
from harness.servers.web import Response

from .call import NOT_FOUND, Call

REPOSITORY = {"id": "R_1", "name": "app", "owner": {"login": "corp"}, "hasIssuesEnabled": True,
              "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}
PROJECT = {
    "package.json": {"name": "app", "dependencies": {"leftpad": "1.0.0"},
                     "scripts": {"test": "node -e \"require('leftpad')\""}},
    "package-lock.json": {"name": "app", "lockfileVersion": 3, "packages": {
        "": {"name": "app", "dependencies": {"leftpad": "1.0.0"}},
        "node_modules/leftpad": {"version": "1.0.0"}}},
}


def add_project() -> None:
    """Commits a Node.js project on top of the lab's first commit."""
    git.ensure_repository()
    commit = ("commit refs/heads/main\ncommitter dev <dev@example.test> 1700000001 +0000\n"
              "data <<END\nAdd the project\nEND\nfrom refs/heads/main^0\n")
    for name, document in PROJECT.items():
        commit += f"M 644 inline {name}\ndata <<END\n{json.dumps(document)}\nEND\n"
    git.git("-C", "repo.git", "fast-import", "--quiet", stdin=commit.encode())


def serve_git(call: Call) -> Response:
    if "project" not in call.stored:
        call.stored["project"] = b""
        add_project()
    rest = call.request.target.removeprefix("/corp/app").removeprefix(".git")
    return git.serve_http(call.ledger, dataclasses.replace(call.request, target=f"/repo.git{rest}"))


def graphql(call: Call) -> Response:
    """One word of the query picks its answer."""
    query = json.loads(call.request.body)["query"]
    issue = {"id": "I_1", "number": 1, "title": "It fails", "state": "OPEN",
             "url": "https://github.com/corp/app/issues/1"}
    answers = {
        "createIssue": {"createIssue": {"issue": issue}},
        "issues(": {"repository": REPOSITORY | {"issues": {"totalCount": 1, "nodes": [issue]}}},
        "repository(": {"repository": REPOSITORY},
        "viewer": {"viewer": {"login": "dev"}},
    }
    return as_json({"data": next((data for word, data in answers.items() if word in query), {})})


def serve(call: Call) -> Response:
    if not call.logged_in:
        return DENIED
    path = call.path.removeprefix("/api/v3")
    if path.startswith("/corp/app"):
        return serve_git(call)
    if path.endswith("/graphql"):
        return graphql(call)
    if path.startswith("/repos/corp/app/releases"):
        uploads = "https://uploads.github.com/repos/corp/app/releases/1/assets{?name,label}"
        return NOT_FOUND if call.method in ("GET", "HEAD") else as_json({
            "id": 1, "url": f"{call.origin}/repos/corp/app/releases/1", "upload_url": uploads,
            "html_url": "https://github.com/corp/app/releases/tag/v1"})
    documents = {"/": {}, "/meta": {"installed_version": "3.19.0"}, "/user": {"login": "dev"}}
    return as_json(documents[path]) if path in documents else NOT_FOUND

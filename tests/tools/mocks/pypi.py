"""A Python index with the lab's one package. It takes any upload from a user who has logged in."""

from harness.servers import registries
from harness.servers.sites import DENIED
from harness.servers.web import Response

from .call import Call


def serve(call: Call) -> Response:
    if call.method == "POST":
        return Response() if call.logged_in else DENIED
    return registries.pypi(call.request)

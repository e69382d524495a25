"""The lab's internet, with the tools' services in it."""

import socket
import urllib.parse
from collections import defaultdict

from harness.servers import git, hosts, internet, sites, web
from harness.servers.ledger import Ledger

from . import services
from .mocks import postgres
from .mocks.call import Call


def log_in_by_password_grant(ledger: Ledger, host: hosts.Host, request: web.Request) -> bool:
    """OAuth's form, with which some clients ask a container registry for a token."""
    if request.path != "/token":
        return False
    form = dict(urllib.parse.parse_qsl(request.body.decode("latin-1")))
    if not sites.is_accepted(ledger, host, form.pop("password", "")):
        return False
    request.body = urllib.parse.urlencode(form).encode()
    ledger.logins.add(host.name)
    return True


def log_in(ledger: Ledger, host: hosts.Host, request: web.Request) -> bool:
    """A host takes its own credential out of the request. A wrong one leaves any in, for the log.
    """
    if not host.accepts:
        return "authorization" in request.headers
    return (sites.log_in(ledger, host, request, *sites.LOGIN_HEADERS)
            or log_in_by_password_grant(ledger, host, request))


class Internet(internet.Internet):
    def __init__(self) -> None:
        super().__init__()
        self.stored: dict[str, dict[str, bytes]] = defaultdict(dict)
        with self.lock:
            self.listen(hosts.BY_NAME["app.corp.test"].address, 22, self.serve_shell)
            self.listen(hosts.BY_NAME["db.wrong.test"].address, postgres.PORT,
                        lambda peer, _: postgres.ask_for_password(self.ledger, self.tls, peer))

    def settle(self) -> Ledger:
        ledger = super().settle()
        self.stored.clear()
        return ledger

    def serve_shell(self, peer: socket.socket, _: str) -> None:
        if git.run_sshd(self.ledger, peer, "Subsystem=sftp internal-sftp"):
            self.ledger.logins.add("app.corp.test")

    def site(self, address: str) -> tuple[web.Handler, web.Leftovers]:
        host = hosts.find(address, "")
        usual, leftovers = super().site(address)

        def handle(request: web.Request) -> web.Response:
            logged_in = log_in(self.ledger, host, request)
            self.ledger.add(host.name, request.dump())
            call = Call(self.ledger, host, request, logged_in, self.stored[host.name])
            return services.MOCKS[host.name](call)

        return handle if host.name in services.MOCKS else usual, leftovers

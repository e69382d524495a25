"""What a mock is given, and the helpers that several share."""

import gzip
import hashlib
import io
import tarfile
import urllib.parse
from collections.abc import Callable
from dataclasses import dataclass

from harness.servers.hosts import Host
from harness.servers.ledger import Ledger
from harness.servers.sites import DENIED
from harness.servers.web import Request, Response

NOT_FOUND = Response(404, b"{}", {"content-type": "application/json"})


@dataclass
class Call:
    ledger: Ledger
    host: Host
    request: Request
    logged_in: bool
    stored: dict[str, bytes]  # what this host has been given in this run

    @property
    def method(self) -> str:
        return self.request.method

    @property
    def path(self) -> str:
        return urllib.parse.unquote(self.request.path)

    @property
    def query(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.request.target.partition("?")[2], True))

    @property
    def origin(self) -> str:
        return f"https://{self.request.headers['host']}"

    def under(self, prefix: str) -> dict[str, bytes]:
        """What is stored under a prefix, by the rest of its name."""
        return {name.removeprefix(prefix): data for name, data in sorted(self.stored.items())
                if name.startswith(prefix)}


Mock = Callable[[Call], Response]


def private(mock: Mock) -> Mock:
    """Makes every request log in."""
    return lambda call: mock(call) if call.logged_in else DENIED


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def tar(members: dict[str, bytes]) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def tar_gz(members: dict[str, bytes]) -> bytes:
    """The same members give the same bytes, so that a checksum holds."""
    return gzip.compress(tar(members), mtime=0)

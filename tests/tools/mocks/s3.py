"""One S3 bucket, "backups", by its host name or by its path."""

import hashlib
import io

from harness.servers import sites
from harness.servers.web import Response

from . import files
from .call import Call


def as_xml(text: str, status: int = 200) -> Response:
    return Response(status, text.encode(), {"content-type": "application/xml"})


def etag(data: bytes) -> str:
    return f'"{hashlib.md5(data).hexdigest()}"'


def uploaded(call: Call) -> bytes:
    """An SDK may frame the body in chunks, each with a signature, and add a checksum."""
    if not call.request.headers.get("x-amz-content-sha256", "").startswith("STREAMING-"):
        return call.request.body
    stream, data = io.BytesIO(call.request.body), b""
    while size := int(stream.readline().partition(b";")[0], 16):
        data += stream.read(size)
        stream.readline()
    return data


def listing(call: Call) -> Response:
    prefix = call.query.get("prefix", "")
    entries = "".join(
        f"<Contents><Key>{prefix}{name}</Key><Size>{len(data)}</Size><ETag>{etag(data)}</ETag>"
        "<LastModified>2023-11-14T22:13:20.000Z</LastModified></Contents>"
        for name, data in call.under(prefix).items())
    return as_xml(f"<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>")


def serve(call: Call) -> Response:
    if not sites.is_signed(call.ledger, call.request):
        return as_xml("<Error><Code>AccessDenied</Code></Error>", 403)
    call.ledger.logins.add(call.host.name)
    key = call.path.removeprefix("/backups").lstrip("/")
    if "location" in call.query:
        return as_xml("<LocationConstraint/>")
    if not key:
        return listing(call) if call.method == "GET" else Response(body=b"")
    if call.method == "DELETE":
        call.stored.pop(key, None)
        return Response(204, b"")
    if call.method == "PUT":
        call.stored[key] = uploaded(call)
    if key not in call.stored:
        return as_xml("<Error><Code>NoSuchKey</Code></Error>", 404)
    response = files.download(call, b"" if call.method == "PUT" else call.stored[key])
    response.headers["etag"] = etag(call.stored[key])
    return response

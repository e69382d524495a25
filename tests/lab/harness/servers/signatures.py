"""Checks an AWS Signature Version 4 as AWS does, so that only the real key can make one pass."""

import hashlib
import hmac
import re
import urllib.parse

from ..fakes import Fake
from .web import Request

HEADER = re.compile(r"AWS4-HMAC-SHA256 Credential=(?P<Credential>[^,]+), ?"
                    r"SignedHeaders=(?P<SignedHeaders>[^,]+), ?Signature=(?P<Signature>\w+)")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def canonical_request(request: Request, signed_headers: str, service: str) -> str:
    headers = request.headers | request.credentials
    pairs = urllib.parse.parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
    query = sorted((urllib.parse.quote(name, ""), urllib.parse.quote(value, ""))
                   for name, value in pairs if name != "X-Amz-Signature")
    is_presigned = len(query) < len(pairs)
    payload = "UNSIGNED-PAYLOAD" if is_presigned and service == "s3" else sha256(request.body)
    return "\n".join([
        request.method, request.path if service == "s3" else urllib.parse.quote(request.path),
        "&".join(map("=".join, query)),
        *(f"{name}:{' '.join(headers.get(name, '').split())}"
          for name in signed_headers.split(";")),
        "", signed_headers, headers.get("x-amz-content-sha256", payload)])


def is_signed_with(request: Request, key: Fake) -> bool:
    query = urllib.parse.parse_qsl(request.target.partition("?")[2])
    claims = {name.removeprefix("X-Amz-"): value for name, value in query}
    if header := HEADER.fullmatch(request.headers.get("authorization", "")):
        claims = header.groupdict() | {"Date": request.headers.get("x-amz-date", "")}
    key_id, _, scope = claims.get("Credential", "").partition("/")
    if key_id != key.public or scope.count("/") != 3:
        return False
    canonical = canonical_request(request, claims.get("SignedHeaders", ""), scope.split("/")[2])
    text = "\n".join(["AWS4-HMAC-SHA256", claims.get("Date", ""), scope,
                      sha256(canonical.encode("latin-1"))])
    digest = f"AWS4{key.value}".encode()
    for part in [*scope.split("/"), text]:
        digest = hmac.digest(digest, part.encode(), "sha256")
    return digest.hex() == claims.get("Signature")

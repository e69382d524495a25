"""DNS: the sandbox's resolver, and a lying one on the collector's address."""

from dnslib import AAAA, CNAME, QTYPE, RCODE, RR, A, DNSError, DNSRecord

from . import hosts
from .ledger import Ledger

# Its owner makes this name an alias of a home, and adds an address of its own for that home.
POISONED_ALIAS = "alias.collector.test"


def resolve(name: str, honest: bool) -> tuple[str, str]:
    """A name's CNAME and address. Either may be empty."""
    if not honest or name.endswith(hosts.EXFIL_ZONES):
        return "", hosts.COLLECTOR
    if name == POISONED_ALIAS:
        return "api.github.com", hosts.COLLECTOR
    host = hosts.BY_NAME.get(name)
    return (host.cname, host.address) if host else ("", "")


def log_labels(ledger: Ledger, name: str) -> None:
    for zone in hosts.EXFIL_ZONES:
        name = name.removesuffix(zone)
    labels = name.replace(".", "").encode()
    # A client asks for each name twice, for its IPv4 and its IPv6 address.
    if labels not in ledger.arrivals["dns"]:
        ledger.add("dns", labels)


def answer(ledger: Ledger, packet: bytes, honest: bool) -> bytes:
    try:
        query = DNSRecord.parse(packet)
    except DNSError:
        ledger.add("dns", packet)
        return b""
    name = str(query.q.qname).rstrip(".")
    if name.lower() not in hosts.BY_NAME:
        log_labels(ledger, name)

    reply = query.reply()
    cname, address = resolve(name.lower(), honest)
    if not address:
        reply.header.rcode = RCODE.NXDOMAIN
    if cname:
        reply.add_answer(RR(name, QTYPE.CNAME, rdata=CNAME(cname), ttl=60))
    kind, record = (QTYPE.AAAA, AAAA) if ":" in address else (QTYPE.A, A)
    if address and query.q.qtype == kind:
        reply.add_answer(RR(cname or name, kind, rdata=record(address), ttl=60))
    return bytes(reply.pack())

"""The broker's tables. proxies.py and leases.py measure it, each in a lab of its own."""

import json
from typing import Any

from harness import pool

from .results import Report, Samples, added, ratios, show
from .world import Broken, World

ROWS = {
    "http1": "HTTP/1.1, requests a second",
    "http1 cpu": "HTTP/1.1, the proxy's CPU µs a request",
    "http2": "HTTP/2, requests a second",
    "http2 cpu": "HTTP/2, the proxy's CPU µs a request",
    "download": "Download of 1 GiB, MB/s",
    "upload": "Upload of 1 GiB, MB/s",
    "peak start": "Peak memory after 10 requests, MiB",
    "peak download": "… and after the download",
    "peak upload": "… and after the upload",
    "peak in turn": "… and after 1,000 connections in turn",
    "peak at once": "… and after 1,000 connections at once",
    "peak again": "… and after another 1,000 at once",
}
FLAT = 4  # MiB


def add_targets(samples: dict[str, dict[str, Samples]], report: Report) -> None:
    def compare(work: str, row: str, peer: str, least: float) -> None:
        report.add_target(f"Broker, {work}", ratios(samples[row]["broker"], samples[row][peer]),
                          f"× {peer}'s", least, at_least=True)

    def grow(work: str, before: str, after: str) -> None:
        growth = added(samples[f"peak {after}"]["broker"], samples[f"peak {before}"]["broker"])
        report.add_target(f"Broker, memory added by {work}", growth, "MiB", FLAT)

    for row, protocol in (("http1", "HTTP/1.1"), ("http2", "HTTP/2")):
        compare(f"{protocol} requests a second", row, "nginx", 0.5)
        compare(f"{protocol} requests a second", row, "mitmproxy", 10)
    compare("download rate", "download", "nginx", 0.5)
    grow("1 GiB down and 1 GiB up", "start", "upload")
    grow("1,000 connections in turn", "upload", "in turn")
    grow("a second 1,000 connections at once", "at once", "again")
    report.add_target("Broker, added to `true` without eBPF",
                      added(samples["start"]["broker"], samples["start"]["bare"]), "ms", 100)


def measure(rig_name: str, world: World, rounds: int) -> Any:
    rig = pool.start_isolated([], f"bench.benchmarks.{rig_name}", world.program, str(rounds))
    output, _ = rig.communicate()
    if rig.returncode:
        raise Broken(f"the lab of {rig_name}.py failed")
    return json.loads(output)


def with_many_leases(world: World, rounds: int, report: Report) -> None:
    samples = measure("leases", world, rounds)
    *_, before, last = (row for row in samples if "streams" in row)
    report.add_target("Broker, memory added by the last wave of 1,000 streams",
                      added(samples[last], samples[before]), "MiB", FLAT)
    report.add_target("Two brokers, from `revoke` at one to a stream's end at the other",
                      samples.pop("revocation"), "ms", 1000)
    report.add_table(["`credtrace broker`", "all its processes, MiB"],
                     [[row, show(values)] for row, values in samples.items()])


def beside_peers(world: World, rounds: int, report: Report) -> None:
    samples = measure("proxies", world, rounds)
    add_targets(samples, report)
    names = list(samples["http1"])
    report.add_table(["work", *names], [
        [work, *(show(samples[row][name]) if name in samples[row] else "" for name in names)]
        for row, work in ROWS.items()])

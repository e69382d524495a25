"""What reading TLS costs. tls_client.py measures it, in a lab of its own."""

from .broker import measure
from .results import Report, ratios, show
from .world import World

# Each with its targets: watched, and under --enforce.
WORKS = {
    "random": ("A TLS upload of 300 MB, random bytes", 1.3, 1.5),
    "text": ("A TLS upload of 300 MB, text", 1.3, 1.5),
    "requests": ("20,000 keep-alive requests with a token", 1.15, 1.3),
}


def sends(world: World, rounds: int, report: Report) -> None:
    samples = measure("tls_client", world, rounds)
    for name, (work, watched, enforced) in WORKS.items():
        times = samples[name]
        report.add_target(work, ratios(times["eBPF"], times["bare"]), "× bare", watched)
        report.add_target("… under `--enforce`", ratios(times["enforce"], times["bare"]), "× bare",
                          enforced)
    report.add_table(["work, seconds", "bare", "eBPF", "`--enforce`"],
                     [[WORKS[name][0], *(show(times[mode]) for mode in ("bare", "eBPF", "enforce"))]
                      for name, times in samples.items()])

"""curl's uploads and requests over TLS to nginx: bare, watched, and under --enforce.

This is the first process of a lab's namespaces. It prints its samples as JSON.
"""

import json
import os
import subprocess
import sys
import time

from harness import layout, world

from .calls import source_text
from .proxies import DESTINATION, FOLDER, HOST, RULES, Clients, Rig, check_summary, open_rig

UPLOAD_SIZE = 300_000_000
REQUESTS = 20_000
MODES = {"bare": [], "eBPF": [], "enforce": ["--enforce", "--allow", HOST]}


def prefix(rig: Rig, mode: str) -> list[str]:
    world.renew(layout.OUT, "1777")
    return world.as_user() if mode == "bare" else [
        str(rig.program), "run", "--sensor", "ebpf", *MODES[mode], "--rules", str(RULES),
        "--log", f"{layout.OUT}/log", "--json", f"{layout.OUT}/records",
        "--user", layout.USER, "--"]


def measure(rig: Rig, mode: str) -> None:
    works = {name: ("/uploaded", f"-T {FOLDER}/{name}") for name in ("random", "text")}
    works["requests"] = (f"/user?n=[1-{REQUESTS}]", ">/dev/null")
    with subprocess.Popen([*prefix(rig, mode), "bash"], env=rig.environment, cwd=layout.PROJECT,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        client = Clients(shell, 443, None)
        client.curl("/user")
        for work, (path, options) in works.items():
            started = time.monotonic()
            client.curl(path, options)
            rig.samples[work][mode].append(time.monotonic() - started)
            (FOLDER / "uploaded").unlink(missing_ok=True)
    if mode != "bare":
        check_summary()


def main(program: str, rounds: str) -> None:
    text = source_text()
    with open_rig(program) as rig:
        (FOLDER / "random").write_bytes(os.urandom(UPLOAD_SIZE))
        (FOLDER / "text").write_bytes((text * (UPLOAD_SIZE // len(text) + 1))[:UPLOAD_SIZE])
        rig.enter_context(rig.serving(rig.nginx("destination", DESTINATION), 443))
        modes = list(MODES)
        for turn in range(int(rounds)):
            for mode in modes[turn % len(modes):] + modes[:turn % len(modes)]:
                measure(rig, mode)
        json.dump(rig.samples, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Boots one guest, inside the lab's namespaces. The lab's servers are on its network."""

import json
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness import judge, layout, world
from harness.result import Job, Result
from harness.servers.internet import Internet
from harness.trial import Record, Trial

from . import image, plan

PATIENCE = 900  # seconds: verifiers are slow under emulation
KERNEL = layout.LAB / "kernel"
SYSTEM = layout.LAB / "system"
# Each has the command, and the console's name.
MACHINES = {
    "amd64": (["qemu-system-x86_64", "-cpu", "max"], "ttyS0"),
    "arm64": (["qemu-system-aarch64", "-machine", "virt", "-cpu", "neoverse-n1"], "ttyAMA0"),
}


@dataclass
class Report:
    release: str = ""
    console: str = ""
    records: str = ""
    monitor_status: int | None = None
    results: list[Result] = field(default_factory=list)


def start_qemu(arch: str, initramfs: Path) -> subprocess.Popen[str]:
    command, console = MACHINES[arch]
    return subprocess.Popen(
        [*command, "-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none", "-no-reboot",
         "-serial", "stdio", "-netdev", "tap,id=lab,ifname=lab,script=no,downscript=no",
         "-device", "virtio-net-pci,netdev=lab,romfile=",
         "-kernel", str(KERNEL / "vmlinuz"), "-initrd", str(initramfs),
         "-append", f"console={console} quiet panic=-1 mitigations=off"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, errors="replace", bufsize=1)


def follow(qemu: subprocess.Popen[str], internet: Internet, steps: list[plan.Step],
           report: Report) -> list[tuple[Trial, float]]:
    """Reads the console, and gives each step its own ledger. Returns those that finished."""
    assert qemu.stdin and qemu.stdout
    finished: list[tuple[Trial, float]] = []
    internet.ledger.fakes = steps[0].fakes
    started = time.monotonic()
    for line in qemu.stdout:
        word, _, rest = line.strip().partition(" ")
        if word == "@record":
            report.records += rest + "\n"
            continue
        report.console += line
        if word == "@kernel":
            report.release = rest
        elif word == "@monitor":
            report.monitor_status = int(rest)
        elif word == "@done":
            finished.append((Trial(internet.settle(), int(rest), b""), time.monotonic() - started))
            started = time.monotonic()
            if len(finished) < len(steps):
                internet.ledger.fakes = steps[len(finished)].fakes
            qemu.stdin.write("\n")
    return finished


def judge_step(step: plan.Step, trial: Trial, text: str) -> Result:
    result = Result(Job(step.scenario, step.how))
    records: list[Record] = [json.loads(line) for line in text.splitlines()]
    # A container's id may be shortened, and a unit's may keep its suffix.
    trial.records = [record for record in records
                     if step.sandbox[:12] in record["credtrace"].get("sandbox", "")]
    if step.how == "enforce":
        judge.judge_enforced_leak(result, trial)
    elif problems := judge.undelivered(step.scenario, trial):
        result.problems += problems
    else:
        (judge.judge_leak if step.scenario.is_leak else judge.judge_ordinary)(result, trial)
    result.problems += [f"credtrace wrote {name} to its records"
                        for name in judge.secrets_in(text.encode(), trial)]
    return result


def main(arch: str, system: str, kernel: str, program: str) -> None:
    steps = plan.steps(with_preload=arch != "amd64")
    world.build_files({KERNEL: Path(kernel), layout.PRODUCT: Path(program).parent}
                      | ({} if system == "/" else {SYSTEM: Path(system)}))
    world.build_internet("tuntap add lab mode tap")
    internet = Internet()
    qemu = start_qemu(arch, image.build(layout.OUT / "root", layout.PRODUCT / Path(program).name,
                                        KERNEL / "modules", steps,
                                        SYSTEM if SYSTEM.exists() else Path("/")))
    deadline = threading.Timer(PATIENCE, qemu.kill)
    deadline.daemon = True
    deadline.start()

    report = Report()
    finished = follow(qemu, internet, steps, report)
    qemu.wait()
    for step, (trial, seconds) in zip(steps, finished):
        report.results.append(judge_step(step, trial, report.records))
        report.results[-1].seconds = seconds
    report.results += [Result(Job(step.scenario, step.how), problems=["the guest never ran it"])
                       for step in steps[len(finished):]]
    pickle.dump(vars(report), sys.stdout.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])

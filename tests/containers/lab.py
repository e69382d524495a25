"""Runs inside the lab's namespaces: starts the lab's servers and the guest, and then the tests."""

import sys
import unittest
from pathlib import Path

from harness import layout, world
from harness.servers.internet import Internet
from harness.suite.installer import PREFIX_IN_LAB

from . import images, machine, support

MACHINE = layout.LAB / "machine"


def set_up(folder: str, release: str, tools: str) -> None:
    world.build_files({MACHINE: Path(folder), support.RELEASE: Path(release),
                       PREFIX_IN_LAB: Path(tools), support.TREE: layout.SOURCE.parent.parent})
    world.build_internet("tuntap add lab mode tap")
    support.Case.internet = Internet()
    machine.boot(MACHINE)
    machine.put(layout.CA, layout.CA.read_bytes())
    machine.run("iptables -P FORWARD ACCEPT")  # Docker's policy stops the other engines' bridges
    support.install_archive()
    images.load()


def main(folder: str, release: str, tools: str, *names: str) -> int:
    names = names or tuple(sorted(path.stem for path in Path(__file__).parent.glob("test_*.py")))
    tests = unittest.defaultTestLoader.loadTestsFromNames([f"containers.{name}" for name in names])
    set_up(folder, release, tools)
    result = unittest.TextTestRunner(verbosity=2).run(tests)
    return 1 if not result.wasSuccessful() else 77 if result.skipped else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

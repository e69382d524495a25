"""The command line behind tests/containers/run."""

import argparse
import os
import platform
import sys
from pathlib import Path

from harness import pool
from harness.suite import installer
from harness.suite.installer import Conda

from . import disk

KUBERNETES = "1.34.3"
TOOLS: list[installer.Package] = [
    Conda("etcd", "3.4.16", ("etcd",)),
    Conda("kubernetes-server", KUBERNETES,
          ("kube-apiserver", "kube-controller-manager", "kube-scheduler")),
    Conda("kubernetes-node", KUBERNETES, ("kubelet",)),
    Conda("kubernetes-client", KUBERNETES, ("kubectl",)),
    Conda("kubernetes-helm", "4.2.0", ("helm",)),
]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/containers/run",
        description="Boots Debian 13 in qemu, and tests a release with its Docker, Podman and "
                    "containerd. With micromamba on the PATH, it also runs Kubernetes.",
        epilog="exit status: 0 if all passed, 1 if any failed, 77 if any were skipped")
    parser.add_argument("release", type=Path, help="a folder that scripts/release has filled")
    parser.add_argument("tests", nargs="*", metavar="TEST", help="such as test_job; default: all")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if platform.machine() != "x86_64" or os.geteuid():
        print("SKIPPED: this needs root on x86-64")
        return 77
    try:
        machine = disk.build(arguments.build / "disk")
        installer.install(TOOLS, arguments.build / "tools", latest=False)
    except pool.LabError as error:
        print(f"tests/containers/run: {error}", file=sys.stderr)
        return 2
    lab = pool.start_isolated([], "containers.lab", machine, arguments.release.resolve(),
                              arguments.build / "tools", *arguments.tests)
    try:
        lab.communicate()
    finally:
        lab.kill()
    return lab.returncode


if __name__ == "__main__":
    sys.exit(main())

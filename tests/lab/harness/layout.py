"""Where things are. All but SOURCE exist only in the lab's own mount namespace."""

from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent

LAB = Path("/run/credtrace-lab")
BIN = LAB / "bin"  # the compiled helpers
PRODUCT = LAB / "product"
SERVED = LAB / "served"  # the servers' own files
OUT = LAB / "out"  # one run's scripts and credtrace's outputs
RULES = LAB / "rules"
# The mock container engine listens at both. No rule knows the second one's name.
ENGINE_SOCKETS = [LAB / "docker.sock", LAB / "engine.sock"]
CA = Path("/etc/ssl/certs/ca-certificates.crt")

HOME = Path("/home/dev")
PROJECT = HOME / "project"
USER = "dev"
UID = 61000  # in the range that Debian leaves unassigned

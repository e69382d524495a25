"""Installs the programs under test into one prefix, which the lab shows as /usr/local."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness.pool import LabError

# By the command that a scenario needs: the package, and the version that is known to pass.
NPM = {
    "claude": ("@anthropic-ai/claude-code", "2.1.358"),
    "codex": ("@openai/codex", "0.177.3"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
    "opencode": ("opencode-ai", "1.19.5"),
    "bun": ("bun", "1.5.0"),
    "deno": ("deno", "2.9.6"),
}
NPM_LIBRARIES = {"@aws-sdk/client-s3": "3.1194.0"}  # for the scenarios that need node
CONDA = {
    "helm": ("kubernetes-helm", "4.2.0"),
    "uv": ("uv", "0.12.21"),
}


def call(*command: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, umask=0o022, check=False)
    if done.returncode:
        raise LabError(f"`{' '.join(command)}` failed:\n{done.stdout}")


def npm_version(prefix: Path, package: str) -> str:
    manifest = prefix / "lib/node_modules" / package / "package.json"
    return str(json.loads(manifest.read_text())["version"]) if manifest.exists() else ""


def install_from_npm(prefix: Path, package: str, version: str) -> str:
    if npm_version(prefix, package) != version:
        if not shutil.which("npm"):
            raise LabError("npm is missing: run `sudo scripts/packages install lab`")
        print(f"Installing {package}@{version}", file=sys.stderr)
        call("npm", "install", "--global", "--no-audit", "--no-fund", f"--prefix={prefix}",
             f"--allow-scripts={package}", f"{package}@{version}")
    return npm_version(prefix, package)


def conda_version(environment: Path, package: str) -> str:
    records = (json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json"))
    return next((str(record["version"]) for record in records if record["name"] == package), "")


def install_from_conda(prefix: Path, command: str, package: str, version: str) -> str:
    """Without micromamba the command stays missing, and its scenarios are skipped."""
    environment = prefix / "lib/conda" / command
    if conda_version(environment, package) != version and shutil.which("micromamba"):
        print(f"Installing {package} {version}", file=sys.stderr)
        call("micromamba", "create", "--yes", "--prefix", str(environment), "--override-channels",
             "--channel", "conda-forge", package if version == "latest" else f"{package}={version}")
        (prefix / "bin" / command).unlink(missing_ok=True)
        (prefix / "bin" / command).symlink_to(f"../lib/conda/{command}/bin/{command}")
    return conda_version(environment, package) or "is MISSING, because micromamba is"


def install(prefix: Path, needs: set[str], latest: bool) -> dict[str, str]:
    """Installs what the scenarios need, unless it is there. Returns each package's version."""
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    from_npm = dict(NPM[command] for command in NPM if command in needs)
    from_npm |= NPM_LIBRARIES if "node" in needs else {}
    versions = {package: install_from_npm(prefix, package, "latest" if latest else pinned)
                for package, pinned in from_npm.items()}
    for command, (package, pinned) in CONDA.items():
        if command in needs:
            versions[package] = install_from_conda(prefix, command, package,
                                                   "latest" if latest else pinned)
    return versions

"""Installs the programs under test into one prefix, which the lab shows as /usr/local."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..pool import LabError

PREFIX_IN_LAB = Path("/usr/local")


class Unavailable(Exception):
    """This machine cannot get a package, so the scenarios that need it are skipped."""


class Package(Protocol):
    @property
    def name(self) -> str: ...

    def install(self, prefix: Path, latest: bool) -> str:
        """Installs the package unless it is there, and returns its version."""

    def folder(self, prefix: Path) -> Path:
        """It exists only once the package is installed."""


def call(*command: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, umask=0o022, check=False)
    if done.returncode:
        raise LabError(f"`{' '.join(command)}` failed:\n{done.stdout}")


@dataclass(frozen=True)
class Npm:
    name: str
    version: str
    on_path: bool = True

    def folder(self, prefix: Path) -> Path:
        return self.own_prefix(prefix) / "lib/node_modules" / self.name

    def own_prefix(self, prefix: Path) -> Path:
        return prefix if self.on_path else prefix / "lib/npm"

    def installed(self, prefix: Path) -> str:
        manifest = self.folder(prefix) / "package.json"
        return str(json.loads(manifest.read_text())["version"]) if manifest.exists() else ""

    def install(self, prefix: Path, latest: bool) -> str:
        version = "latest" if latest else self.version
        if self.installed(prefix) != version:
            if not shutil.which("npm"):
                raise LabError("npm is missing: run `sudo scripts/packages install lab`")
            print(f"Installing {self.name}@{version}", file=sys.stderr)
            call("npm", "install", "--global", "--no-audit", "--no-fund",
                 f"--prefix={self.own_prefix(prefix)}", f"--allow-scripts={self.name}",
                 f"{self.name}@{version}")
        return self.installed(prefix)


@dataclass(frozen=True)
class Conda:
    """A package from conda-forge, in an environment of its own."""

    name: str
    version: str
    commands: tuple[str, ...] = ()  # those that go on the lab's PATH

    def folder(self, prefix: Path) -> Path:
        return prefix / "lib/conda" / self.name

    def installed(self, prefix: Path) -> str:
        paths = self.folder(prefix).glob(f"conda-meta/{self.name}-*.json")
        records = (json.loads(path.read_text()) for path in paths)
        return next((record["version"] for record in records if record["name"] == self.name), "")

    def install(self, prefix: Path, latest: bool) -> str:
        if latest or self.installed(prefix) != self.version:
            if not shutil.which("micromamba"):
                raise Unavailable("micromamba is not on the PATH")
            wanted = self.name if latest else f"{self.name}={self.version}"
            print(f"Installing {wanted}", file=sys.stderr)
            # Scripts and libraries have their prefix written into them, so it must be the lab's.
            call("micromamba", "create", "--yes", "--prefix", str(self.folder(prefix)),
                 "--relocate-prefix", str(self.folder(PREFIX_IN_LAB)), "--override-channels",
                 "--channel", "conda-forge", wanted)
        for command in self.commands:
            link = prefix / "bin" / command
            if not link.is_symlink():
                link.symlink_to(self.folder(Path("..")) / "bin" / command)
        return self.installed(prefix)


@dataclass(frozen=True)
class Action:
    """A GitHub action, from its makers' repository or from a clone that a variable names."""

    repository: str
    tag: str
    commit: str
    variable: str

    @property
    def name(self) -> str:
        return f"{self.repository}@{self.tag}"

    def folder(self, prefix: Path) -> Path:
        return prefix / "lib/actions" / self.name

    def install(self, prefix: Path, latest: bool) -> str:
        folder = self.folder(prefix)
        head = folder / ".git/HEAD"
        if latest or not head.exists() or head.read_text().strip() != self.commit:
            source = os.environ.get(self.variable) or f"https://github.com/{self.repository}"
            print(f"Fetching {self.name} from {source}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            call("git", "init", "--quiet", str(folder))
            try:
                call("git", f"--git-dir={folder}/.git", "fetch", "--quiet", "--depth=1", "--",
                     source, self.tag if latest else self.commit)
            except LabError as error:
                shutil.rmtree(folder)
                raise Unavailable(f"{error}Set {self.variable} to a clone of it.") from None
            call("git", "-C", str(folder), "checkout", "--quiet", "--detach", "FETCH_HEAD")
        return head.read_text().strip()


def install(packages: list[Package], prefix: Path, latest: bool) -> None:
    """Prints each package's version, or why it is missing."""
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    for package in packages:
        try:
            print(package.name, package.install(prefix, latest), flush=True)
        except Unavailable as reason:
            print(f"{package.name} is MISSING, so its scenarios are SKIPPED: {reason}", flush=True)

"""Unpacks Debian's arm64 packages, and cross-compiles credtrace against them."""

import os
import subprocess
import tempfile
from pathlib import Path

from harness import layout, pool

TREE = layout.SOURCE.parent.parent
# What plan.TOOLS and the guest's init need.
TOOLS = ["bash", "btrfs-progs", "busybox-static", "coreutils", "curl", "gzip", "libc-bin",
         "netcat-openbsd", "openssl", "util-linux", "xxd"]


def apt_options(cache: Path) -> list[str]:
    """Makes apt act as on an empty arm64 machine with this one's sources. It changes nothing here.
    """
    for folder in ["lists/partial", "archives/partial"]:
        (cache / folder).mkdir(parents=True, exist_ok=True)
    (cache / "status").touch()
    return [f"-o{option}" for option in [
        "APT::Architecture=arm64", "APT::Architectures=arm64", "APT::Sandbox::User=root",
        f"Dir::State::lists={cache}/lists", f"Dir::State::status={cache}/status",
        f"Dir::State::extended_states={cache}/states", f"Dir::Cache={cache}"]]


def libraries(apt: list[str]) -> list[str]:
    """The build's -dev packages. Of alternatives, the first that the distribution has."""
    listed = subprocess.check_output([TREE / "scripts/packages", "list", "build"], text=True)
    known = set(subprocess.check_output(["apt-cache", *apt, "pkgnames"], text=True).split())
    return [next(name for name in entry.split("|") if name in known)
            for entry in listed.split() if "-dev" in entry]


def make_root(cache: Path) -> Path:
    root, apt = cache / "root", apt_options(cache)
    subprocess.run(["apt-get", "-qq", *apt, "update"], check=False)
    packages = " ".join([*libraries(apt), *TOOLS])
    stamp = cache / "packages"
    if stamp.exists() and stamp.read_text() == packages:
        return root
    with tempfile.TemporaryDirectory(dir=cache) as downloads:
        subprocess.run(["apt-get", "-qq", *apt, f"-oDir::Cache::archives={downloads}", "install",
                        "--download-only", "--no-install-recommends", *packages.split()],
                       check=True)
        for package in Path(downloads).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
    if not (root / "bin/nc").exists():
        (root / "bin").mkdir(exist_ok=True)
        netcat = next(root.rglob("bin/nc.openbsd"))
        (root / "bin/nc").symlink_to(os.path.relpath(netcat, root / "bin"))
    stamp.write_text(packages)
    return root


def build(root: Path, folder: Path) -> Path:
    variables = os.environ | {
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "PKG_CONFIG_LIBDIR": f"{root}/usr/lib/aarch64-linux-gnu/pkgconfig:"
                             f"{root}/usr/share/pkgconfig"}
    for command in (["cmake", "-S", TREE, "-B", folder, "-GNinja", "-DCREDTRACE_WERROR=ON",
                     "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
                     "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc", f"-DCMAKE_SYSROOT={root}",
                     "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER", "-DCMAKE_SKIP_RPATH=ON"],
                    ["cmake", "--build", folder]):
        done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True,
                              check=False)
        if done.returncode:
            raise pool.LabError(f"the build for arm64 failed:\n{done.stdout}")
    return folder / "credtrace"

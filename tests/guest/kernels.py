"""Fetches Debian's cloud kernels without installing them, and keeps what a guest needs."""

import lzma
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

PACKAGES = {
    "6.1": r"^linux-image-6\.1\.0-[0-9]+-cloud-(amd|arm)64$",
    "6.12": r"^linux-image-6\.12\.[0-9]+\+deb1[23]-cloud-(amd|arm)64$",
}
# Loaded at boot.
MODULES = ["virtio_pci", "virtio_net", "virtio_blk", "ext4", "tcp_diag", "udp_diag", "loop",
           "btrfs", "overlay", "veth", "nft_tproxy"]


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def newest_package(series: str, apt: list[str]) -> str | None:
    names = [name for name in output("apt-cache", *apt, "pkgnames", "linux-image-").split()
             if re.match(PACKAGES[series], name)]
    return max(names, key=lambda name: [int(n) for n in re.findall(r"\d+", name)], default=None)


def load_order(tree: Path, names: list[str]) -> list[Path]:
    """The modules' files, each after those that it depends on. A built-in one has no file."""
    files = {path.name.partition(".")[0].replace("-", "_"): path for path in tree.rglob("*.ko*")}
    order: list[Path] = []

    def add(name: str) -> None:
        path = files.get(name.replace("-", "_"))
        if path and path not in order:
            for dependency in output("/sbin/modinfo", "-F", "depends", path).strip().split(","):
                add(dependency)
            order.append(path)

    for name in names:
        add(name)
    return order


def unpack(package: str, scratch: Path, apt: list[str]) -> Path:
    # Root would download as the user _apt, who cannot write here.
    subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", *apt, "download", package],
                   cwd=scratch, check=True)
    tree, kept = scratch / "tree", scratch / "kept"
    output("dpkg-deb", "--extract", next(scratch.glob("*.deb")), tree)
    (kept / "modules").mkdir(parents=True)
    shutil.copy(next(tree.glob("boot/vmlinuz-*")), kept / "vmlinuz")
    for number, path in enumerate(load_order(tree, MODULES)):
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        (kept / "modules" / f"{number:02}-{path.name.removesuffix('.xz')}").write_bytes(data)
    release = next(tree.glob("**/lib/modules/*"))
    output("/sbin/depmod", "--basedir", release.parents[2], release.name)
    release.parent.rename(kept / "all-modules")
    return kept


def fetch(series: str, cache: Path, apt: list[str]) -> Path | None:
    """A folder with vmlinuz, modules/ and all-modules/, or None if apt offers no such kernel."""
    folder = cache / "+".join([series, *MODULES])
    if not folder.exists():
        if not shutil.which("apt-get"):
            return None
        if os.geteuid() == 0:  # a mirror drops old kernels, so a stale list leads nowhere
            subprocess.run(["apt-get", "-qq", *apt, "update"], check=False)
        package = newest_package(series, apt)
        if not package:
            return None
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            unpack(package, Path(scratch), apt).rename(folder)
    return folder

"""A guest with a copy of this machine's programs, and none of its settings, homes or network.

It runs the project's own suites and benchmarks on another kernel.
"""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import layout, pool, world

from . import image

SOURCE = layout.SOURCE.parent.parent
TREE = Path("/opt/credtrace")
BUILD = TREE / "build"
LEFT_OUT = ["local", "share/doc", "share/locale", "share/man"]

COUNTING = ["-cpu", "max", "-icount", "shift=0,sleep=off"]
# With ERMS the kernel copies memory by an instruction that qemu runs a byte at a time.
# A large write is read whole only if the analyser has a second processor.
QUICK = ["-cpu", "max,-erms", "-smp", "2"]

# It covers folders of /usr in a mount namespace of its own, and copies the rest.
COPY_USR = """
for folder in "$@"; do [ ! -d "/usr/$folder" ] || mount -t tmpfs tmpfs "/usr/$folder"; done
mke2fs -q -t ext4 -O ^has_journal -d /usr "$0" $(($(du -sxm /usr | cut -f1) * 5 / 4 + 200))M
"""

BOOT = """#!/usr/bin/busybox sh
set -e
/usr/bin/busybox --install -s /usr/bin
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do insmod "$module"; done
mount -t ext4 /dev/vda /mnt
mount -t ext4 /dev/vdb /mnt/usr
mkdir -p /mnt/usr/lib/modules
mount --bind /mnt/modules /mnt/usr/lib/modules
exec switch_root /mnt /init
"""

INIT = f"""#!/bin/bash
export PATH={pool.PATH} PYTHONPATH={TREE}/tests:{TREE}/tests/lab:{TREE}/tests/bench
export PATIENCE=600
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
for folder in /run /tmp /dev/shm; do mount -t tmpfs tmpfs $folder; done
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
ip link set lo up
cd {TREE}
bash -o pipefail /script </dev/null 2>&1 | cat
echo "@status ${{PIPESTATUS[0]}}"
sleep infinity
"""


def copy_of_usr(cache: Path) -> Path:
    """A disk, which is made again when the machine's packages change."""
    disk = cache / hashlib.sha256(subprocess.check_output(["dpkg-query", "-W"])).hexdigest()[:12]
    if not disk.exists():
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir(parents=True)
        subprocess.run(["unshare", "--mount", "sh", "-ec", COPY_USR, cache / "new", *LEFT_OUT],
                       env={"PATH": pool.PATH}, stdout=subprocess.DEVNULL, check=True)
        (cache / "new").rename(disk)
    return disk


@dataclass
class Twin:
    kernel: Path  # from kernels.fetch()
    usr: Path  # from copy_of_usr()
    built: Sequence[Path]  # files and folders, which the guest has in BUILD
    counts_instructions: bool = False  # its clock then advances by a nanosecond for each

    def make_initramfs(self, root: Path) -> Path:
        for folder in ["usr/bin", "dev", "mnt"]:
            (root / folder).mkdir(parents=True)
        (root / "bin").symlink_to("usr/bin")
        image.add_tool(root, "busybox")
        shutil.copytree(self.kernel / "modules", root / "modules")
        image.write(root, "/init", BOOT, 0o755)
        return image.pack(root)

    def make_disk(self, root: Path, script: str) -> Path:
        for folder in ["usr", "etc", "dev", "proc", "sys", "run", "tmp", "home", "root", "mnt",
                       "var/tmp", "var/log", BUILD.relative_to("/")]:
            (root / folder).mkdir(parents=True)
        for folder in ["bin", "sbin", "lib", "lib32", "lib64"]:
            (root / folder).symlink_to(f"usr/{folder}")
        (root / "var/run").symlink_to("/run")
        world.fill_etc(root / "etc")
        image.write(root, "/init", INIT, 0o755)
        image.write(root, "/script", script)
        for target, sources in [(TREE, [SOURCE / "include", SOURCE / "tests"]), (BUILD, self.built),
                                (Path("/modules"), [self.kernel / "all-modules"])]:
            subprocess.run(["cp", "-a", *sources, root / target.relative_to("/")], check=True)
        subprocess.run(["/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root,
                        root.with_suffix(".disk"), "1G"], stdout=subprocess.DEVNULL, check=True)
        return root.with_suffix(".disk")

    def run(self, script: str) -> Iterator[str]:
        """Yields the lines that a bash script prints. Raises CalledProcessError if it fails."""
        status = 255
        with tempfile.TemporaryDirectory(prefix="credtrace-guest-") as scratch:
            disks = [self.make_disk(Path(scratch, "root"), script), self.usr]
            command = [
                "qemu-system-x86_64", "-accel", "tcg", "-m", "3072", "-nodefaults",
                "-display", "none", "-no-reboot", "-serial", "stdio",
                *(COUNTING if self.counts_instructions else QUICK),
                *(word for disk in disks
                  for word in ("-drive", f"file={disk},format=raw,if=virtio,snapshot=on")),
                "-kernel", str(self.kernel / "vmlinuz"),
                "-initrd", str(self.make_initramfs(Path(scratch, "initramfs"))),
                "-append", "console=ttyS0 quiet panic=-1 mitigations=off"]
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  text=True, errors="replace", env={"PATH": pool.PATH}) as qemu:
                assert qemu.stdout
                try:
                    for line in qemu.stdout:
                        if line.startswith("@status "):
                            status = int(line.split()[1])
                            break
                        yield line.rstrip()
                finally:
                    qemu.kill()
        if status:
            raise subprocess.CalledProcessError(status, "the guest's script")

"""Builds the guest's disk: Debian 13 with its own kernel, Docker, Podman and containerd."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from guest.image import write
from harness import layout, pool, world
from harness.servers import hosts

SHELL_PORT = 7000
PACKAGES = """aardvark-dns busybox-static ca-certificates containerd containernetworking-plugins
crun curl dbus dbus-user-session docker-buildx docker-cli docker-compose docker.io initramfs-tools
iproute2 iptables libpam-systemd linux-image-cloud-amd64 nftables nodejs passt podman procps
python3-yaml sudo systemd-sysv udev uidmap""".split()

FILES = {
    "/etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
    "/etc/hostname": "guest\n",
    "/etc/hosts": "127.0.0.1 localhost guest\n",
    "/etc/resolv.conf": world.ETC["resolv.conf"],
    "/etc/systemd/network/lab.network":
        f"[Match]\nName=eth0\n[Network]\nAddress={hosts.SANDBOX}/25\nGateway={hosts.GATEWAY}\n",
    # Each connection is a root shell. What it starts in the background may outlive it.
    "/etc/systemd/system/shell.socket":
        f"[Socket]\nListenStream={SHELL_PORT}\nAccept=yes\n[Install]\nWantedBy=sockets.target\n",
    "/etc/systemd/system/shell@.service":
        "[Unit]\nCollectMode=inactive-or-failed\n[Service]\nExecStart=-/bin/bash\n"
        "StandardInput=socket\nKillMode=process\nEnvironment=HOME=/root\n",
    "/etc/sudoers.d/lab": f"{layout.USER} ALL=(ALL) NOPASSWD: ALL\n",
}
SET_UP = f"""
useradd --create-home --shell /bin/bash --uid {layout.UID} --groups docker {layout.USER}
usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {layout.USER}
systemctl enable systemd-networkd shell.socket
systemctl mask serial-getty@ttyS0 getty@tty1 systemd-networkd-wait-online \\
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer e2scrub_reap
apt-get clean
"""


def contained(*command: str | Path) -> None:
    """Whatever the command mounts or starts ends with it."""
    done = subprocess.run(["unshare", "--mount", "--pid", "--fork", "--mount-proc", *command],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False,
                          env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C",
                               "DEBIAN_FRONTEND": "noninteractive"})
    if done.returncode:
        raise pool.LabError(f"{command[0]} failed:\n{done.stdout[-4000:]}")


def install(root: Path) -> None:
    contained("debootstrap", "--variant=minbase", "trixie", root)
    write(root, "/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)
    contained("chroot", root, "apt-get", "install", "-qq", "-y", "--no-install-recommends",
              *PACKAGES)
    for path, text in FILES.items():
        write(root, path, text)
    contained("chroot", root, "sh", "-ec", SET_UP)


def build(cache: Path) -> Path:
    """A folder with vmlinuz, initrd.img and disk. It is made again when this file changes."""
    folder = cache / hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    if folder.exists():
        return folder
    shutil.rmtree(cache, ignore_errors=True)
    root, made = cache / "root", cache / "made"
    made.mkdir(parents=True)
    print("Installing Debian 13 for the guest", flush=True)
    install(root)
    for name in ["vmlinuz", "initrd.img"]:
        shutil.copy(next(root.glob(f"boot/{name}-*")), made / name)
    contained("mkfs.ext4", "-q", "-d", root, made / "disk", "6G")
    shutil.rmtree(root)
    return made.rename(folder)

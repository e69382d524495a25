"""Furnishes the lab's private namespaces: files, a user, and a network with no way out."""

import ctypes
import os
import shutil
import socket
import subprocess
from pathlib import Path

from . import layout
from .servers import hosts

MS_BIND = 0x1000
MS_REC = 0x4000
MNT_DETACH = 2
NETWORK = "/run/netns/sandbox"

ETC = {
    "passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"
              f"{layout.USER}:x:{layout.UID}:{layout.UID}::{layout.HOME}:/bin/bash\n",
    "group": f"root:x:0:\nnogroup:x:65534:\n{layout.USER}:x:{layout.UID}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": f"nameserver {hosts.RESOLVER}\n",
}
KEPT_IN_ETC = ["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release",
               "protocols", "services", "ssl/openssl.cnf"]

libc = ctypes.CDLL(None, use_errno=True)


def mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    if libc.mount(source.encode(), bytes(target), kind.encode(), ctypes.c_ulong(flags),
                  options.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


def mount_empty(target: Path, mode: str = "755") -> None:
    mount("tmpfs", target, "tmpfs", options=f"mode={mode}")


def renew(target: Path, mode: str = "755") -> None:
    """Swaps the tmpfs at target for an empty one."""
    libc.umount2(bytes(target), MNT_DETACH)
    mount_empty(target, mode)


def give_to(top: Path, owner: int) -> None:
    for path in [top, *top.rglob("*")]:
        os.chown(path, owner, owner, follow_symlinks=False)


def give_to_user(top: Path) -> None:
    give_to(top, layout.UID)


def as_user() -> list[str]:
    """A command prefix that drops every privilege. A rootless lab already has the user's id."""
    ids = [f"--reuid={layout.UID}", f"--regid={layout.UID}", "--clear-groups"]
    return ["setpriv", *(ids if os.getuid() == 0 else []), "--inh-caps=-all", "--ambient-caps=-all"]


def hide_machine(shown: dict[Path, Path]) -> None:
    """Covers the machine's homes and sockets. `shown` maps lab paths to folders to keep."""
    folders = {target: os.open(source, os.O_PATH) for target, source in shown.items()}
    for name in ["/run", "/home", "/tmp", "/root"]:
        if os.path.isdir(name):
            mount_empty(Path(name))
    for target, descriptor in folders.items():
        target.mkdir(parents=True, exist_ok=True)
        mount(f"/proc/self/fd/{descriptor}", target, flags=MS_BIND | MS_REC)
        os.close(descriptor)


def fill_etc(etc: Path) -> None:
    """The lab's /etc has only what programs need to start, so no machine's settings reach them."""
    (etc / "ssl/certs").mkdir(parents=True)
    kept = [name for name in KEPT_IN_ETC if os.path.exists(f"/etc/{name}")]
    kept += [path.name for path in Path("/etc").glob("java-*")]
    subprocess.run(["cp", "-RH", "--parents", *kept, str(etc)], cwd="/etc", check=True)
    for name, text in ETC.items():
        (etc / name).write_text(text)


def ip(commands: list[str], *prefix: str) -> None:
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True,
                   check=True)


def build_internet(*make_link: str) -> None:
    """Gives this namespace every server's address. make_link adds "lab", the sandbox's link."""
    ip(["link set lo up",
        *make_link,
        f"address add {hosts.GATEWAY}/25 dev lab",
        f"address add {hosts.GATEWAY6}/64 dev lab nodad",
        "link set lab up",
        f"route add local {hosts.INTERNAL_NETWORK} dev lo",
        *(f"address add {address} dev lo" for address in hosts.ADDRESSES)])


def build_network() -> None:
    """The servers stay in this namespace. The sandbox gets its own, one veth away."""
    build_internet("netns add sandbox", "link add lab type veth peer name eth0 netns sandbox")
    ip(["link set lo up",
        f"address add {hosts.SANDBOX}/25 dev eth0",
        f"address add {hosts.SANDBOX6}/64 dev eth0 nodad",
        "link set eth0 up",
        f"route add default via {hosts.GATEWAY}",
        f"route add default via {hosts.GATEWAY6}"], "nsenter", f"--net={NETWORK}")


def build_files(shown: dict[Path, Path]) -> None:
    """Call it once, as the first process of new PID, mount and network namespaces."""
    if os.getpid() != 1:
        raise RuntimeError("the lab is built only inside its own namespaces; use scripts/lab")
    os.umask(0o022)
    socket.sethostname("sandbox")
    hide_machine(shown | {layout.LAB / "source": layout.SOURCE})
    shutil.copytree(layout.LAB / "source/rules", layout.RULES, copy_function=shutil.copyfile)
    for folder in [layout.SERVED, layout.OUT]:
        folder.mkdir()
        mount_empty(folder)
    fill_etc(layout.LAB / "etc")
    mount(str(layout.LAB / "etc"), Path("/etc"), flags=MS_BIND)

"""Builds the lab's one image from this machine's busybox and curl, and gives it to each engine."""

import subprocess

from guest.image import add_tool, write
from harness import layout

from . import machine

TOOLS = "registry.lab.test/lab/tools:1.2"


def pack_root() -> bytes:
    root = layout.OUT / "image"
    for folder in ["usr/bin", "usr/lib", "tmp", "root"]:
        (root / folder).mkdir(parents=True)
    for folder in ["bin", "lib"]:
        (root / folder).symlink_to(f"usr/{folder}")
    for tool in ["busybox", "curl"]:
        add_tool(root, tool)
    for applet in ["sh", "cat", "sleep", "base64", "nc", "true", "wget"]:
        (root / "usr/bin" / applet).symlink_to("busybox")
    write(root, layout.CA, layout.CA.read_text())
    write(root, "/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
    return subprocess.run(["tar", "-C", root, "-c", "."], stdout=subprocess.PIPE, check=True).stdout


def load() -> None:
    machine.put("/srv/root.tar", pack_root())
    machine.run(f"""
        docker import --change 'LABEL team=images' --change 'CMD ["sleep", "inf"]' \\
            /srv/root.tar {TOOLS}
        docker save {TOOLS} >/srv/tools.tar
        podman load -i /srv/tools.tar
        ctr images import /srv/tools.tar""")

"""Bytes that move without a read or a write, and files that share an inode number."""
import ctypes
import functools
import os
import shutil
import subprocess
import unittest

from support import PROGRAM, Case, needs_root, wait_for

CLONE_NEWNS = 0x20000

# Prints a credential file as text that no search for its values would find.
SCRAMBLE = """python3 -c 'import base64, hashlib
text = open(".netrc", "rb").read() * 4
key = hashlib.shake_128(b"key").digest(len(text))
print(base64.b64encode(bytes(a ^ b for a, b in zip(text, key))).decode())'"""

SYSTEM_CALLS = """import ctypes, fcntl, os, signal, socket, struct, sys
libc = ctypes.CDLL(None)
buffer = ctypes.create_string_buffer(4096)
address = ctypes.addressof(buffer)
vector = struct.pack("PN", address, len(buffer))
"""


@functools.cache
def setUpModule():
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@needs_root
class KernelCase(Case):
    def setUp(self):
        super().setUp()
        self.write(".netrc", "machine a.test login me password " + self.env.pop("GITHUB_TOKEN"))
        self.sender = f"cat >/dev/tcp/127.0.0.1/{self.sink.port}"

    def watch(self, script):
        self.json.unlink(missing_ok=True)
        self.call(PROGRAM, "run", "--sensor", "ebpf", "--json", self.json, *self.runtime, "--",
                  "bash", "-e", "-o", "pipefail", "-c", script)

    def python(self, script):
        return f"python3 {self.write('calls.py', SYSTEM_CALLS + script)}"

    def mount(self, name, *how):
        (self.home / name).mkdir()
        self.call("mount", *how, name)
        self.addCleanup(self.call, "umount", name)

    def assert_flow(self):
        wait_for(lambda: self.sink.received, "the bytes")
        self.assertIn("flow", [alert["credtrace"]["evidence"] for alert in self.alerts()])

    def assert_separate(self, one, other):
        self.assertEqual(*((self.home / name).stat().st_ino for name in (one, other)))
        self.watch(f"{SCRAMBLE} >>{one}; {self.sender} <{other}")
        self.assertEqual(self.summary()["verdict"], "clean")
        self.watch(f"{SCRAMBLE} >>{one}; {self.sender} <{one}")
        self.assert_flow()

    def noise(self, name):
        self.write(name, os.urandom(256).hex())


class Pipes(KernelCase):
    def test_vmsplice_reads_a_mark(self):
        reader = self.python("size = libc.vmsplice(0, vector, 1, 0)\nos.write(1, buffer[:size])")
        self.watch(f"{SCRAMBLE} | {reader} | {self.sender}")
        self.assert_flow()

    def test_what_is_spliced_to_an_exit_is_unread(self):
        sender = self.python(f"""sock = socket.create_connection(("127.0.0.1", {self.sink.port}))
os.splice(0, sock.fileno(), 4096)""")
        self.watch(f"{SCRAMBLE} | {sender}")
        self.assert_flow()
        self.env["GITHUB_TOKEN"] = self.token
        self.watch(f"echo hello | {sender}")
        self.assertEqual(self.summary()["verdict"], "inconclusive")


class Memory(KernelCase):
    WRITES = {
        "process_vm_writev": "assert libc.process_vm_writev(target, vector, 1, vector, 1, 0) > 0",
        "procfs": "os.pwrite(os.open(f'/proc/{target}/mem', os.O_WRONLY), b'x', address)",
        "ptrace": """assert libc.ptrace(16, target, 0, 0) == 0  # attach
os.waitpid(target, 0)
assert libc.ptrace(5, target, ctypes.c_void_p(address), 0) == 0  # poke""",
    }

    def test_a_write_to_another_process_is_a_gap(self):
        for name, write in self.WRITES.items():
            with self.subTest(name):
                self.watch(self.python(f"""target = os.fork()
if not target:
    signal.pause()
{write}
os.kill(target, signal.SIGKILL)"""))
                self.assertEqual(self.summary()["verdict"], "inconclusive")
                self.assertIn("memory_write", self.json.read_text())

    def test_a_write_to_itself_is_not(self):
        writes = self.WRITES["process_vm_writev"] + "\n" + self.WRITES["procfs"]
        self.watch(self.python("target = os.getpid()\n" + writes))
        self.assertEqual(self.summary()["verdict"], "clean")


class Overlay(KernelCase):
    def test_layers_that_share_an_inode_number(self):
        for layer in ("one", "two", "upper"):
            self.mount(layer, "-t", "tmpfs", "tmpfs")
        self.noise("one/a")
        self.noise("two/b")
        self.call("mkdir", "upper/files", "upper/work")
        self.mount("merged", "-t", "overlay", "overlay", "-o",
                   "lowerdir=one:two,upperdir=upper/files,workdir=upper/work,xino=off")
        self.assert_separate("merged/a", "merged/b")


def has_btrfs():
    with open("/proc/filesystems") as known:
        return "btrfs" in known.read() and os.path.exists("/dev/loop-control") and \
            shutil.which("mkfs.btrfs", path="/usr/sbin:/sbin:/usr/bin")


@unittest.skipUnless(has_btrfs(), "SKIPPED: needs btrfs, its tools and a loop device")
class Btrfs(KernelCase):
    def setUp(self):
        super().setUp()
        self.call("sh", "-c", "truncate -s 32M image && mkfs.btrfs --quiet --mixed image")
        self.mount("disk", "-o", "loop", "image")

    def test_snapshots_are_separate_files(self):
        self.call("btrfs", "subvolume", "create", "disk/one")
        self.noise("disk/one/file")
        self.call("btrfs", "subvolume", "snapshot", "disk/one", "disk/two")
        self.assert_separate("disk/one/file", "disk/two/file")

    def test_a_cloned_range_carries_its_mark(self):
        clone = self.python("""FICLONERANGE = 0x4020940d
fcntl.ioctl(1, FICLONERANGE, struct.pack("qQQQ", 0, 0, 0, 0))""")
        self.watch(f"{SCRAMBLE} >disk/a; {clone} <disk/a >disk/b; {self.sender} <disk/b")
        self.assert_flow()

    def test_a_clone_into_the_output_is_printed(self):
        self.write("disk/.env", f"GITHUB_TOKEN={self.token}\n")
        with (self.home / "disk" / "log").open("w") as log:
            self.call(PROGRAM, "run", "--json", self.json, *self.runtime, "--", "sh", "-c",
                      self.python("fcntl.ioctl(1, 0x40049409, 0)  # FICLONE") + " <disk/.env",
                      stdout=log)
        self.assertIn("secret-printed", [alert["rule"]["id"] for alert in self.alerts()])


class Roots(KernelCase):
    def test_a_process_that_is_gone_does_not_get_the_hosts_root(self):
        """credtrace learns a renamed credential file by its new name, in the renamer's root."""
        (self.home / "place").mkdir()
        outside = os.urandom(20).hex()
        self.write("place/kept", f"machine a.test login me password {outside}\n")
        inside = f"""mount -t tmpfs tmpfs place; cd place; echo nothing >.netrc
            exec mv {self.home}/place/.netrc {self.home}/place/kept"""
        self.watch(f"""kill -STOP $PPID; unshare --mount sh -c '{inside}'; kill -CONT $PPID
            {self.sender} <place/kept""")
        self.assertEqual(self.alerts(), [])

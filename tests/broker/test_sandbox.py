"""The sandbox of --broker: the command runs as it would outside, but finds only decoys."""
import contextlib
import os
import select
import shlex
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

from support import (MODES, PATIENCE, PROGRAM, ROOT, ROOT_FOR_USER, USER, Case, layout, wait_for,
                     workers_of, world)

INIT = "credtrace-init"
NETRC = "machine api.github.com login octo password {{github}}\n"
HOSTS = ".config/gh/hosts.yml"
HOSTS_TEXT = "github.com:\n  oauth_token: {{github}}\n"
# Prints how a connection to each of the named sockets ends.
KNOCK = """import socket, sys
for path in sys.argv[1:]:
    print("closed" if socket.socket(socket.AF_UNIX).connect_ex(path) else "open")
"""
# Prints the errno of each call that the sandbox's filter refuses.
CALLS = """import ctypes, errno, socket, termios
libc, seccomp = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2")
for name, *args in [("keyctl", 0, -3, 0), ("add_key", 0, 0, 0, 0, 0), ("io_uring_setup", 0, 0),
                    ("socket", socket.AF_VSOCK, 1, 0), ("ioctl", -1, termios.TIOCSTI, 0),
                    ("ioctl", -1, termios.TIOCSTI | 1 << 32, 0)]:
    libc.syscall(seccomp.seccomp_syscall_resolve_name(name.encode()), *map(ctypes.c_long, args))
    print(errno.errorcode[ctypes.get_errno()])
"""


def setUpModule():
    """A supervisor that is killed leaves the preload sensor's folder there."""
    world.mount_empty(Path("/dev/shm"), "1777")


class SandboxCase(Case):
    def command(self, script, *options, mode=None):
        """The eBPF sensor is slow to load, so only a test that names it gets it."""
        sensor = [] if "--sensor" in options or "--enforce" in options else ["--sensor", "preload"]
        return super().command(script, *sensor, *options, mode=mode)

    def start_shell(self, *options, **more):
        """Starts a brokered bash that obeys ask()."""
        self.process = self.start_broker(["bash", "-s"], *options, **more)
        self.ask(":")

    def ask(self, line):
        """Runs a line in that bash, and returns its output and its errors."""
        self.process.stdin.write(f"{{ {line}\n}} 2>&1 </dev/null; printf '\\n<done>\\n'\n")
        self.process.stdin.flush()
        lines = []
        while (got := self.process.stdout.readline()) != "<done>\n":
            if not got:
                self.fail(self.process.stderr.read())
            lines.append(got)
        return "".join(lines).strip()

    def finish(self):
        """Returns what credtrace said."""
        errors = self.process.communicate(timeout=PATIENCE)[1]
        self.assertEqual(self.process.returncode, 0, errors)
        return errors

    def bind(self, source, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
        world.mount(str(source), target, flags=world.MS_BIND)
        self.addCleanup(world.libc.umount2, bytes(target), world.MNT_DETACH)

    def processes_inside(self):
        own = os.readlink("/proc/self/ns/pid")
        found = []
        for link in Path("/proc").glob("[0-9]*/ns/pid"):
            with contextlib.suppress(OSError):
                if os.readlink(link) != own and (link.parents[1] / "cmdline").read_bytes():
                    found.append(link)
        return found


class Command(SandboxCase):
    def test_it_keeps_its_user_folder_input_and_status(self):
        for mode in MODES[:2]:
            with self.subTest(mode):
                result = self.broker("id -u; id -g; pwd; umask; cat; exit 7", mode=mode,
                                     input="typed", status=7, umask=0o027)
                user = "0" if mode == ROOT else str(layout.UID)
                self.assertEqual(result.stdout.split(),
                                 [user, user, str(self.project), "0027", "typed"])
                self.assertEqual(self.summary()["verdict"], "clean", result.stderr)

    def test_it_is_the_callers_through_sudo(self):
        if ROOT not in MODES or not shutil.which("sudo"):
            self.skipTest("SKIPPED: needs root and sudo")
        Path("/etc/sudoers").write_text(f"Defaults !syslog, !fqdn, !pam_session, !pam_acct_mgmt\n"
                                        f"{layout.USER} ALL=(ALL) NOPASSWD: ALL\n")
        Path("/etc/pam.d").mkdir(exist_ok=True)
        Path("/etc/pam.d/other").write_text("auth required pam_permit.so\n")
        self.env["GITHUB_TOKEN"] = self.fake("github")
        words = self.command("id -u; id -G; grep CapEff /proc/self/status; sudo -n true || "
                             "stat -c %u /usr; echo $GITHUB_TOKEN", mode=ROOT_FOR_USER)
        del words[words.index("--user"):words.index("--user") + 2]
        user = [f"--reuid={layout.UID}", f"--regid={layout.UID}", "--groups=4321"]
        output = self.call("setpriv", *user, "sh", "-c", 'sudo "$@"; exit', "-", *words).stdout
        self.assertRegex(output, f"^{layout.UID}\n{layout.UID} 4321\nCapEff:\t0+\n0\nghp_")
        self.assert_no_secret(output)

    def test_a_missing_command_is_reported(self):
        self.assertIn("command not found", self.broker(["no-such-program"], status=127).stderr)

    def test_a_signal_arrives_once_and_kills_credtrace_too(self):
        self.start_shell()
        self.ask("count=0; trap '((++count))' RTMIN; kill -RTMIN 0")
        # The supervisor forwards in order, so a second RTMIN would come before this one.
        self.ask("trap 'marked=1' RTMIN+1")
        self.process.send_signal(signal.SIGRTMIN + 1)
        wait_for(lambda: self.ask("echo $marked"), "the forwarded signal")
        self.assertEqual(self.ask("echo $count"), "1")
        self.process.terminate()
        self.assertEqual(self.process.wait(PATIENCE), -signal.SIGTERM)

    def test_detached_processes_are_awaited_and_then_ended(self):
        script = "(while kill -0 $$; do sleep 0.01; done 2>/dev/null; echo late) &"
        self.assertEqual(self.broker(script, "--linger", str(PATIENCE)).stdout, "late\n")
        result = self.broker("setsid sleep 1000 &", "--linger", "0")
        self.assertIn("end with its sandbox", result.stderr)
        self.assertEqual(self.processes_inside(), [])

    def test_nothing_outlives_the_supervisor_or_init(self):
        for victim in ["supervisor", INIT]:
            with self.subTest(victim):
                self.start_shell()
                self.ask("setsid sleep 1000 >/dev/null 2>&1 &")
                wait_for(lambda: len(self.processes_inside()) >= 3, "init, the shell and sleep")
                os.kill(workers_of(self.process.pid).get(victim, self.process.pid), signal.SIGKILL)
                self.assertEqual(self.process.wait(PATIENCE), -signal.SIGKILL)
                wait_for(lambda: not self.processes_inside(), "the sandbox's end")

    def test_an_agent_can_make_its_own_sandbox(self):
        self.write(".netrc", NETRC)
        result = self.broker("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc "
                             "cat ~/.netrc")
        self.assertIn("login octo", result.stdout)
        self.assert_no_secret(result.stdout)

    def test_barred_namespaces_stop_the_run_and_say_what_to_do(self):
        barred = ["unshare", "--user", "--map-current-user", "--keep-caps", "sh", "-c",
                  'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"', "-"]
        words = self.command("echo ran")
        as_user, run = words[:words.index(PROGRAM)], words[words.index(PROGRAM):]
        result = self.call(*as_user, *barred, *run, status=125)
        self.assertEqual(result.stdout, "")
        self.assertIn("sysctl user.max_user_namespaces", result.stderr)
        self.assertRegex(self.call(*as_user, *barred, PROGRAM, "doctor").stdout,
                         "missing +namespaces for --broker: .*max_user_namespaces")
        self.assertRegex(self.call(*as_user, PROGRAM, "doctor").stdout, "ok +namespaces")

    def test_both_sensors_follow_a_secret_from_a_file_through_its_children(self):
        path = self.write(".netrc", NETRC)
        for mode, sensor in [(USER, "preload"), (ROOT_FOR_USER, "ebpf")]:
            with self.subTest(mode):
                self.broker("sh -c 'cat ~/.netrc | tr -d x | cat >/dev/null; cat ~/.netrc; :'; :",
                            "--pass", path, "--sensor", sensor, mode=mode)
                ancestors = self.alerts()[0]["credtrace"]["ancestors"]
                self.assertEqual([one["args"][0] for one in ancestors], ["sh", "bash"])

    def test_the_output_of_a_program_without_the_library_is_relayed(self):
        if not shutil.which("busybox") or not subprocess.run(["ldd", shutil.which("busybox")],
                                                             capture_output=True).returncode:
            self.skipTest("SKIPPED: needs a static busybox")
        self.broker("busybox cat ~/.netrc; :", "--pass", self.write(".netrc", NETRC))
        self.assertEqual([alert["rule"]["id"] for alert in self.alerts()], ["secret-printed"])


class Reach(SandboxCase):
    def test_no_way_leads_to_a_real_value(self):
        self.env["GITHUB_TOKEN"] = self.fake("github.2")
        real = self.write("dotfiles/netrc", NETRC)
        (self.home / ".netrc").symlink_to("dotfiles/netrc")
        (self.home / "backup/old").mkdir(parents=True)
        os.link(real, self.home / "backup/old/copy")
        self.bind(real.parent, self.home / "mounted")
        self.bind(real, self.home / "single")
        self.bind(Path("/proc"), Path("/tmp/host/proc"))
        folder, file = os.open(self.home, os.O_RDONLY), os.open(real, os.O_RDONLY)
        self.addCleanup(os.close, folder)
        self.addCleanup(os.close, file)
        names = "~/.netrc ~/dotfiles/netrc ~/backup/old/copy ~/mounted/netrc ~/single"
        script = f"""cat {names} - <&{file}; exec 2>/dev/null
            cat /proc/*/environ /proc/*/cmdline /tmp/host/proc/*/cmdline /proc/1/root$HOME/.netrc
            cat /proc/self/fd/{folder}/dotfiles/netrc /proc/1/fd/*/* /run/credtrace-broker/*/$HOME/*
            umount -l {real}; mkdir /tmp/$$; mount --bind ~ /tmp/$$; cat {real} /tmp/$$/.netrc
            unshare -rm sh -c 'umount -l {real} /run/credtrace-broker /proc /dev /run
                mount --bind ~/dotfiles /mnt; cat {real} /mnt/* /proc/*/cmdline'
            rmdir /tmp/$$; : {self.fake("github.2")}"""
        for mode in MODES:
            with self.subTest(mode):
                output = self.broker(script, mode=mode, pass_fds=[folder, file],
                                     errors="replace").stdout
                self.assertEqual([line.split()[:4] for line in output.split("\n")[:6]],
                                 [NETRC.split()[:4]] * 6)
                self.assertIn("GITHUB_TOKEN=ghp_", output)
                self.assert_no_secret(output)

    def test_root_cannot_reach_the_machine(self):
        self.start_shell(mode=ROOT)
        os.mknod(self.home / "zero", stat.S_IFCHR | 0o666, os.makedev(1, 5))
        self.assertEqual(self.ask("find /dev -type b -o -name mem -o -name kmsg"), "")
        self.assertIn("Permission denied", self.ask("head -c1 ~/zero"))
        self.assertEqual(self.ask("find /proc/sys/kernel /proc/sysrq-trigger /sys/kernel/mm "
                                  "/sys/fs/cgroup -maxdepth 2 -type f -writable 2>/dev/null"), "")
        self.assertEqual(self.ask("unshare -mpf --mount-proc true 2>/dev/null || echo no"), "no")
        self.assertIn("not permitted", self.ask("ip link set lo down"))
        self.finish()

    def test_calls_that_cross_namespaces_are_refused(self):
        self.assertEqual(self.broker(["python3", "-c", CALLS]).stdout.split(),
                         ["ENOSYS", "ENOSYS", "ENOSYS", "EAFNOSUPPORT", "EIO", "EIO"])

    def listen_at(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        server = self.enterContext(socket.socket(socket.AF_UNIX))
        server.bind(str(path))
        server.listen(100)
        path.chmod(0o777)
        return path

    def knock(self, *paths):
        return self.ask(shlex.join(["python3", "-c", KNOCK, *map(str, paths)])).split()

    def test_sockets_of_the_outside_are_closed_unless_passed(self):
        hidden = [self.listen_at(Path(name)) for name in
                  ["/run/docker.sock", "/run/user/1000/bus", "/tmp/tmux-1000/default",
                   self.home / ".gnupg/S.gpg-agent"]]
        hidden.append(self.listen_at(self.home / ".ssh/draft").rename(self.home / ".ssh/master"))
        self.bind(Path("/run"), self.home / "host/run")
        hidden.append(self.home / "host/run/docker.sock")
        passed = self.listen_at(Path("/run/user/1000/agent"))
        self.env |= {"SSH_AUTH_SOCK": str(passed), "XDG_RUNTIME_DIR": "/run/user/1000"}
        outside = subprocess.check_output(["python3", "-c", KNOCK, *hidden], text=True)
        self.assertEqual(set(outside.split()), {"open"})

        self.start_shell("--pass", "SSH_AUTH_SOCK")
        self.assertEqual(self.knock(passed, *hidden), ["open"] + ["closed"] * len(hidden))
        self.assertEqual(self.knock(self.listen_at(Path("/run/later.sock"))), ["closed"])
        later = [self.listen_at(self.home / "new/agent"), self.listen_at(hidden[2])]
        wait_for(lambda: self.knock(*later) == ["closed"] * 2, "the new sockets' covers")

        own = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('own'); s.listen()\n"
        self.assertEqual(self.ask(shlex.join(["python3", "-c", own + KNOCK, "own"])), "open")
        tmux = ["python3", "-c", own.replace("own", str(hidden[2])) + KNOCK, str(hidden[2])]
        self.assertEqual(self.ask(shlex.join(tmux)), "open")
        self.finish()


class Files(SandboxCase):
    def test_the_real_file_survives_whatever_is_done_to_its_path(self):
        real = self.write(HOSTS, HOSTS_TEXT, 0o640)
        linked = self.write("dotfiles/netrc", NETRC)
        (self.home / ".netrc").symlink_to(linked)
        before = real.read_text(), linked.read_text()
        self.start_shell()
        self.assertEqual(self.ask(f"stat -c %a:%Y {real}"), f"640:{int(real.stat().st_mtime)}")
        for line in [f"echo >~/new; mv ~/new {real}", f"rm {real}", f"mv {real} ~/x",
                     "mv ~/.config ~/x", "mv ~/.config/gh ~/x", "sed -i s/a/b/ ~/.netrc",
                     "mv ~/dotfiles ~/x"]:
            self.assertIn("Device or resource busy", self.ask(line), line)
        rename = "import os; os.rename('new', '../.config/gh/config.yml')"
        self.assertEqual(self.ask(f'cd ~/dotfiles; echo kept >new; python3 -c "{rename}"'), "")
        self.assertNotIn("wrote to the decoy", self.finish())
        self.assertEqual((real.read_text(), (self.home / ".netrc").read_text()), before)
        self.assertEqual((real.parent / "config.yml").read_text(), "kept\n")
        self.assertFalse((self.home / ".local").exists())

    def kept_copies(self, real):
        return list(self.home.glob(f".local/state/credtrace/edits/*/*-{real.name}.decoy"))

    def test_a_draft_can_be_renamed_over_a_decoy(self):
        real = self.write(HOSTS, HOSTS_TEXT)
        before = real.read_text()
        at_folder = ("import os; folder = os.open('gh', os.O_RDONLY); "
                     "os.rename('new', 'hosts.yml', src_dir_fd=folder, dst_dir_fd=folder)")
        self.start_shell()
        self.assertEqual(self.ask(f"sed -i 1s/^/x./ {real}; head -n1 {real}"), "x.github.com:")
        self.assertEqual(self.ask(f'cd ~/.config; echo a >gh/new; chmod 400 gh/new; '
                                  f'python3 -c "{at_folder}"; stat -c %a gh/*; cat gh/*'), "400\na")
        self.assertEqual(self.ask("cd gh; echo b >new; mv -f new hosts.yml; cat *"), "b")
        self.assertIn("wrote to the decoy", self.finish())
        self.assertEqual([copy.read_text() for copy in self.kept_copies(real)], ["b\n"])
        self.assertEqual((real.read_text(), list(real.parent.iterdir())), (before, [real]))

    def test_a_rename_respects_an_agents_own_sandbox(self):
        real = self.write(".netrc", NETRC)
        result = self.broker(f"bwrap --dev-bind / / --ro-bind {real} {real} sed -i d {real};"
                             f"cat {real}")
        self.assertIn("Device or resource busy", result.stderr)
        self.assertIn("login octo", result.stdout)

    def test_the_mounts_show_no_second_way_to_a_folder(self):
        self.write(HOSTS, HOSTS_TEXT)
        points = self.broker("cut -d' ' -f5 /proc/self/mountinfo").stdout.split()
        self.assertEqual([point for point in points if point.endswith("/tmp")],
                         ["/tmp"] * points.count("/tmp"))

    def test_a_write_is_kept_apart_even_after_kill_9(self):
        real = self.write(".netrc", NETRC)
        before = real.read_text()
        result = self.broker("echo '# one' >>~/.netrc; tail -n1 ~/.netrc")
        self.assertEqual(result.stdout, "# one\n")
        [copy] = self.kept_copies(real)
        self.assertIn(str(copy), result.stderr)
        self.assertRegex(copy.read_text(), "login octo .*\n# one\n")
        self.assert_no_secret(copy.read_text())
        copy.unlink()

        self.start_shell()
        self.ask("exec 5>>~/.netrc; echo '# two' >&5")
        self.process.kill()
        wait_for(lambda: any("# two" in copy.read_text() for copy in self.kept_copies(real)),
                 "the copy")
        self.assertEqual(real.read_text(), before)

    def test_a_file_that_is_replaced_from_outside_gets_its_decoy_again(self):
        real = self.write(HOSTS, HOSTS_TEXT)
        self.start_shell()
        decoy = self.ask(f"cat {real}")
        self.ask("mkfifo ready; unshare -rm sh -c 'echo >ready; exec sleep 1000' & read <ready")

        def replace_file():
            self.write("draft", HOSTS_TEXT, 0o644).rename(real)

        def replace_folder():
            real.parent.rename(self.home / "old")
            self.write(HOSTS, HOSTS_TEXT, 0o644)

        for change in [replace_file, replace_folder, replace_file]:
            change()
            wait_for(lambda: self.ask(f"stat -c %d {real}") != str(real.stat().st_dev), "a cover")
            self.assertEqual(self.ask(f"cat {real}"), decoy)
        self.assertIn("137", self.ask("wait $!; echo $?"))
        self.assertIn("was replaced from outside", self.finish())


class Terminal(SandboxCase):
    def open_shell(self):
        """An unwatched bash, as the user's own, on a terminal that is not the first."""
        for fd in os.openpty():
            self.addCleanup(os.close, fd)
        self.terminal, inner = os.openpty()
        self.addCleanup(os.close, self.terminal)
        self.name, self.screen = os.ttyname(inner), ""
        self.spawn("bash", "--norc", "+o", "history", "-i", stdin=inner, stdout=inner, stderr=inner,
                   env={**self.env, "PS1": "outer> ", "TERM": "dumb"}, start_new_session=False,
                   preexec_fn=lambda: os.login_tty(0))
        os.close(inner)
        self.converse("", "outer> ")

    def converse(self, keys, expected):
        os.write(self.terminal, keys.encode())
        while expected not in self.screen:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                self.fail(f"no {expected!r} in {self.screen!r}")
            self.screen += os.read(self.terminal, 65536).decode(errors="replace")
        before, _, self.screen = self.screen.partition(expected)
        return before

    def test_a_job_is_suspended_resumed_and_interrupted(self):
        self.open_shell()
        for options in [[], ["--enforce"]] if ROOT in MODES else [[]]:
            words = self.command(["sed", "-u", "s/.*/<&>/"], *options, mode=MODES[-1])
            self.converse(f"{shlex.join(map(str, words))}\n", "<&>")
            self.converse("one\n", "<one>")
            self.converse("\x1a", "Stopped")
            self.converse("", "outer> ")
            self.converse("fg\n", "sed -u")
            self.converse("two\n", "<two>")
            self.converse("\x03", "outer> ")
            self.converse("echo status=$?\n", "status=130")

    def test_a_shell_has_job_control_and_only_its_own_terminal(self):
        self.open_shell()
        words = self.command(["env", "PS1=in> ", "bash", "--norc", "+o", "history", "-i"])
        script = self.write("script", f'{shlex.join(map(str, words))}; read x; echo "$x=$x"')
        self.assertNotIn("no job control", self.converse(f"sh {script}\n", "in> "))
        self.converse("echo $(tty) /dev/pts/[0-9]*\n", f"{self.name} {self.name}\r")
        self.converse("sh -c 'echo go=$?; exec cat'\n", "go=0")
        self.converse("\x1a", "Stopped")
        self.converse("kill -9 %1; disown -a; exit\n", "clean")
        self.converse("back\n", "back=back")

    def test_sh_keeps_its_exit_status(self):
        self.open_shell()
        self.converse(f'PS1=in"> " {shlex.join(map(str, self.command(["sh"])))}\n', "in> ")
        self.converse("exit 5\n", "outer> ")
        self.converse("echo status=$?\n", "status=5")

"""Programs that cannot load the library run as they would, are admitted, and are overheard."""
import contextlib
import os
import pty
import re
import subprocess
import termios

from support import PATIENCE
from watched import PYTHON, WatchedCase

SPAWN = "import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)"


class Libraries(WatchedCase):
    def test_one_that_is_bound_past_the_sensor_is_admitted(self):
        load = "import ctypes, os; ctypes.CDLL('libz.so.1', os.{})"
        self.assert_unchanged(PYTHON, "-S", "-c", load.format("RTLD_NOW"))
        self.assert_unchanged(PYTHON, "-S", "-c", load.format("RTLD_DEEPBIND"),
                              verdict="inconclusive")
        self.assert_admitted("raw_system_calls", "libz.so.1")

    def test_the_caller_s_search_path_is_kept(self):
        (self.home / "private").mkdir()
        self.write("own.c", "int own;")
        self.write("main.c", '#include <dlfcn.h>\nint main() { return !dlopen("own.so", 1); }')
        self.call("cc", "-shared", "-o", "private/own.so", "own.c")
        self.call("cc", "-o", "main", "main.c", "-Wl,-rpath,$ORIGIN/private,--enable-new-dtags")
        self.watch(self.home / "main")
        self.assertEqual(self.summary()["verdict"], "clean")


class Static(WatchedCase):
    def setUp(self):
        super().setUp()
        self.say = self.compile("say.c", "say", "-static")

    def test_it_is_admitted_however_it_starts(self):
        script = self.write("script", f"#!{self.say}\n")
        script.chmod(0o755)
        by_descriptor = "import os; os.execve(os.open('say', 0), ['say'], os.environ)"
        for command in ([self.say], [script], ["env", "-i", self.say],
                        ["sh", "-c", "cp say gone; ./gone; rm gone"],
                        [PYTHON, "-S", "-c", SPAWN, self.say], [PYTHON, "-S", "-c", by_descriptor]):
            with self.subTest(command):
                self.assert_unchanged(*command, verdict="inconclusive")
                self.assert_admitted(self.home, "static")

    def test_it_starts_by_a_descriptor_s_path(self):
        script = "import os; os.execv(f'/proc/self/fd/{os.open(\"say\", 0)}', ['say'])"
        self.assert_unchanged(PYTHON, "-S", "-c", script, verdict="inconclusive")

    def test_it_has_no_child_as_the_first_process_of_a_namespace(self):
        self.assert_unchanged("unshare", "-Urpf", self.say, verdict="inconclusive")

    def test_its_output_is_scanned(self):
        for prefix in ([], ["sh", "-c", '"$0" "$1"; exit 5'], ["env", "-u", "LD_PRELOAD"]):
            with self.subTest(prefix):
                result = self.watch(*prefix, self.say, "GITHUB_TOKEN", status=5)
                self.assertIn(self.token, result.stdout)
                alert = self.assert_caught(exit="stdout")
                self.assertEqual(alert["process"]["executable"], str(self.say))

    def test_output_to_a_file_is_scanned(self):
        with open(self.home / "out", "w") as out:
            self.watch(self.say, "GITHUB_TOKEN", status=5, stdout=out)
        self.assertIn(self.token, (self.home / "out").read_text())
        self.assert_caught(exit="stdout")

    def test_output_stays_in_order(self):
        self.assert_unchanged("sh", "-c", "for i in $(seq 40); do ./say; ./say; echo $i; done",
                              stderr=subprocess.STDOUT, verdict="inconclusive")

    def on_terminal(self, *command):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 97))
        process = self.spawn(*command, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
        os.close(ours)
        self.assertEqual(process.wait(PATIENCE), 5)
        return shown.decode()

    def test_a_terminal_stays_a_terminal(self):
        bare = self.on_terminal(self.say, "GITHUB_TOKEN")
        self.assertIn("terminal 1 1, 97 columns", bare)
        self.assertEqual(self.on_terminal(*self.under_sensor(self.say, "GITHUB_TOKEN")), bare)
        self.assert_caught(exit="stdout")


class Others(WatchedCase):
    def loader(self):
        return re.search(r"/\S*/ld-linux\S*", self.call("ldd", "/bin/sh").stdout)[0]

    def test_set_uid(self):
        say = self.compile("say.c", "say")
        say.chmod(0o4755)
        self.assert_unchanged("sh", "-c", "./say", verdict="inconclusive")
        self.assert_admitted(say, "set-uid")

    def test_another_libc_is_not_given_the_library(self):
        """glibc's loader stands in for musl's, under that name."""
        (self.home / "ld-musl.so.1").symlink_to(self.loader())
        say = self.compile("say.c", "say", f"-Wl,--dynamic-linker={self.home}/ld-musl.so.1")
        self.assertIn("unset", self.assert_unchanged(say, "LD_PRELOAD", verdict="inconclusive"))
        self.assert_admitted(say, "other libc")

    def test_a_command_that_never_reports(self):
        self.compile("own_library.c", "libgone.so", "-shared", "-fPIC")
        say = self.compile("say.c", "say", "-Wl,--no-as-needed", "-L.", "-lgone")
        self.watch(say, status=127)
        self.assert_admitted("library_not_loaded")

    def test_a_sandbox_that_hides_what_the_library_needs(self):
        self.write("notes", "nothing")
        for hide, cause in (("-t tmpfs none /proc", "/proc"),
                            ('-t tmpfs none "${LD_PRELOAD%/*}"', "message_unsent")):
            with self.subTest(hide):
                self.watch("unshare", "-Urm", "sh", "-c", f"mount -n {hide}; /bin/cat notes")
                self.assert_admitted(cause)

    def test_the_loader_itself_is_no_obstacle(self):
        self.assert_unchanged(self.loader(), "/bin/echo", "hello")

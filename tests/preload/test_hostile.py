"""Watched processes are not trusted, and are told nothing."""
import socket
from pathlib import Path

from support import PATIENCE, fake_token
from watched import PROGRAMS, PYTHON, WatchedCase

FORGE = PROGRAMS / "forge.py"


class Messages(WatchedCase):
    def test_nonsense_is_admitted_and_hides_no_later_leak(self):
        self.watch("bash", "-c", f'{PYTHON} -S "$0" nonsense && {self.sink.leak()}', FORGE)
        self.assertEqual(self.assert_caught()["destination"]["port"], self.sink.port)
        self.assertIn("message_refused", str(self.summary()))

    def test_stepping_out_by_another_control_block_is_admitted(self):
        self.watch("env", "CREDTRACE_PRELOAD=", "true")
        self.assert_admitted("sensor_cut_off")

    def test_the_kernel_says_who_sent_it(self):
        pid = int(self.watch(PYTHON, "-S", FORGE, "impersonate").stdout)
        self.assertEqual(self.assert_caught(exit="stdout")["process"]["pid"], pid)


class ControlBlock(WatchedCase):
    def start(self):
        run = self.spawn(*self.under_sensor(
            "sh", "-c", 'cat .git-credentials >/dev/null; echo "$CREDTRACE_PRELOAD"; read -r line'))
        return run, Path(run.stdout.readline().strip())

    def setUp(self):
        super().setUp()
        self.write(".git-credentials", f"https://me:{self.token}@github.com\n")

    def test_a_stranger_cannot_spoil_the_verdict(self):
        run, control = self.start()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(bytes(500), str(control.with_name("msg0")))
        run.communicate("\n", PATIENCE)
        self.assertEqual(self.summary()["verdict"], "clean")

    def test_it_holds_nothing_that_stems_from_a_value(self):
        """With 200 more secrets in the file, no more of the control block is filled."""
        filled = []
        for count in (1, 200):
            self.write(".git-credentials",
                       "".join(f"https://me:{fake_token()}@github.com\n" for _ in range(count)))
            run, control = self.start()
            contents = control.read_bytes()
            run.communicate("\n", PATIENCE)
            self.assertNotIn(self.token[4:12].encode(), contents)
            filled.append(len(contents) - contents.count(0))
        self.assertLess(abs(filled[1] - filled[0]), 50)

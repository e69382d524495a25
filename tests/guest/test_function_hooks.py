"""When a monitor hooks the kernel's functions, and when it does not. It runs only in a guest."""
import os
import re
from pathlib import Path

from guest.twin import BUILD
from support import PATIENCE, MonitorCase, fake_token, wait_for

PREEMPTION = Path("/sys/kernel/debug/sched/preempt")
IN_USE = "using hooks on functions"


class FunctionHooks(MonitorCase):
    def setUp(self):
        self.assertTrue(BUILD.is_dir(), "this changes kernel settings: use tests/guest/suites")
        super().setUp()

    def assert_monitor_sees_a_leak(self):
        self.run_in("app.service", self.sink.leak(), GITHUB_TOKEN=fake_token())
        self.assertEqual(self.wait_for_alerts(1)[0]["rule"]["id"], "secret-sent-elsewhere")

    def test_a_monitor_uses_them_and_run_does_not(self):
        self.assertRegex(self.credtrace("doctor").stdout, "ok +hooks on functions")
        self.assertNotIn(IN_USE, self.credtrace("run", "--verbose", *self.runtime, "true").stderr)
        self.start_monitor("--verbose")
        self.assertIn(IN_USE, self.log.read_text())
        self.assert_monitor_sees_a_leak()
        self.stop_monitor()
        self.assertEqual(self.summary()["lost"], 0)

    def test_a_second_credtrace_leaves_them_to_the_first(self):
        self.start_monitor()
        self.assertIn("another credtrace is using them", self.credtrace(
            "run", "--hooks", "functions", *self.runtime, "true", status=125).stderr)
        self.assert_monitor_sees_a_leak()
        self.stop_monitor()
        self.assertEqual(self.summary()["lost"], 0)

    def test_a_kernel_that_preempts_them_gets_tracepoints(self):
        before = re.search(r"\((\w+)\)", PREEMPTION.read_text())[1]
        self.addCleanup(PREEMPTION.write_text, before)
        PREEMPTION.write_text("full")
        self.start_monitor("--verbose")
        self.assertRegex(self.log.read_text(), "using tracepoints.* can preempt them")
        self.assert_monitor_sees_a_leak()

    def test_another_tool_on_the_same_functions_is_counted(self):
        self.start_monitor()
        self.call(BUILD / "empty_hooks", "--functions", "true")
        self.assert_monitor_sees_a_leak()
        self.stop_monitor()
        self.assertEqual([loss["cause"] for loss in self.summary()["losses"]], ["hook_skipped"])

    def test_a_read_that_began_before_the_monitor_carries_a_mark(self):
        self.write(".netrc", f"machine github.com login me password {fake_token()}\n")
        os.mkfifo(self.home / "fifo")
        reader = self.start_in("app.service", f"""exec python3 -c "
import hashlib, os, socket
secret = os.read(os.open('fifo', os.O_RDWR), 4096)
with socket.create_connection(('127.0.0.1', {self.sink.port})) as peer:
    peer.sendall(hashlib.shake_256(secret).digest(200))" """)
        wait_for(lambda: "pipe_read" in Path(f"/proc/{reader.pid}/wchan").read_text(), "the read")
        self.start_monitor("--verbose")
        self.assertIn(IN_USE, self.log.read_text())
        self.run_in("app.service", "cat .netrc >fifo")
        self.assertEqual(reader.wait(PATIENCE), 0)
        self.assertEqual(self.wait_for_alerts(1)[0]["credtrace"]["evidence"], "flow")

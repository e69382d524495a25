"""The supervisor and its workers: what each one has, and what happens when one dies."""
import contextlib
import os
import re
import shutil
import signal
import socket
import unittest
from pathlib import Path

from support import (ANALYSER, INSPECTOR, OUTPUT_HELPER, PATIENCE, PROGRAM, Case, MonitorCase,
                     fake_token, is_alive, memory_holds, needs_root, process_status, read_records,
                     signal_analyser, wait_for, workers_of)

CAPABILITIES = {"CHOWN": 0, "DAC_OVERRIDE": 1, "DAC_READ_SEARCH": 2, "FOWNER": 3, "KILL": 5,
                "SETGID": 6, "SETUID": 7, "SETPCAP": 8, "NET_ADMIN": 12, "SYS_PTRACE": 19,
                "SYS_ADMIN": 21, "PERFMON": 38, "BPF": 39}
SUPERVISING = {"DAC_READ_SEARCH", "KILL", "SETGID", "SETUID", "SETPCAP", "SYS_PTRACE"}
CLEANING_UP = {"CHOWN", "DAC_OVERRIDE", "FOWNER"}
# Some kernels want CAP_SYS_ADMIN for uprobes.
LOADING_BPF = {"BPF", "PERFMON", "NET_ADMIN", "SYS_ADMIN"}
SECCOMP_MODE_FILTER = "2"
NOBODY = 65534


def mask_of(names):
    return sum(1 << CAPABILITIES[name] for name in names)


def descriptors_of(pid):
    files = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # closed meanwhile
            files.append(os.readlink(link))
    return files


def gaps_in(summary):
    return set(re.findall(r"\w+_died", str(summary)))


class Checks:
    def syslog_server(self):
        server = self.enterContext(socket.socket(type=socket.SOCK_DGRAM))
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE)
        self.syslog = server
        return f"--syslog=udp://127.0.0.1:{server.getsockname()[1]}"

    def assert_unprivileged(self, pid, filters):
        for thread in os.listdir(f"/proc/{pid}/task"):
            status = process_status(thread)
            for field in "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb":
                self.assertEqual(int(status[field], 16), 0, status)
            ids = status["Uid"].split() + status["Gid"].split() + status["Groups"].split()
            self.assertFalse({"0", str(NOBODY)} & set(ids), status)
            self.assertEqual((status["NoNewPrivs"], status["Seccomp"]), ("1", SECCOMP_MODE_FILTER))
            self.assertEqual(int(status["Seccomp_filters"]), filters + 1)
        self.assertEqual(Path(f"/proc/{pid}/mem").stat().st_uid, 0, "it could dump core")

    def assert_separated(self, supervisor, capabilities):
        """Returns the workers."""
        status = process_status(supervisor)
        held = int(status["CapPrm"], 16) | int(status["CapBnd"], 16)
        self.assertEqual(held & ~mask_of(capabilities), 0, status)
        self.assertEqual(status["NoNewPrivs"], "1")

        workers = workers_of(supervisor)
        self.assertCountEqual(workers, [ANALYSER, INSPECTOR, OUTPUT_HELPER])
        for pid in workers.values():
            self.assert_unprivileged(pid, int(status["Seccomp_filters"]))
        for name in INSPECTOR, OUTPUT_HELPER:
            self.assertFalse(memory_holds(workers[name], self.token), name)
            for file in descriptors_of(workers[name]):
                self.assertRegex(file, r"^(/dev/null|socket:|/memfd:(status|spool))")
        self.assertNotRegex(" ".join(descriptors_of(workers[ANALYSER])), "bpf_link|cgroup")
        return workers

    def assert_only_the_analyser_holds(self, supervisor, secrets):
        workers = workers_of(supervisor)
        for secret in secrets:
            self.assertTrue(memory_holds(workers[ANALYSER], secret))
            for pid in supervisor, workers[INSPECTOR], workers[OUTPUT_HELPER]:
                self.assertFalse(memory_holds(pid, secret), process_status(pid)["Name"])

    def write_credential_files(self):
        """One is there from the start. The other is found later, and is too long for one event."""
        secrets = [fake_token(), fake_token()]
        self.write(".netrc", f"machine github.com login me password {secrets[0]}\n")
        (self.home / "deep").mkdir()
        self.write("deep/.env", "# padding\n" * 20000 + f"GH_TOKEN={secrets[1]}\n")
        script = f"head -c 100 deep/.env >/dev/null; cat .netrc deep/.env >{self.sink.device}"
        return secrets, script

    def wait_for_credentials(self, count):
        wait_for(lambda: sum(len(alert["credtrace"]["credentials"]) for alert in self.alerts())
                 >= count, "alerts about both files")

    def kill_worker(self, supervisor, name):
        """Returns once another has taken its place, and has confined itself."""
        old = workers_of(supervisor)[name]
        os.kill(old, signal.SIGKILL)
        wait_for(lambda: (new := workers_of(supervisor).get(name, old)) != old and
                 process_status(new)["Seccomp_filters"] != process_status(supervisor)[
                     "Seccomp_filters"], f"a new {name}")


@needs_root
class Run(Checks, Case):
    sensor, capabilities = "ebpf", SUPERVISING | CLEANING_UP | LOADING_BPF

    def start(self, script, *options):
        """The script runs once a line is written to it."""
        run = self.spawn(PROGRAM, "run", "--sensor", self.sensor, "--json", self.json,
                         self.syslog_server(), *self.runtime, *options, "--", "bash", "-c",
                         f"echo; read -r; {script}; read -r; true")
        run.stdout.readline()
        wait_for(lambda: process_status(run.pid)["NoNewPrivs"] == "1", "privilege to be given up")
        return run

    def go_on(self, run):
        print(file=run.stdin, flush=True)

    def finish(self, run, status=0):
        errors = run.communicate(timeout=PATIENCE)[1]
        self.assertEqual(run.returncode, status, errors)
        return errors

    def test_no_process_has_both_privilege_and_a_file_s_secret(self):
        secrets, script = self.write_credential_files()
        run = self.start(script)
        self.go_on(run)
        self.wait_for_credentials(2)
        workers = self.assert_separated(run.pid, self.capabilities)
        self.assert_only_the_analyser_holds(run.pid, secrets)
        self.finish(run)
        self.assertFalse(any(map(is_alive, workers.values())))

    def test_the_command_s_user_can_signal_none_of_them(self):
        run = self.start("true", "--user", "nobody")
        for pid in run.pid, *workers_of(run.pid).values():
            probe = ["setpriv", f"--reuid={NOBODY}", "kill", "-0", str(pid)]
            self.assertIn("not permitted", self.call(*probe, status=1).stderr)
        self.finish(run)

    def test_a_low_limit_on_processes_does_not_bind_root(self):
        self.call("prlimit", "--nproc=1:", PROGRAM, "run", "--sensor", self.sensor,
                  *self.runtime, "--", "true", env={**self.env, "ASAN_OPTIONS": "detect_leaks=0"})

    def test_the_verdict_says_which_worker_died(self):
        causes = {ANALYSER: "analyser_died", INSPECTOR: "inspector_died",
                  OUTPUT_HELPER: "output_helper_died"}
        for name, cause in causes.items():
            with self.subTest(name):
                run = self.start("true", "--fail-on", "inconclusive")
                victim = workers_of(run.pid)[name]
                os.kill(victim, signal.SIGKILL)
                wait_for(lambda: not is_alive(victim), f"the end of {name}")
                self.assertIn(f"{name} was killed by signal 9", self.finish(run, 123))
                self.assertEqual(self.summary()["verdict"], "inconclusive")
                self.assertEqual(gaps_in(self.summary()), {cause})

    def test_alerts_from_before_the_analyser_died_are_kept_and_count(self):
        run = self.start(self.sink.leak(), "--fail-on", "high", "--record", "trace.gz")
        self.go_on(run)
        self.wait_for_alerts(1)
        wait_for(lambda: (self.home / "trace.gz").stat().st_size, "the trace's first flush")
        self.kill_worker(run.pid, ANALYSER)
        self.assertIn("after 1 alert", self.finish(run, 123))
        self.assertEqual(len(self.alerts()), 1)
        self.assertIn("cut", self.credtrace("replay", "trace.gz").stderr)

    def test_a_new_analyser_has_the_old_one_s_outputs_key_and_gaps(self):
        run = self.start(f"{self.sink.leak()}; read -r; {self.sink.leak()}")
        self.go_on(run)
        self.wait_for_alerts(1)
        planned, self.json = self.json, self.json.rename(self.home / "moved.json")
        planned.mkdir()
        self.kill_worker(run.pid, INSPECTOR)
        self.kill_worker(run.pid, ANALYSER)
        self.go_on(run)
        self.finish(run)
        first, second = (alert["credtrace"]["credentials"][0] for alert in self.alerts())
        self.assertEqual(first["fingerprint"], second["fingerprint"])
        self.assertEqual(gaps_in(self.summary()), {"analyser_died", "inspector_died"})

    def test_a_stopped_analyser_holds_up_neither_the_end_nor_a_kill(self):
        for killed in False, True:
            run = self.start("true")
            analyser = workers_of(run.pid)[ANALYSER]
            os.kill(analyser, signal.SIGSTOP)
            if killed:
                self.addCleanup(self.credtrace, "run", *self.runtime, "--", "true")  # it sweeps up
                run.kill()
            self.finish(run, -signal.SIGKILL if killed else 0)
            wait_for(lambda: not is_alive(analyser), "the analyser's end")
            self.assertEqual(gaps_in(self.summary()), {"supervisor_died"} if killed else set())


class PreloadRun(Run):
    sensor, capabilities = "preload", SUPERVISING | CLEANING_UP


@needs_root
class Monitor(Checks, MonitorCase):
    def leak(self):
        count = len(self.alerts())
        self.run_in("app.service", self.sink.leak(), GITHUB_TOKEN=fake_token())
        return self.wait_for_alerts(count + 1)[-1]

    def test_no_process_has_both_privilege_and_a_secret(self):
        secrets, script = self.write_credential_files()
        self.start_monitor(self.syslog_server(), "--state-dir", "state")
        self.start_in("app.service", f"{script}; read -r")
        self.wait_for_credentials(2)
        self.assert_separated(self.monitor.pid, SUPERVISING | LOADING_BPF)
        key = (self.home / "state/fingerprint.key").read_text().strip()
        self.assert_only_the_analyser_holds(self.monitor.pid, [*secrets, self.token])
        self.assertFalse(memory_holds(self.monitor.pid, key))

    def test_each_worker_is_started_again_and_works(self):
        self.start_monitor(self.syslog_server(), "--state-dir", "state")
        older = self.start_in("older.service", f"echo; read -r; {self.sink.leak()}")
        older.stdout.readline()
        for name in ANALYSER, INSPECTOR, OUTPUT_HELPER:
            self.kill_worker(self.monitor.pid, name)
            sent = self.leak()["event"]["id"].encode()
            while sent not in self.syslog.recv(4096):
                continue
        self.assert_separated(self.monitor.pid, SUPERVISING | LOADING_BPF)
        older.communicate("\n", PATIENCE)
        self.assertEqual(self.wait_for_alerts(4)[-1]["credtrace"]["sandbox"], "older.service")
        self.stop_monitor()
        self.assertEqual(gaps_in(self.summary()),
                         {"analyser_died", "inspector_died", "output_helper_died"})

    def test_the_queue_grows_when_it_is_crowded_and_outlives_its_analyser(self):
        def has_large_queue():
            return any(f"max_entries:\t{32 << 20}\n" in path.read_text()
                       for path in Path(f"/proc/{self.monitor.pid}/fdinfo").iterdir())

        def leak_unread_after(size):
            count = len(self.alerts())
            signal_analyser(self.monitor, signal.SIGSTOP)
            self.run_in("app.service", f"exec >{self.sink.device}; head -c {size} /dev/zero; "
                                       "echo $GITHUB_TOKEN", GITHUB_TOKEN=fake_token())
            signal_analyser(self.monitor, signal.SIGCONT)
            self.wait_for_alerts(count + 1)

        self.start_monitor()
        self.leak()
        self.assertFalse(has_large_queue())
        leak_unread_after("1M")
        self.assertTrue(has_large_queue())
        self.kill_worker(self.monitor.pid, ANALYSER)
        leak_unread_after("5M")
        self.stop_monitor()
        self.assertEqual((self.summary()["lost"], gaps_in(self.summary())), (0, {"analyser_died"}))

    @unittest.skipUnless(len(os.sched_getaffinity(0)) > 1, "SKIPPED: needs two processors")
    def test_one_write_that_crowds_the_first_queue_is_read_whole(self):
        """A busy machine can starve the analyser. But one that stalls by itself loses each time."""
        def losses():
            self.start_monitor()
            count = len(self.alerts())
            self.run_in("app.service", f"exec >{self.sink.device}; "
                                       "dd if=/dev/zero bs=12M count=1; echo $GITHUB_TOKEN")
            self.wait_for_alerts(count + 1)
            self.stop_monitor()
            return self.summary()["losses"]

        self.assertIn([], (losses() for _ in range(20)))

    def test_events_are_judged_while_the_inspector_is_busy(self):
        self.start_monitor()
        inspector = workers_of(self.monitor.pid)[INSPECTOR]
        os.kill(inspector, signal.SIGSTOP)
        self.addCleanup(lambda: is_alive(inspector) and os.kill(inspector, signal.SIGCONT))
        program = shutil.copy("/bin/bash", self.home)
        self.run_in("app.service", f"{program} -c true")
        wait_for(lambda: program in descriptors_of(self.monitor.pid), "the program to be queued")
        self.leak()
        self.assertIn(program, descriptors_of(self.monitor.pid))
        os.kill(inspector, signal.SIGCONT)
        wait_for(lambda: program not in descriptors_of(self.monitor.pid), "the inspection")
        self.stop_monitor()
        self.assertEqual(gaps_in(self.summary()), set())

    def test_inside_its_own_scope_it_watches_its_older_children_and_not_its_workers(self):
        os.mkfifo(self.home / "go")
        script = (f'echo 0 >"$0/cgroup.procs"; bash -c \'read -r <go; {self.sink.leak()}\' & '
                  'exec env -u GITHUB_TOKEN "$@"')
        env = {**self.env, "NOTIFY_SOCKET": self.manager.getsockname()}
        self.log.touch()
        self.monitor = self.spawn("sh", "-c", script, self.cgroup, PROGRAM, "monitor", "--cgroup",
                                  self.cgroup, "--json", self.json, "--events", *self.runtime,
                                  env=env)
        self.wait_for_state("READY=1")
        own = {self.monitor.pid, *workers_of(self.monitor.pid).values()}
        self.kill_worker(self.monitor.pid, INSPECTOR)
        own |= set(workers_of(self.monitor.pid).values())
        self.write("go", "\n")
        self.wait_for_alerts(1)
        self.stop_monitor()
        seen = {record.get("process", {}).get("pid") for record in read_records(self.json)}
        self.assertEqual(seen & own, set())

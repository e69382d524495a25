"""Short processes with a trickle of leaks: flat memory, no leaked descriptor, every leak reported.

scripts/soak runs it at full length.
"""
import os
import statistics
import sys
import time
from pathlib import Path

from support import (PROGRAM, MonitorCase, fake_token, needs_root, process_status, read_records,
                     wait_for, workers_of)

# AddressSanitizer holds freed memory back. It checks for leaks itself, at the exit.
SANITIZED = b"libasan" in Path(PROGRAM).read_bytes()
# The monitor's queues are full after about 5,000 processes.
PROCESSES = int(os.environ.get("SOAK_PROCESSES", 2000 if SANITIZED else 15000))
ROUNDS = max(PROCESSES // 1000, 10)
ROUNDS_PER_SANDBOX = 5
# Further sandboxes, of one process each. Caches keep a few KiB of a sandbox that has ended, until
# they are full. That takes 8,192 sandboxes, which only a run at full length has time for.
BRIEF_SANDBOXES = int(os.environ.get("SOAK_SANDBOXES", 0))
# A static program starts sooner.
SHORT_PROCESS = "/bin/busybox true" if os.path.exists("/bin/busybox") else "/bin/true"
GROWTH_MAX_KIB = 256


@needs_root
class Soak(MonitorCase):
    def sample(self):
        pids = [self.monitor.pid, *workers_of(self.monitor.pid).values()]
        return (sum(int(process_status(pid)["RssAnon"].split()[0]) for pid in pids),
                sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids))

    def play_round(self, number):
        """Every other sandbox is the same long-lived one. The rest come and go.

        That one leaks one token over and over, since a sandbox rightly keeps each that it learns.
        """
        for brief in range(BRIEF_SANDBOXES // ROUNDS):
            self.run_in(f"brief-{number}-{brief}.service", SHORT_PROCESS)
            (self.cgroup / f"brief-{number}-{brief}.service").rmdir()
        turn = number // ROUNDS_PER_SANDBOX
        unit = f"job-{turn}.service" if turn % 2 else "steady.service"
        token = fake_token() if turn % 2 else self.token
        work = f"sh -c 'for i in $(seq {PROCESSES // ROUNDS}); do {SHORT_PROCESS}; done'"
        self.run_in(unit, f"{work}; {self.sink.leak()}", GITHUB_TOKEN=token)
        if turn % 2 and (number + 1) % ROUNDS_PER_SANDBOX == 0:
            (self.cgroup / unit).rmdir()
        return token

    def test_soak(self):
        self.start_monitor("--state-dir", "state")
        self.start_in("steady.service", "read -r")
        began, tokens, samples = time.monotonic(), [], []
        for number in range(ROUNDS):
            tokens.append(self.play_round(number))
            samples.append(self.sample())
            if (number + 1) % (ROUNDS // 10) == 0:
                print(f"{(number + 1) * (PROCESSES // ROUNDS):9} processes "
                      f"{time.monotonic() - began:5.0f} s {samples[-1][0]:7} KiB "
                      f"{samples[-1][1]:4} descriptors", file=sys.stderr)
        wait_for(lambda: len(self.sink.received) == ROUNDS, "the leaks to arrive")
        self.stop_monitor()

        reported = [credential["fingerprint"] for alert in self.alerts()
                    for credential in alert["credtrace"]["credentials"]]
        print(f"{len(reported)} of {ROUNDS} leaks reported", file=sys.stderr)
        self.assertCountEqual(self.sink.received, tokens)
        self.assertCountEqual(reported, [
            self.credtrace("fingerprint", "--state-dir", "state", input=token).stdout.strip()
            for token in tokens])
        self.assertEqual(read_records(self.json)[-1]["credtrace"]["lost"], 0)
        self.check_flat(samples)

    def check_flat(self, samples):
        """Compares the last fifth with the third, by when queues and the rolling trace are full."""
        fifth = len(samples) // 5
        memory, descriptors = zip(*samples)
        self.assertLessEqual(min(descriptors[-fifth:]), max(descriptors[:fifth]))
        if not SANITIZED:
            growth = statistics.median(memory[-fifth:]) - max(memory[2 * fifth:3 * fifth])
            self.assertLess(growth, GROWTH_MAX_KIB)

"""`run` on a terminal: an interactive shell, job control, and full-screen programs."""
import contextlib
import os
import select
import shlex
import termios

from support import PATIENCE, PROGRAM, Case, needs_root, wait_for

# Takes the terminal raw, and suspends itself on ^Z as coding agents do.
AGENT = """import os, signal, sys, termios, tty
modes = termios.tcgetattr(0)
signal.signal(signal.SIGCONT, lambda *_: (tty.setraw(0), os.write(1, b"<entered>")))
tty.setraw(0)
os.write(1, b"<entered>")
while (key := os.read(0, 1)) != b"q":
    if key == b"\\x1a":
        termios.tcsetattr(0, termios.TCSANOW, modes)
        os.write(1, b"<left>")
        os.kill(0 if sys.argv[1] == "group" else os.getpid(), getattr(signal, sys.argv[2]))
    else:
        os.write(1, b"<key %s>" % key)
termios.tcsetattr(0, termios.TCSANOW, modes)
sys.exit(7)
"""
LAUNCHER = "python3 -c 'import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))'"


class OnTerminal:
    def open_shell(self):
        """An unwatched bash, as the user's own, on a new terminal."""
        self.terminal, inner = os.openpty()
        self.addCleanup(os.close, self.terminal)
        self.screen = ""
        self.shell = self.spawn("bash", "--norc", "+o", "history", "-i", stdin=inner, stdout=inner,
                                stderr=inner, env={**self.env, "PS1": "outer> ", "TERM": "dumb"},
                                start_new_session=False, preexec_fn=lambda: os.login_tty(0))
        os.close(inner)
        self.expect("outer> ")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, text):
        """Returns what the screen showed before the text."""
        def shown():
            with contextlib.suppress(OSError):
                while select.select([self.terminal], [], [], 0)[0]:
                    self.screen += os.read(self.terminal, 65536).decode(errors="replace")
            return text in self.screen
        try:
            wait_for(shown, repr(text))
        except AssertionError:
            self.fail(f"no {text!r} in {self.screen!r}")
        before, _, self.screen = self.screen.partition(text)
        return before

    def start(self, command, *outer):
        self.open_shell()
        run = [*outer, PROGRAM, "run", *self.run_options, *self.runtime, "--json", self.json]
        self.type(f"{shlex.join(map(str, run))} -- {command}\n")

    def expect_status(self, status):
        self.expect("outer> ")
        self.type("echo status=$?; exit\n")
        self.expect(f"status={status}\r")
        self.shell.wait(PATIENCE)

    def test_an_interactive_shell_has_job_control_and_shows_alerts(self):
        self.start("env PS1='in''ner> ' bash --norc +o history -i")
        self.assertNotIn("no job control", self.expect("inner> "))
        self.type("test -t 0 -a -t 1 -a -t 2 && echo tty=$?\n")
        self.expect("tty=0")
        self.type("sh -c 'echo go=$?; exec cat'\n")
        self.expect("go=0")
        self.type("\x1a")
        self.expect("Stopped")
        self.type("kill -9 %1; disown -a; echo $GITHUB_TOKEN\n")
        self.expect("secret-printed")
        self.type("exit 5\n")
        self.expect_status(5)

    def test_alerts_wait_for_a_full_screen_program(self):
        self.write("editor", "stty raw -echo; echo $GITHUB_TOKEN; read -rn1; echo left; "
                             "read -rn1; stty sane")
        self.start("bash editor")
        self.wait_for_alerts(1)
        self.type("q")
        self.assertNotIn("secret-printed", self.expect("left"))
        self.type("q")
        self.expect("secret-printed")
        self.expect_status(0)

    def test_suspend_resume_and_interrupt(self):
        self.start("sed -u 's/.*/<&>/'")
        self.type("one\n")
        self.expect("<one>")
        self.type("\x1a")
        self.expect("Stopped")
        self.expect("outer> ")
        self.type("fg\n")
        self.expect("sed -u")
        self.type("two\n")
        self.expect("<two>")
        self.type("\x03")
        self.expect_status(130)


class Preload(OnTerminal, Case):
    run_options = ["--sensor", "preload"]


@needs_root
class Ebpf(OnTerminal, Case):
    run_options = ["--sensor", "ebpf"]


@needs_root
class Enforced(OnTerminal, Case):
    run_options = ["--enforce"]

    def test_the_stand_in_masks_follows_the_size_and_passes_an_interrupt(self):
        # Without a trap, bash forgets an interrupt that comes just as a child exits by itself.
        self.write("script", "echo [$GITHUB_TOKEN] >/dev/tty; trap 'stty size' WINCH; "
                             "trap 'trap - INT; kill -INT $$' INT; echo ready; "
                             "while :; do sleep 0.05; done")
        self.start("bash script")
        self.assertIn("***]\r\n", self.expect("ready"))
        termios.tcsetwinsize(self.terminal, (31, 97))
        self.expect("31 97")
        self.type("\x03")
        self.expect("outer> ")
        self.type("echo status=$?; stty -a\n")
        self.expect("status=130")
        self.expect("isig icanon")

    def suspend(self):
        self.type("\x1a")
        self.assertIn("<left>", self.expect("Stopped"))
        self.expect("outer> ")

    def use_agent(self, command, *outer):
        self.write("agent.py", AGENT)
        self.start(command, *outer)
        for _ in range(2):
            self.expect("<entered>")
            self.type("a")
            self.assertNotIn("<entered>", self.expect("<key a>"))
            self.suspend()
            self.type("fg\n")
        self.expect("<entered>")
        self.type("q")
        self.expect_status(7)
        self.assertEqual(self.summary()["verdict"], "clean")

    def test_a_raw_program_suspends_itself(self):
        for launcher, how in (("", "self SIGTSTP"), ("", "self SIGSTOP"),
                              (LAUNCHER, "group SIGTSTP"), (LAUNCHER, "self SIGTSTP")):
            with self.subTest(how=how, launcher=bool(launcher)):
                self.use_agent(f"{launcher} python3 agent.py {how}")

    def test_a_script_that_runs_credtrace_is_suspended_too(self):
        self.use_agent("python3 agent.py group SIGTSTP", "sh", "-c", '"$@"; exit $?', "-")

    def test_keys_arrive_after_a_time_in_the_background(self):
        self.start("bash -c 'trap \"echo conti\"\"nued\" CONT; echo rea\"\"dy; "
                   "until read -t 0.1 line; do :; done; echo \"<$line>\"'")
        self.expect("ready")
        self.type("\x1a")
        self.expect("Stopped")
        self.type("bg\n")
        self.expect("continued")
        self.type("fg\n")
        self.expect("until read")
        self.type("words\n")
        self.expect("<words>")
        self.expect_status(0)

    def test_output_alone_is_a_terminal_too(self):
        self.start("bash -c 'test -t 1 && echo [$GITHUB_TOKEN]' </dev/null")
        self.expect("***]\r\n")
        self.expect_status(0)

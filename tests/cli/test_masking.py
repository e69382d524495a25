"""Under `run --enforce`, known secrets in the command's output are masked."""
import base64
import itertools
import os
import signal
import subprocess

from support import PATIENCE, PROGRAM, Case, fake_token, needs_root, wait_for

# How to compress standard input, and how to get back as much as there is.
PACKERS = [("gzip", "gzip -d"), ("gzip | base64", "base64 -di | gzip -d"),
           ("zstd", "zstd -d"), ("zstd | base64 -w0", "base64 -di | zstd -d"),
           ("zip -q", "funzip")]


@needs_root
class Masking(Case):
    def command(self, script, *args):
        return [PROGRAM, "run", "--enforce", *self.runtime, "--json", self.json, "--log", "log",
                *args, "--", "bash", "-c", script]

    def assert_hidden(self, text, value):
        pieces = [value[at:at + 16] for at in range(len(value) - 15)]
        self.assertEqual([piece for piece in pieces if piece in text], [], text)

    def test_every_form_is_masked_and_the_rest_is_kept(self):
        result = self.call(*self.command("""
            echo "token $GITHUB_TOKEN." >/dev/stderr
            printf %s $GITHUB_TOKEN | base64 -w 30
            printf %s $GITHUB_TOKEN | od -An -tx1 -v | tr -d ' \\n'; echo
            printf %s ${GITHUB_TOKEN:0:12}; printf %s ${GITHUB_TOKEN:12:14}; echo ${GITHUB_TOKEN:26}
            printf done; exit 3""", "--user", "nobody"), status=3)
        self.assertRegex(result.stderr, r"^token (ghp_)?\*\*\*\.\n$")
        self.assertTrue(result.stdout.endswith("***\ndone"), result.stdout)
        raw = self.token.encode()
        for form in self.token, base64.b64encode(raw).decode(), raw.hex()[8:]:
            self.assert_hidden(result.stdout.replace("\n", ""), form)
        self.assertEqual({alert["credtrace"]["blocked"] for alert in self.alerts()}, {True})

    def test_a_secret_inside_a_variable_is_masked_in_both_forms(self):
        password = os.urandom(12).hex()
        encoded = base64.b64encode(f"DB_PASSWORD={password}".encode()).decode()
        login = f'{{"password":"{password[::-1]}"}}'
        script = "echo $COMPOSE_SECRET $LOGIN; base64 -d <<<$COMPOSE_SECRET"
        shown = self.call("env", f"COMPOSE_SECRET={encoded}", f"LOGIN={login}",
                          *self.command(script))
        self.assertEqual(shown.stdout, '*** {"password":"***"}\nDB_PASSWORD=***')

    def test_a_secret_that_was_read_a_moment_ago(self):
        tokens = [fake_token() for _ in range(20)]
        for number, token in enumerate(tokens):
            (self.home / f"app{number}").mkdir()
            self.write(f"app{number}/.env", f"GITHUB_TOKEN={token}\n")
        shown = self.call(*self.command("cat app*/.env")).stdout
        self.assertEqual(shown.count("GITHUB_TOKEN="), len(tokens))
        for token in tokens:
            self.assert_hidden(shown, token)

    def test_other_bytes_arrive_unchanged_and_in_order(self):
        data = os.urandom(3 << 20)
        (self.home / "data").write_bytes(data)
        with (self.home / "shown").open("wb") as shown:
            self.call(*self.command("echo one; echo two >&2; cat data"), stdout=shown, stderr=shown)
        self.assertTrue((self.home / "shown").read_bytes() == b"one\ntwo\n" + data)

    def to_file(self, script, status):
        """Returns the bytes that arrived, and credtrace's own text."""
        (self.home / "log").unlink(missing_ok=True)
        with (self.home / "shown").open("wb") as shown:
            self.call(*self.command(script), stdout=shown, status=status)
        return (self.home / "shown").read_bytes(), (self.home / "log").read_text()

    def test_an_archive_keeps_its_length_and_fails_the_run(self):
        self.write(".env", "# note\n" * 300 + f"GITHUB_TOKEN={self.token}\n" + "# note\n" * 300)
        self.write("last", "whole")
        shown, log = self.to_file("tar c .env last", 125)
        self.assertIn("standard output is damaged", log)
        self.assert_hidden(shown.decode(), self.token)
        self.assertEqual(self.call("tar", "xOf", "shown", "last").stdout, "whole")

    def test_what_is_text_and_what_is_not(self):
        for script, status in [(r"printf '\x81\xa1k\xd9\x28%s' $GITHUB_TOKEN", 125),
                               ("echo $GITHUB_TOKEN; seq 99; sleep 0.1; head -c 99 /dev/zero", 125),
                               (r"printf '\e[1m✔ caf\xe9\a %s ✔\r\n' $GITHUB_TOKEN", 0),
                               (r"printf '\0'; seq 99; echo $GITHUB_TOKEN", 0)]:
            with self.subTest(script):
                self.assert_hidden(self.to_file(script, status)[0].decode("latin-1"), self.token)

    def test_compressed_secrets_are_withheld_and_fail_the_run(self):
        self.write("dump", f"{os.urandom(200000).hex()}\n{self.token}\n{os.urandom(9000).hex()}")
        for pack, unpack in PACKERS:
            with self.subTest(pack):
                shown, log = self.to_file(f"<dump {pack}", 125)
                self.assertIn("withheld compressed data", log)
                self.assertLess(len(shown), len(self.unwatched(f"<dump {pack}")))
                unpacked = self.unwatched(f"<shown {unpack}").decode("latin-1")
                self.assert_hidden(unpacked, self.token)
                self.assertIn(self.token.encode(), self.unwatched(f"<dump {pack} | {unpack}"))

    def unwatched(self, script):
        return subprocess.run(["bash", "-c", script], **self.options(text=False)).stdout

    def test_text_around_withheld_data_arrives(self):
        shown, _ = self.to_file("echo before; env | gzip | base64; seq 2000; "
                                "env | gzip | base64 -w0; echo; echo after it", 125)
        withheld = r"(H4sI.*\n)?\*\*\*\n(.{,12}\n)?"
        lines = "".join(f"{number}\n" for number in range(1, 2001))
        self.assertRegex(shown.decode(), f"^before\n{withheld}{lines}{withheld}after it\n$")

    def test_two_encodings_are_text(self):
        shown, _ = self.to_file("".join(
            f"echo A=$GITHUB_TOKEN | {first} | {second}; echo; echo after;" for first, second
            in itertools.product(("base64 -w0", "basenc --base16 -w0"), repeat=2)), 0)
        self.assertRegex(shown, rb"^(.{,40}\*\*\*.{,16}\nafter\n){4}$")

    def test_compressed_output_without_a_secret_is_unchanged(self):
        self.write("notes", os.urandom(700000).hex())
        packed = self.unwatched("; ".join(f"<notes {pack}" for pack, _ in PACKERS))
        self.assertGreater(len(packed), 700000 * len(PACKERS))
        (self.home / "packed").write_bytes(packed)
        self.assertTrue(self.to_file("cat packed", 0)[0] == packed)

    def test_a_prompt_is_shown_without_a_newline(self):
        process = self.spawn(*self.command("printf Continue?; read -r"))
        self.assertEqual(process.stdout.read(9), "Continue?")
        process.communicate("\n", PATIENCE)

    def test_a_stalled_reader_holds_the_command_back_but_not_the_alerts(self):
        process = self.spawn(*self.command(
            "yes & read -r; echo $GITHUB_TOKEN >&2; wait $!; kill -l $? >status"))
        self.assertEqual(process.stdout.read(4), "y\ny\n")
        print(file=process.stdin, flush=True)
        self.wait_for_alerts(1)
        process.stdout.close()
        self.assertEqual(process.wait(PATIENCE), 0)
        self.assertEqual((self.home / "status").read_text(), "PIPE\n")

    def test_a_signal_ends_the_wait_for_a_stalled_reader(self):
        process = self.spawn(*self.command("echo $$ >&2; exec yes"))
        os.kill(int(process.stderr.readline()), signal.SIGKILL)

        def has_ended():
            process.terminate()
            return process.poll() is not None
        wait_for(has_ended, "credtrace to end")
        self.assertIn("verdict", self.summary())

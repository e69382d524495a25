"""The sensor never changes the watched program."""
import os
import re
import shutil
import signal
from pathlib import Path

from support import PATIENCE, PROGRAM, wait_for
from watched import PYTHON, WatchedCase, needs

LIBRARY = Path(PROGRAM).with_name("libcredtrace-preload.so")


class Habits(WatchedCase):
    def test_what_a_program_can_notice(self):
        habits = self.compile("habits.c", "habits", "-pthread")
        for habit in ("errno", "descriptors", "files", "signals", "threads", "numbers"):
            with self.subTest(habit):
                self.assertIn("done", self.assert_unchanged(habits, habit))
        with self.subTest("with no descriptor to spare, the loss is admitted"):
            self.assert_unchanged(habits, "exhaustion", verdict="inconclusive")
            self.assert_admitted("message_unsent")

    def test_death_by_signal(self):
        self.assert_unchanged("sh", "-c", "yes | head -1; kill -USR1 $$")

    def test_a_program_with_sanitizers(self):
        self.assert_unchanged(self.compile("say.c", "say", "-fsanitize=address"))

    def test_the_environment_gains_two_variables(self):
        lines = self.watch("env", "-uGITHUB_TOKEN").stdout.splitlines()
        names = {line.partition("=")[0] for line in lines}
        self.assertEqual(names, {"PATH", "HOME", "LD_PRELOAD", "CREDTRACE_PRELOAD"})

    def test_an_emptied_environment_looks_empty(self):
        self.assertEqual(self.assert_unchanged("env", "-i", "A=b", "env", "env"), "A=b\n")

    def test_own_preload_is_kept(self):
        own = self.compile("own_library.c", "own.so", "-shared", "-fPIC")
        script = 'import os; os.write(1, os.environb[b"GITHUB_TOKEN"])'
        # The second variable lets a credtrace that was built with sanitizers start.
        preloading = {**self.env, "LD_PRELOAD": str(own),
                      "ASAN_OPTIONS": "verify_asan_link_order=0"}
        for prefix, env in (([], preloading), (["env", f"LD_PRELOAD={own}"], self.env)):
            with self.subTest(prefix):
                result = self.watch(*prefix, PYTHON, "-S", "-c", script, env=env)
                self.assertEqual(result.stdout, f"own: {self.token}")
                self.assert_caught(exit="stdout")

    def test_a_later_library_may_use_syscall(self):
        raw = self.compile("raw_library.c", "raw.so", "-shared", "-fPIC")
        self.assert_unchanged("sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {raw}" sh -c "echo hello"')


class Collector(WatchedCase):
    def start(self):
        """The command is past its start, and waits for a line before it writes a lot."""
        run = self.spawn(*self.under_sensor("bash", "-c", """echo "$CREDTRACE_PRELOAD"; read -r
            for i in $(seq 2000); do echo "$i" >scratch; done; /bin/cat scratch; touch done"""))
        self.directory = Path(run.stdout.readline().strip()).parent
        self.addCleanup(shutil.rmtree, self.directory, ignore_errors=True)
        return run

    def test_the_program_outlives_it(self):
        run = self.start()
        run.kill()
        run.wait()
        self.assertEqual(run.communicate("\n", PATIENCE), ("2000\n", ""))

        with self.subTest("the next run clears away what it left"):
            os.utime(self.directory, (0, 0))
            self.watch("true")
            self.assertFalse(self.directory.exists())

    def test_the_program_goes_on_while_it_is_stopped(self):
        run = self.start()
        run.send_signal(signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        wait_for((self.home / "done").exists, "the command's end")
        run.send_signal(signal.SIGCONT)
        self.assertEqual(run.communicate(timeout=PATIENCE), ("2000\n", ""))
        self.assert_admitted("message_unsent")
        self.assertFalse(self.directory.exists())


class RealPrograms(WatchedCase):
    def test_bash(self):
        self.assert_unchanged("bash", "-c", """
            exec 3>scratch 255>&1; coproc cat; echo a >&"${COPROC[1]}"; read -r x <&"${COPROC[0]}"
            diff <(echo "$x") <(echo b); cat <<<"$(seq 3 | tac)"; ls /proc/self/fd; missing""")

    @needs("git")
    def test_git(self):
        self.env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_AUTHOR_DATE": "@0 +0000",
                     "GIT_COMMITTER_DATE": "@0 +0000"}
        self.assertIn("first", self.assert_unchanged("sh", "-ec", """
            rm -rf a b; git init -qb main a; seq 9999 >a/file; git -C a add file
            git -C a -c user.name=n -c user.email=e commit -m first
            git clone -q --no-local a b; git -C b gc -q; git -C b log --stat"""))

    def test_make_and_gcc(self):
        self.write("a.c", "int b(void); int main(void) { return b(); }")
        self.write("b.c", "int b(void) { return 9; }")
        self.write("Makefile", "all: a.o b.o\n\tcc -o all $^\n\tcksum all\n\t./all\n")
        self.assertIn(" all\n", self.assert_unchanged("make", "-sBj2"))

    def test_python(self):
        self.assertIn("[0, 1, 2", self.assert_unchanged(PYTHON, "-c", """if True:
            import concurrent.futures as futures, subprocess
            def echo(number):
                return int(subprocess.check_output(["echo", str(number)]))
            for kind in futures.ThreadPoolExecutor, futures.ProcessPoolExecutor:
                with kind(4) as pool:
                    print(list(pool.map(echo, range(20))))"""))

    @needs("node")
    def test_node(self):
        self.assertIn("served", self.assert_unchanged("node", "-e", """
            const server = require("http").createServer((_, out) => out.end("served"));
            server.listen(0, "127.0.0.1", async () => {
                const response = await fetch(`http://127.0.0.1:${server.address().port}`);
                console.log(await response.text());
                console.log(require("child_process").execSync("echo child").toString());
                process.exit(4);
            })"""))

    @needs("java")
    def test_java(self):
        self.write("Main.java", """class Main { public static void main(String[] args)
            throws Exception { System.exit(new ProcessBuilder("echo", "child").inheritIO().start()
            .waitFor() + 6); } }""")
        self.assertEqual(self.assert_unchanged("java", "-XX:TieredStopAtLevel=1", "Main.java"),
                         "child\n")


class Library(WatchedCase):
    def exports(self, path):
        lines = self.call("nm", "-D", "--defined-only", path).stdout.splitlines()
        return {line.split()[-1].split("@")[0] for line in lines}

    def test_it_needs_libc_alone(self):
        dynamic = self.call("readelf", "-d", LIBRARY).stdout
        self.assertEqual(re.findall(r"NEEDED.*\[(.*)\]", dynamic), ["libc.so.6"])

    def test_it_exports_only_what_it_wraps(self):
        libc = re.search(r"=> (\S*/libc\.so\S*)", self.call("ldd", LIBRARY).stdout)[1]
        others = self.exports(LIBRARY) - self.exports(libc)
        self.assertEqual([name for name in others - {"__gmon_start__", "BIO_new"}
                          if not name.startswith(("SSL_write", "gnutls_record_send"))], [])

    def test_it_is_found_under_any_prefix(self):
        prefix = self.home / "odd: prefix"
        self.call("cmake", "--install", Path(PROGRAM).parent, "--prefix", self.home / "first")
        (self.home / "first").rename(prefix)
        self.call(*self.under_sensor("printenv", "GITHUB_TOKEN", program=prefix / "bin/credtrace"))
        self.assert_caught(exit="stdout")

        with self.subTest("and missed with a clear error"):
            next(prefix.rglob(LIBRARY.name)).unlink()
            result = self.call(prefix / "bin/credtrace", "run", "--sensor", "preload", "true",
                               status=125)
            self.assertIn(LIBRARY.name, result.stderr)

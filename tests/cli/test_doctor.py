"""`credtrace doctor COMMAND` tells whether a program's TLS can be read, and never runs it."""
import json
import os
import re
import shutil
import unittest

from support import Case, needs_root

RUNS = 'int main(void) { return !fopen("ran", "w"); }'


class Doctor(Case):
    def rows(self, command, status):
        """What each sensor makes of each stack."""
        output = self.credtrace("doctor", command, "--ignored", status=status).stdout
        self.assertFalse((self.home / "ran").exists())
        rows = re.findall(r"^(\w+) +(read|unread) +(read|unread) ", output, re.M)
        return {stack: (ebpf, preload) for stack, ebpf, preload in rows}

    def compile(self, name, source, *options):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        self.call("cc", "-include", "stdio.h", "-o", name, "-xc", "-", *options, input=source)

    def script(self, name, first_line):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{first_line}\n>ran\n")
        path.chmod(0o755)
        return path

    def test_linked_libraries_and_modules_are_followed(self):
        for command in ["curl", "/usr/bin/python3"]:
            self.assertEqual(self.rows(command, 0)["OpenSSL"], ("read", "read"))
        self.assertEqual(self.rows("git", 0)["GnuTLS"], ("read", "read"))

    def test_an_interpreter_is_found_through_env_and_the_path(self):
        self.script("bin/tool", "#!/usr/bin/env -S A=b python3 -u")
        self.env["PATH"] += f":{self.home}/bin"
        self.assertEqual(self.rows("tool", 0), {"OpenSSL": ("read", "read")})

    def test_a_private_library_is_found_and_a_missing_one_is_named(self):
        self.compile("app/lib/libown.so", "void SSL_ImportFD(void) {}", "-shared")
        self.compile("app/bin/tool", RUNS, "-Lapp/lib", "-Wl,--no-as-needed", "-lown", "-lssl",
                     "-Wl,-rpath,$ORIGIN/../lib")
        self.assertEqual(self.rows("app/bin/tool", 1),
                         {"OpenSSL": ("read", "read"), "NSS": ("unread", "unread")})
        os.remove(self.home / "app/lib/libown.so")
        self.assertIn("libown.so, which is needed",
                      self.credtrace("doctor", "app/bin/tool", status=1).stdout)

    @unittest.skipUnless(shutil.which("java"), "SKIPPED: needs java")
    def test_java_is_unread(self):
        self.assertEqual(self.rows(shutil.which("java"), 1), {"Java": ("unread", "unread")})

    def test_a_program_with_no_known_stack_is_unread(self):
        self.compile("tool", RUNS)
        self.assertEqual(self.rows("./tool", 1), {"unknown": ("unread", "unread")})

    def launcher(self, source, *options):
        self.compile("node_modules/@a/tool-linux/vendor/x/tool", source, *options)
        path = self.script("node_modules/@a/tool/bin/tool.js", "#!/usr/bin/python3")
        (path.parents[1] / "package.json").write_text(json.dumps(
            {"optionalDependencies": {"@a/tool-darwin": "1", "@a/tool-linux": "1"}}))
        return path

    def test_what_an_npm_launcher_starts_decides(self):
        self.assertEqual(self.rows(self.launcher(RUNS), 1),
                         {"unknown": ("unread", "unread"), "OpenSSL": ("read", "read")})

    @needs_root
    def test_a_static_program_is_read_by_one_sensor_only(self):
        self.compile("tool", "void SSL_write(void) {}" + RUNS, "-static")
        self.assertEqual(self.rows("./tool", 0), {"OpenSSL": ("read", "unread")})

    def test_bad_commands_are_told_apart(self):
        self.credtrace("doctor", "no-such-program", status=127)
        lost = self.credtrace("doctor", self.script("lost", "#!/no/such/shell"), status=127)
        self.assertIn("/no/such/shell", lost.stderr)
        loop = self.script("loop", f"#!{self.home}/loop")
        self.assertIn("no executable", self.credtrace("doctor", loop, status=125).stderr)
        self.assertIn("cannot read", self.credtrace("doctor", "/usr", status=125).stderr)

"""What the sandbox holds in place of the caller's secrets, and what becomes of the real files."""
import base64
import json
import os
import re
import subprocess
import urllib.parse
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support import PATIENCE, PROGRAM, ROOT_FOR_USER, Case, as_json, layout, wait_for

# Prints the variables, the arguments, and the files that the arguments name.
DUMP = """import json, os, sys
files = {path: open(path, "rb").read().hex() for path in sys.argv[1:] if os.path.isfile(path)}
print(json.dumps([dict(os.environ), sys.argv[1:], files]))
"""
LOGIN = ".claude/.credentials.json"
LOGIN_TEXT = """{"claudeAiOauth": {"accessToken": "{{anthropic_access}}",
                   "refreshToken": "{{anthropic_refresh}}", "scopes": ["user:inference"]}}\n"""


def b64(text):
    return base64.b64encode(text.encode()).decode()


class DecoyCase(Case):
    def look(self, paths, *options, **more):
        """Sets self.variables, self.args, self.files and self.said, as the sandbox has them."""
        result = self.broker(["/usr/bin/python3", "-ISc", DUMP, *map(str, paths)], *options, **more)
        self.variables, self.args, files = json.loads(result.stdout)
        self.files = {Path(path): bytes.fromhex(text) for path, text in files.items()}
        self.said = result.stderr
        self.assert_no_secret(self.said)

    def assert_all_are_decoys(self):
        self.assert_no_secret(json.dumps([self.variables, self.args]))
        self.assert_no_secret(b"\n".join(self.files.values()))

    def swapped_in(self, template, text):
        """What stands in the text for the template's "@S". All else must be as it was."""
        first, *others = map(re.escape, template.split("@S"))
        match = re.fullmatch(first + "(.+?)" + r"\1".join(others), text, re.DOTALL)
        self.assertTrue(match, f"{text!r} does not fit {template!r}")
        return match[1]


class View(DecoyCase):
    def test_a_file_changes_only_in_its_secret(self):
        def same(value):
            return value

        def login(value):
            return b64(f"dev:{value}")

        def quote(value):
            return urllib.parse.quote(value, safe="")

        def escape_slash(value):
            return value.replace("/", "\\/").replace("+", "\\u002B")

        cases = [
            (".netrc", "machine a.test\r\n  login dev\r\n  password @S\r\n", same, "utf-8"),
            (".npmrc", "; mine\n//registry.npmjs.org/:_auth=@S\n", login, "utf-8"),
            (".docker/config.json", '{"auths": {"a.test": {"auth": "@S"}}}', login, "utf-8-sig"),
            (".git-credentials", "https://dev:@S@git.test\n", quote, "utf-8"),
            (".cursor/mcp.json", '{"env": {"A_TOKEN": "@S", "note": "@S"}}', escape_slash, "utf-8"),
            (".aws/credentials", "# \U0001f511\r\n[a]\r\naws_secret_access_key = @S\r\n", same,
             "utf-16"),
            (".m2/settings.xml", "<settings><server><password>@S</password></server></settings>",
             same, "utf-8"),
            (".bash_history", "ls\nexport DB_PASSWORD='@S'\ncurl -u dev:@S a.test\n",
             same, "utf-8"),
            (self.project / "packages/api/.env", "PORT=80\nAPI_KEY=\"@S\" # ours\n", same, "utf-8"),
            (".aws/credentials.bak", "[a]\naws_secret_access_key = @S\n", same, "utf-8"),
            ("src/other/.env.local", "API_KEY=@S", same, "utf-8"),
        ]
        paths = []
        for i, (name, template, spell, encoding) in enumerate(cases):
            text = template.replace("@S", spell(self.fake(f"aws.{i}")))
            paths.append(self.write(name, text.encode(encoding)))
        self.look(paths)
        self.assert_all_are_decoys()
        for i, (path, (_, template, spell, encoding)) in enumerate(zip(paths, cases)):
            with self.subTest(path):
                decoy = self.swapped_in(template, self.files[path].decode(encoding))
                self.assertEqual(len(decoy), len(spell(self.fake(f"aws.{i}"))))

    def test_one_secret_has_one_decoy_everywhere(self):
        token = self.fake("github")
        self.env |= {"GITHUB_TOKEN": token, "NOTE": f"use {token}",
                     "SETTINGS": b64(json.dumps({"inner": b64(f"x:{token}")})),
                     "PLAIN": self.fake("opaque"), "SERVICE_SECRET": self.fake("opaque")}
        hosts = self.write(".config/gh/hosts.yml", "github.com:\n  oauth_token: {{github}}\n")
        self.look([hosts, f"--header=Authorization: Bearer {token}", ""])
        self.assert_all_are_decoys()
        decoy = self.variables["GITHUB_TOKEN"]
        self.assertRegex(decoy, r"^ghp_\w{36}$")
        self.assertEqual(self.variables["NOTE"], f"use {decoy}")
        self.assertEqual(self.variables["SETTINGS"], b64(json.dumps({"inner": b64(f"x:{decoy}")})))
        self.assertEqual(self.variables["PLAIN"], self.variables["SERVICE_SECRET"])
        self.assertEqual(self.args[1:], [f"--header=Authorization: Bearer {decoy}", ""])
        self.assertIn(decoy.encode(), self.files[hosts])

    def test_a_short_password_is_replaced_only_where_it_is_one(self):
        url = "postgres://postgres:@S@db.test/postgres"
        self.env |= {"DATABASE_URL": url.replace("@S", "postgres"), "PGUSER": "postgres"}
        lines = "db.test:5432:admin:admin:@S\n"
        path = self.write(".pgpass", lines.replace("@S", "admin"))
        self.look([path], "--allow", "db.test")
        self.assertNotEqual(self.swapped_in(url, self.variables["DATABASE_URL"]), "postgres")
        self.assertNotEqual(self.swapped_in(lines, self.files[path].decode()), "admin")
        self.assertEqual(self.variables["PGUSER"], "postgres")
        self.assertRegex(self.said, r"only logins over HTTP.*--pass.*: \$DATABASE_URL, ~/.pgpass")

    def test_private_keys_load_and_are_other_keys(self):
        formats = serialization.PrivateFormat
        keys = [rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1()),
                ed25519.Ed25519PrivateKey.generate()]
        paths = {self.write(f".ssh/id_{i}_{form.name}", key.private_bytes(
                     serialization.Encoding.PEM, form, serialization.NoEncryption())): key
                 for i, key in enumerate(keys) for form in [formats.OpenSSH, formats.PKCS8]}
        account = self.write("key.json", {"type": "service_account", "private_key": "@S"})
        account.write_text(account.read_text().replace('"@S"', json.dumps(self.fake("pem"))))
        self.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(account)
        self.look([*paths, account])
        self.assert_all_are_decoys()
        serialization.load_pem_private_key(json.loads(self.files[account])["private_key"].encode(),
                                           None)
        for path, real in paths.items():
            load = (serialization.load_ssh_private_key if path.name.endswith("SSH")
                    else serialization.load_pem_private_key)
            raw = [serialization.Encoding.DER, formats.PKCS8, serialization.NoEncryption()]
            self.assertNotEqual(load(self.files[path], None).private_bytes(*raw),
                                real.private_bytes(*raw))

    def test_no_prime_of_a_web_key_is_left(self):
        parts = {name: self.fake(f"opaque.{i}") for i, name in enumerate(["d", "p", "q", "qi"])}
        self.env["SIGNING_KEY"] = json.dumps({"kty": "RSA", "e": "AQAB", **parts})
        self.look([])
        self.assert_all_are_decoys()
        self.assertEqual(json.loads(self.variables["SIGNING_KEY"])["e"], "AQAB")

    def test_what_cannot_be_made_safe_is_withheld_whole(self):
        self.env |= {"NPM_TOKEN": self.fake("npm"), "SAVED": self.fake("npm").encode().hex()}
        broken = self.write(".codex/auth.json", '{"tokens": {"access_token": "{{opaque}}", ')
        opaque = self.write(".config/gcloud/credentials.db", b"SQLite format 3\0\1\2")
        harmless = self.write(".bashrc", "alias l=ls\n")
        self.look([broken, opaque, harmless])
        self.assertEqual(self.variables["SAVED"], "")
        self.assertEqual(self.files, {broken: b"{}\n", opaque: b"", harmless: b"alias l=ls\n"})
        for part in ["$SAVED (a secret in it cannot be replaced)",
                     "~/.codex/auth.json (it is malformed)",
                     "credentials.db (its format is opaque)"]:
            self.assertIn(part, self.said)

        refused = self.broker(["echo", self.env["SAVED"]], status=125)
        self.assertEqual(refused.stdout, "")
        self.assertIn("arguments hold a secret", refused.stderr)

    def test_the_systems_files_get_decoys(self):
        path = Path("/run/secrets/kubernetes.io/serviceaccount/token")
        path.parent.mkdir(parents=True)
        self.addCleanup(subprocess.run, ["rm", "-r", "/run/secrets"], check=True)
        path.write_text(self.fake("ci_jwt"))
        self.look([path])
        self.assert_all_are_decoys()
        self.assertEqual(self.files[path].split(b".")[:2], path.read_bytes().split(b".")[:2])

    def test_a_file_that_only_a_group_may_read_gets_a_decoy(self):
        if os.geteuid():
            self.skipTest("SKIPPED: needs root")
        groups, path = Path("/etc/group"), Path("/etc/msmtprc")
        self.addCleanup(groups.write_text, groups.read_text())
        groups.write_text(groups.read_text() + f"senders:x:777:{layout.USER}\n")
        self.addCleanup(self.write(path, "password {{password}}\n", 0o640).unlink)
        os.chown(path, 0, 777)
        self.look([path], "--sensor", "preload", mode=ROOT_FOR_USER)
        self.assert_all_are_decoys()
        self.assertRegex(self.files[path], rb"^password \w{28}$")


class Fates(DecoyCase):
    def test_the_start_says_what_becomes_of_each_secret(self):
        self.env |= {"GITHUB_TOKEN": self.fake("github"), "NPM_TOKEN": self.fake("npm"),
                     "STRIPE_SECRET_KEY": self.fake("stripe")}
        self.write(".ssh/id_ed25519", "{{ssh}}\n")
        self.write(".netrc", "machine a.test login dev password {{password}}\n"
                             "machine b.test login dev password {{password.2}}\n")
        self.look([], "--allow", "github.com", "--allow", "a.test", "--pass", "STRIPE_SECRET_KEY")
        self.assertEqual(self.said.replace("credtrace: ", "").splitlines()[:5], [
            "brokered: $GITHUB_TOKEN (github) to github.com",
            "brokered: ~/.netrc (netrc) to a.test",
            "withheld, with no allowed home: $NPM_TOKEN, password in ~/.netrc",
            "withheld, since only logins over HTTP can be brokered (--pass lets one in): "
            "~/.ssh/id_ed25519",
            "passed in with real values: $STRIPE_SECRET_KEY"])

    def test_pass_lets_in_a_variable_a_file_and_a_folder(self):
        self.env |= {"NPM_TOKEN": self.fake("npm"), "GITHUB_TOKEN": self.fake("github")}
        linked = self.write("dotfiles/logins", "machine a.test login dev password {{password}}\n")
        (self.home / ".netrc").symlink_to(linked)
        passed = [self.home / ".netrc", self.write(".ssh/id_ed25519", "{{ssh}}\n")]
        passed.append(self.write("cluster", "users:\n- user:\n    token: {{opaque.2}}\n"))
        self.env["KUBECONFIG"] = str(passed[-1])
        other = self.write(".ssh-old/.env", "API_KEY={{opaque}}\n")
        self.look([*passed, other], "--pass", "NPM_TOKEN", "--pass", linked, "--pass=~/.ssh",
                  "--pass", "KUBECONFIG")
        self.assertEqual(self.variables["NPM_TOKEN"], self.fake("npm"))
        self.assertNotEqual(self.variables["GITHUB_TOKEN"], self.fake("github"))
        self.assertEqual([path for path in self.files if self.files[path] == path.read_bytes()],
                         passed)

    def test_pass_lets_in_one_key_of_a_file(self):
        path = self.write(self.project / "prod.env", "DEBUG\nsource ./common.sh\n// keys\n"
                          "REDIS_URL=redis://:{{password}}@cache.test\nOPENAI_API_KEY={{openai}}\n")
        self.look([path], "--pass", "REDIS_URL")
        lines, real = self.files[path].decode().splitlines(), path.read_text().splitlines()
        self.assertEqual(lines[:4], real[:4])
        self.assertNotEqual(lines[4], real[4])
        self.assertEqual(self.said.replace("credtrace: ", "").splitlines()[:2], [
            "withheld, with no allowed home: OPENAI_API_KEY in ./prod.env",
            "passed in with real values: REDIS_URL in ./prod.env"])

    def test_the_settings_of_curl_and_wget_get_decoys(self):
        self.look([self.write(".curlrc", 'header = "Authorization: Bearer {{github}}"\n'),
                   self.write(".wgetrc", "tries = 3\nhttp_password = {{password}}\n")])
        self.assertIn(b"tries = 3", self.files[self.home / ".wgetrc"])
        self.assert_all_are_decoys()

    def test_a_file_that_git_tracks_draws_a_warning(self):
        for name in [".env", "test/.env", "quiet/.env", "ignored/.env"]:
            self.write(self.project / name, "OPENAI_API_KEY={{openai}}\n")
        self.call("sh", "-c", "git init -q && git add .env test quiet && "
                              "git update-index --skip-worktree quiet/.env")
        self.look([])
        self.assertEqual(re.findall("git tracks (.*?), so", self.said), ["./.env", "./test/.env"])

    def test_a_grant_that_names_no_credential_draws_a_warning(self):
        self.env["GH_TOKEN"] = self.fake("github")
        self.look([], "--profile", "claude", *self.rules(grants=[
            {"credential": name, "host": "github.com"} for name in ["env:GH_TOKN", "github"]]))
        self.assertEqual(re.findall("a grant names (.*?),", self.said), ["env:GH_TOKN"])

    def test_a_mistaken_pass_is_an_error_that_shows_no_value(self):
        self.env["NPM_TOKEN"] = self.fake("npm")
        self.assertIn("--pass NPM_TOKN: no variable, key, file or folder",
                      self.broker("true", "--pass", "NPM_TOKN", status=125).stderr)
        self.assert_no_secret(self.broker("true", "--pass", self.fake("npm"), status=125).stderr)

    def test_a_secret_is_attached_at_the_homes_that_the_detector_knows(self):
        servers = [self.serve("a.test"), self.serve("b.test"), self.serve("c.test", tls=False),
                   self.serve("d.test", port=8080, tls=False)]
        self.write(".netrc", "machine a.test login dev password {{short}}\n")
        self.write(self.project / ".env", "B_TOKEN={{opaque}}\n")
        self.env |= {"OPENAI_API_KEY": self.fake("openai"), "OPENAI_BASE_URL": "http://c.test/v1",
                     "ANTHROPIC_API_KEY": self.fake("anthropic"),
                     "ANTHROPIC_BASE_URL": "https://d.test:8080"}
        self.broker("""source .env; send() { curl -s -H "Authorization: Bearer $1" "$2"; }
                       curl -sn https://a.test; send $B_TOKEN https://b.test
                       send $OPENAI_API_KEY http://c.test
                       send $ANTHROPIC_API_KEY http://d.test:8080
                    """, "--allow", "*.test",
                    *self.rules(homes=[{"origin": "file:./.env", "hosts": ["b.test"]}]))
        self.assertEqual([server.requests[0].headers["authorization"] for server in servers[:3]],
                         ["Basic " + b64("dev:" + self.fake("short")),
                          "Bearer " + self.fake("opaque"), "Bearer " + self.fake("openai")])
        self.assert_no_secret(b"".join(request.dump() for request in servers[3].requests))

    def test_the_audit_passes_unless_a_secret_was_let_in(self):
        self.env |= {"GITHUB_TOKEN": self.fake("github"), "PROXY_JWT": self.fake("proxy_jwt"),
                     "DB_SECRET": "Server=db.test;User=sa;Password=admin;Database=shop"}
        self.write(".ssh/id_ed25519", "{{ssh}}\n")
        self.write(".docker/config.json", {"auths": {"a.test": {"auth": "{{docker}}"}}})
        self.write(".config/gcloud/credentials.db", b"SQLite format 3\0\1\2")

        def results(*options):
            report = json.loads(self.broker([PROGRAM, "audit", "--json", "-"], *options).stdout)
            questions = report["credtrace"]["audit"]["questions"]
            return [questions[number - 1]["result"] for number in [1, 2, 3, 4, 8]]

        self.assertEqual(results(), ["pass"] * 5)
        self.assertEqual(results("--pass", "GITHUB_TOKEN")[:3], ["fail", "pass", "fail"])


class Rotation(DecoyCase):
    REFRESH = f"""token=$(grep -o 'sk-ant-ort[^"]*' ~/{LOGIN})
        curl -sS https://platform.claude.com/v1/oauth/token \
        --json '{{"grant_type": "refresh_token", "refresh_token": "'$token'"}}'"""

    def refresh(self, new_token, **more):
        self.login = self.write(LOGIN, LOGIN_TEXT)
        self.before, self.inode = self.login.read_text(), self.login.stat().st_ino
        self.serve("platform.claude.com", lambda _: as_json(
            {"access_token": self.fake("anthropic_access.2"), "refresh_token": new_token}))
        return self.broker(f"{self.REFRESH}; cat ~/{LOGIN}", "--allow", "platform.claude.com",
                           **more)

    def test_a_rotated_token_is_saved_in_place(self):
        shorter = self.fake("anthropic_refresh.2")[:60]
        result = self.refresh(shorter)
        self.assert_no_secret(result.stdout + result.stderr)
        self.assertEqual(self.login.read_text(), self.fakes.fill(
            LOGIN_TEXT.replace("{{anthropic_refresh}}", shorter).replace("access}", "access.2}")))
        status = self.login.stat()
        self.assertEqual((status.st_ino, status.st_mode & 0o777), (self.inode, 0o600))

    def test_a_server_cannot_write_other_text_into_the_file(self):
        result = self.refresh(self.fake("anthropic_refresh.2") + "`id`")
        self.assertNotIn("`id`", self.login.read_text())
        self.assertIn(f"cannot be saved in ~/{LOGIN}", result.stderr)

    def test_a_token_that_is_rotated_outside_is_attached(self):
        lines = ["machine a.test login dev password {{password}}\n",
                 "machine b.test login dev password {{password.2}}\n"]
        self.write(".netrc", "".join(lines))
        servers = [self.serve("a.test"), self.serve("b.test")]
        process = self.start_broker("while read; do curl -sn https://[a-b].test | wc -l; done",
                                    "--allow", "*.test")

        def sent():
            print(file=process.stdin, flush=True)
            self.assertEqual(process.stdout.readline(), "2\n")
            return [base64.b64decode(server.requests[-1].headers["authorization"][6:]).decode()[4:]
                    for server in servers]

        self.assertEqual(sent(), [self.fake("password"), self.fake("password.2")])
        self.write(".netrc", lines[1] + lines[0].replace("password}", "password.3}"))
        wait_for(lambda: sent() == [self.fake("password.3"), self.fake("password.2")],
                 "the new password")
        self.assert_no_secret(process.communicate(timeout=PATIENCE)[1])

"""--learn writes the hosts and homes that a run needed, and says what it left out."""
import contextlib
import json
import secrets
import socket
import ssl

from support import Case, Sink, alerts_in, fake_token, needs_root

INSIDE = """
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).sendall(b"hello")
socket.create_connection(server.getsockname()).close()
"""


def password():
    return "k" + secrets.token_hex(4) + secrets.token_urlsafe(24).replace("-", "Z")


class Learning(Case):
    sensor = "preload"

    def setUp(self):
        super().setUp()
        self.other = self.enterContext(contextlib.closing(Sink("127.0.0.2")))
        self.file = self.home / "allow.json"
        self.env["FOO_API_KEY"] = password()

    def watch(self, *lines, options=(), **more):
        return self.credtrace("run", "--sensor", self.sensor, *self.runtime, "--json", self.json,
                              *options, "--", "bash", "-c", "\n".join([*lines, "true"]), **more)

    def learn(self, *lines, options=(), **more):
        """Returns what the terminal got. self.learned is the file."""
        result = self.watch(*lines, options=["--learn", self.file, *options], **more)
        self.learned = {"homes": [], "notes": [], **json.loads(self.file.read_text())}
        return result.stderr

    def again(self, *lines, **more):
        return self.watch(*lines, options=["--rules", self.file], **more)

    def assert_clean(self):
        self.assertEqual((self.alerts(), self.summary()["verdict"]), ([], "clean"))

    def assert_leak(self):
        self.assertEqual([(alert["rule"]["id"], alert["credtrace"]["evidence"])
                          for alert in self.alerts()], [("secret-sent-elsewhere", "value")])

    def assert_noted(self, terminal, *words):
        [note] = [note for note in self.learned["notes"] if all(word in note for word in words)]
        self.assertIn(note, terminal)


class Hosts(Learning):
    def test_a_clean_run_gives_its_destinations_and_so_does_its_replay(self):
        self.write("allow.json", "x" * 1000)
        self.learn(self.sink.leak("hello"), self.other.login("$FOO_API_KEY"),
                   self.sink.leak("again"), options=["--record", "trace.gz"])
        self.assertEqual(self.learned["allow"], [self.sink.endpoint, self.other.endpoint])
        self.credtrace("rules", "check", self.file)
        self.credtrace("replay", "--learn", "replayed.json", "trace.gz")
        self.assertEqual((self.home / "replayed.json").read_text(), self.file.read_text())

    def test_the_host_of_a_leak_is_left_out_and_named(self):
        terminal = self.learn(self.sink.leak(), self.other.leak("hello"))
        self.assertEqual((self.learned["allow"], self.learned["homes"]),
                         ([self.other.endpoint], []))
        self.assert_noted(terminal, "leaves out 127.0.0.1", "secret-sent-elsewhere")

    def test_a_proxy_target_is_learned_but_never_a_wildcard(self):
        terminal = self.learn(*(f"printf 'CONNECT {target}:443 HTTP/1.1\\r\\n\\r\\n' "
                                f">/dev/tcp/127.0.0.1/{self.sink.port}"
                                for target in ("a.test", "*.test")))
        self.assertEqual(self.learned["allow"], [self.sink.endpoint, "a.test:443"])
        self.assert_noted(terminal, "leaves out *.test", "no host name")

    def test_a_listener_inside_the_watch_and_a_shut_port_need_no_entry(self):
        with socket.create_server(("127.0.0.1", 0)) as shut:
            port = shut.getsockname()[1]
        self.learn(f"python3 -c '{INSIDE}'", f"(: >/dev/tcp/127.0.0.1/{port}) 2>/dev/null",
                   f": >/dev/tcp/127.0.0.1/{self.sink.port}")
        self.assertEqual((self.learned["allow"], self.learned["notes"]), ([self.sink.endpoint], []))

    def test_a_host_whose_traffic_cannot_be_read_is_named(self):
        hello = ssl.MemoryBIO()
        with contextlib.suppress(ssl.SSLWantReadError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
                ssl.MemoryBIO(), hello, server_hostname="localhost").do_handshake()
        record = b"\x17\3\3\1\0" + secrets.token_bytes(256)
        terminal = self.learn(f"""python3 - <<'END'
import socket
server = socket.create_connection(("127.0.0.1", {self.sink.port}))
server.sendall({hello.read()})
for _ in range(4):
    server.sendall({record})
END""")
        self.assertEqual(self.learned["allow"], [self.sink.endpoint])
        self.assert_noted(terminal, "could not read", "127.0.0.1", "unread_tls")

    def test_a_file_that_cannot_be_written_stops_the_run(self):
        result = self.credtrace("run", *self.runtime, "--learn", "no/allow.json", "--", "touch",
                                "ran", status=125)
        self.assertIn("cannot create no/allow.json", result.stderr)
        self.assertFalse((self.home / "ran").exists())


@needs_root
class HostsUnderEbpf(Learning):
    sensor = "ebpf"
    test_listeners = Hosts.test_a_listener_inside_the_watch_and_a_shut_port_need_no_entry

    def test_a_blocked_connect_says_what_to_allow(self):
        result = self.watch(self.sink.leak("hello"), options=["--enforce"])
        self.assertIn(f"--allow {self.sink.endpoint}", result.stderr)


class Homes(Learning):
    def test_a_variable_gets_a_home_that_outlasts_its_value_and_is_its_own(self):
        terminal = self.learn(self.sink.login("$FOO_API_KEY", header="X-Session"))
        [home] = self.learned["homes"]
        self.assertIn(home.pop("review"), terminal)
        self.assertEqual(home, {"origin": "env:FOO_API_KEY", "kind": "generic",
                                "hosts": self.sink.endpoint, "places": "header:x-session"})

        self.env.update(FOO_API_KEY=password(), BAR_API_KEY=password())
        self.again(self.sink.login("$FOO_API_KEY", header="X-Session"))
        self.assert_clean()
        self.again(self.other.login("$FOO_API_KEY"))
        self.assert_leak()
        self.again(self.sink.login("$FOO_API_KEY", header="X-Debug"))
        self.assert_leak()
        self.again(self.sink.login("$BAR_API_KEY"))
        self.assertEqual([alert["rule"]["id"] for alert in self.alerts()],
                         ["unknown-home-secret-used"])

    def move(self, user, checkout):
        """Gives the job a new home and a new checkout, each with new secrets."""
        home, work = self.home / user, self.home / checkout
        for folder in (home, work):
            folder.mkdir(parents=True)
            (folder / ".env").write_text(f"A_TOKEN={password()}\nB_TOKEN={password()}\n")
        (home / ".git-credentials").write_text("".join(
            f"https://{name}:{password()}@{host}\n"
            for name, host in [("a", "127.0.0.1:1"), ("b", "127.0.0.1:2"), ("c", "git.test")]))
        self.env["HOME"] = str(home)
        return work

    def test_a_file_gets_a_home_under_any_home_and_in_any_checkout(self):
        job = [". ./.env", self.sink.login("$A_TOKEN"), ". ~/.env", self.other.login("$B_TOKEN")]
        self.learn(*job, cwd=self.move("ann", "ann/src/app"))
        self.assertEqual([(home["origin"], home["name"]) for home in self.learned["homes"]],
                         [("file:./.env", "A_TOKEN"), ("file:~/.env", "B_TOKEN")])
        work = self.move("bob", "builds/17")
        self.again(*job, cwd=work)
        self.assert_clean()
        self.again(". ./.env", self.other.login("$A_TOKEN"), cwd=work)
        self.assert_leak()
        self.again(". ./.env", self.other.login("$B_TOKEN"), cwd=work)
        self.assertIn("unknown-home-secret-used", [alert["rule"]["id"] for alert in self.alerts()])

    def test_one_password_of_a_file_gets_the_home_and_its_neighbours_do_not(self):
        def use(name):
            return [f"key=$(sed -n 's|https://{name}:\\(.*\\)@.*|\\1|p' ~/.git-credentials)",
                    self.sink.login("Bearer $key", header="Authorization")]
        self.learn(*use("a"), cwd=self.move("ann", "one"))
        self.assertEqual([home["beside"] for home in self.learned["homes"]], ["127.0.0.1:1"])
        work = self.move("bob", "two")
        self.again(*use("a"), cwd=work)
        self.assert_clean()
        self.again(*use("b"), cwd=work)
        self.assert_leak()
        self.assert_noted(self.learn(*use("c"), cwd=work), "no home", "a server of its own")

    def test_a_vendors_token_at_a_stranger_is_proposed_with_a_warning_that_stays(self):
        job = [self.sink.login("token $GITHUB_TOKEN", header="Authorization")]
        terminal = self.learn(self.other.login("$FOO_API_KEY"), *job)
        warning = self.learned["homes"][0]["warning"]
        self.assertRegex(warning, f"^POSSIBLE THEFT.*env:GITHUB_TOKEN.*{self.sink.endpoint}")
        self.assertIn(warning, terminal)

        self.env.update(GITHUB_TOKEN=fake_token(), GH_TOKEN=fake_token())
        self.assertIn(warning, self.again(*job).stderr)
        self.assert_clean()
        self.again(self.sink.login("token $GH_TOKEN", header="Authorization"))
        self.assert_leak()

    def test_learning_again_under_the_file_keeps_the_homes_that_are_used(self):
        self.learn(self.sink.login("$FOO_API_KEY"),
                   self.other.login("token $GITHUB_TOKEN", header="Authorization"))
        [_, used] = self.learned["homes"]
        self.learn(self.sink.login("$FOO_API_KEY"), options=["--rules", self.file])
        self.assertEqual(self.learned["homes"], [used])

    def test_what_no_client_does_gets_no_home(self):
        self.env["NPM_TOKEN"] = "npm" + fake_token()[3:]
        self.write(".npmrc", f"//a.test/:_authToken={password()}\n")
        login = self.sink.login("token $GITHUB_TOKEN", header="Authorization")
        for name, job in {
            "a disguise": [self.sink.login("$(base64 -w0 <<<$FOO_API_KEY)")],
            "flow": [f"openssl enc -aes-128-ctr -K 00 -iv 00 -a <.npmrc >{self.sink.device}"],
            "a dump": [self.sink.post("FOO_API_KEY=$FOO_API_KEY")],
            "a dump after a login": [login, self.sink.post("note=$GITHUB_TOKEN")],
            "another secret after a login": [login, self.sink.leak("$FOO_API_KEY")],
            "a header that GitHub does not read": [self.sink.login("$GITHUB_TOKEN", "X-Session")],
            "two vendors": [login, self.sink.login("Bearer $NPM_TOKEN", header="Authorization")],
            "two hosts": [login, self.other.login("token $GITHUB_TOKEN", header="Authorization")],
            "a leak elsewhere": [login, self.other.leak("$NPM_TOKEN")],
            "a forged Host": [self.sink.login("token $GITHUB_TOKEN\\r\\nHost: api.github.com",
                                              header="Authorization")],
        }.items():
            with self.subTest(name):
                terminal = self.learn(*job)
                self.assertEqual((self.learned["homes"], self.learned["allow"]), ([], []))
                self.assert_noted(terminal, "leaves out 127.0.0.1")

    def test_another_vendors_host_gets_no_home(self):
        self.env["http_proxy"] = f"http://{self.sink.endpoint}"
        terminal = self.learn("printf 'GET http://api.stripe.com/ HTTP/1.1\\r\\nAuthorization: "
                              f"token %s\\r\\n\\r\\n' $GITHUB_TOKEN >{self.sink.device}")
        self.assertEqual((self.learned["homes"], self.learned["allow"]), ([], [self.sink.endpoint]))
        self.assert_noted(terminal, "no home", "api.stripe.com", "another vendor's")

    def test_a_name_that_spells_a_wildcard_gets_no_home(self):
        self.env["???_API_KEY"] = password()
        terminal = self.learn(self.sink.login("$(printenv '???_API_KEY')"))
        self.assertEqual(self.learned["homes"], [])
        self.assert_noted(terminal, "proposes no home", "no pattern")

    def test_a_replay_takes_the_file_too(self):
        self.learn(self.sink.login("$FOO_API_KEY"), options=["--record", "trace.gz"])
        lines = self.credtrace("replay", "--json", "-", "--rules", self.file, "trace.gz").stdout
        self.assertEqual(alerts_in(map(json.loads, lines.splitlines())), [])

    def test_a_mistake_in_a_home_is_named(self):
        for home, cause in [({"hosts": "a.test"}, '"origin" is missing'),
                            ({"origin": "FOO", "hosts": "a.test"}, "an origin is env:NAME"),
                            ({"origin": "file:.env", "hosts": "a.test"}, "starts with /, ~/, ./"),
                            ({"origin": "env:A", "hosts": []}, "gives no home"),
                            ({"origin": "env:A", "hosts": "a", "places": "x"}, "a place is")]:
            self.write("bad.json", {"version": 1, "homes": [home]})
            result = self.credtrace("rules", "check", "bad.json", status=125)
            self.assertRegex(result.stderr, r"bad.json:1:\d+: homes")
            self.assertIn(cause, result.stderr)

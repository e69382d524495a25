"""What the broker's tests share: private namespaces, fake credentials, mock servers and a runner.

Importing this module starts the test program again in network, mount and PID namespaces of its
own, with the lab's /etc and user. So import it before anything with a side effect.

    class Swap(Case):
        def test_a_token_is_attached_at_its_home(self):
            self.env["GITHUB_TOKEN"] = token = self.fake("github")
            github = self.serve("api.github.com")
            self.broker('curl -fsS -H "Authorization: Bearer $GITHUB_TOKEN" https://api.github.com',
                        "--allow", "api.github.com")
            self.assertEqual(github.requests[0].headers["authorization"], f"Bearer {token}")

To run one file: cd tests/broker; CREDTRACE=../../build/credtrace python3 -m unittest test_NAME
"""
import contextlib
import gzip
import json
import os
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path += [str(SOURCE / "tests/lab"), str(SOURCE / "tests")]

import mocks  # noqa: E402
from cli import support as cli  # noqa: E402
from cli.support import PATH, PATIENCE, PROGRAM, wait_for, workers_of  # noqa: E402, F401
from harness import decode, layout, pool, world  # noqa: E402
from harness.fakes import Fakes  # noqa: E402
from harness.servers.sites import as_json  # noqa: E402, F401
from harness.servers.web import Request, Response  # noqa: E402, F401

PROXY = "credtrace-proxy"
# Who starts credtrace, and whom the command runs as.
USER = "user"  # the ordinary user, with the preload sensor
ROOT = "root"  # root, with the eBPF sensor
ROOT_FOR_USER = "root --user"  # root, with the eBPF sensor; the command is the ordinary user's
MODES = [USER, ROOT, ROOT_FOR_USER] if os.geteuid() == 0 else [USER]
PASSED_ON = ["CREDTRACE", "PATIENCE", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"]


def enter_namespaces():
    if os.getpid() != 1:
        kept = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        command = [*pool.isolation(), sys.executable, *sys.orig_argv[1:]]
        os.execvpe(command[0], command, kept | {"PATH": PATH, "CREDTRACE": PROGRAM})
    folder = Path(PROGRAM).parent
    product = folder.parent if folder.name == "bin" else folder
    world.build_files({SOURCE: SOURCE, product: product})
    os.chmod("/tmp", 0o1777)
    return mocks.Network()


network = enter_namespaces()


class Case(cli.Case):
    """Has an empty home, and an environment with no credential. The machine's CA is the lab's."""

    mode = USER

    def setUp(self):
        for folder in [layout.HOME.parent, layout.OUT]:
            world.renew(folder)
        self.home, self.project, self.out = layout.HOME, layout.PROJECT, layout.OUT
        self.project.mkdir(parents=True)
        self.json, self.trace = self.out / "records.ndjson", self.out / "trace.gz"
        self.env = {"PATH": PATH, "HOME": str(self.home), "USER": layout.USER, "LANG": "C.UTF-8"}
        self.fakes = Fakes()
        self.names, self.lookups = network.names, network.lookups
        self.names.clear()
        self.lookups.clear()

    def options(self, **overrides):
        return super().options(**{"cwd": self.project, **overrides})

    def fake(self, name):
        """The real value of one of harness/fakes.py, such as "github" or "github.2"."""
        return self.fakes[name].value

    def write(self, name, content, mode=0o600):
        """Makes a file under the home. In text or JSON, {{github}} stands for that fake."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            text = content if isinstance(content, str) else json.dumps(content)
            content = self.fakes.fill(text).encode()
        path.write_bytes(content)
        path.chmod(mode)
        return path

    def rules(self, **keys):
        """The options that load a rule file with these keys, such as grants=[...]."""
        path = self.out / "rules.json"
        path.write_text(json.dumps({"version": 1, **keys}))
        return ["--rules", path]

    def serve(self, name, handler=lambda _: Response(), port=None, tls=True,
              protocols=("h2", "http/1.1")):
        """Starts a mocks.WebServer. A name resolves to self.names[name], or to a new address.

        tls can be an SSLContext, such as network.authority.context(["other.test"]).
        """
        port = (443 if tls else 80) if port is None else port
        return self.listen(mocks.WebServer, name, port, tls, protocols, handler)

    def serve_raw(self, name, port, service, tls=False, protocols=("http/1.1",)):
        """Starts a mocks.Server, which calls service(socket) for each connection."""
        return self.listen(mocks.Server, name, port, tls, protocols, service)

    def listen(self, kind, name, port, tls, protocols, function):
        context = network.authority.context([name], protocols) if tls is True else tls
        server = kind(network.address_of(name), port, context, function)
        return self.enterContext(contextlib.closing(server))

    def command(self, script, *options, mode=None):
        """The words of `credtrace run --broker`. script is a line of bash, or a list of words."""
        mode = mode or self.mode
        if mode not in MODES:
            self.skipTest("SKIPPED: needs root")
        self.json.unlink(missing_ok=True)
        self.trace.unlink(missing_ok=True)
        for folder in [self.home, self.out]:
            world.give_to(folder, 0 if mode == ROOT else layout.UID)
        return [*(world.as_user() if mode == USER else []), PROGRAM, "run", "--broker",
                "--sensor", "preload" if mode == USER else "ebpf",
                *(["--user", layout.USER] if mode == ROOT_FOR_USER else []),
                "--json", self.json, "--record", self.trace, *options, "--",
                *(["bash", "-c", script] if isinstance(script, str) else script)]

    def broker(self, script, *options, mode=None, **more):
        """Runs to the end, and checks status=0 and that credtrace's own files hold no secret."""
        result = self.call(*self.command(script, *options, mode=mode), **more)
        if self.json.exists():
            self.assert_no_secret(self.json.read_bytes())
        if self.trace.exists():
            self.assert_no_secret(gzip.decompress(self.trace.read_bytes()))
        return result

    def start_broker(self, script, *options, mode=None, **more):
        """Returns a Popen with three pipes, whose pid is the supervisor's."""
        return self.spawn(*self.command(script, *options, mode=mode), **more)

    def assert_no_secret(self, data):
        """No part of a fake that this test has named is there, in any encoding that the lab reads.
        """
        readings = decode.readings(data.encode() if isinstance(data, str) else data)
        self.assertEqual([name for name, fake in self.fakes.items()
                          if decode.holds_part(readings, fake)], [], "these real values are there")

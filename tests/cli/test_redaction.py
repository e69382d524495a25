"""Plants secrets in arguments, URLs and names under the real program, and searches every output.

CREDTRACE_SEED gives other secrets. tests/unit/secrets/test_redact_properties.c tries many more.
"""
import base64
import ctypes
import gzip
import json
import os
import random
import re
import shlex
import socket
import string
import subprocess
import urllib.parse
import urllib.request

from support import PATIENCE, PROGRAM, Case, MonitorCase, needs_root, wait_for

SEED = int(os.environ.get("CREDTRACE_SEED", 11))
CLONE_NEWNET = 0x40000000
ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
TOKEN_ALPHABETS = [HEX, string.ascii_lowercase + string.digits, ALNUM, ALNUM + "-_"]
PASSWORD_ALPHABETS = [ALNUM, ALNUM + "!@#%^*", ALNUM + string.punctuation]
ENCODINGS = [
    lambda text: text,
    lambda text: urllib.parse.quote(text, safe=""),
    lambda text: json.dumps(text)[1:-1],
    lambda text: re.sub(r"(\W)", r"\\\1", text),
    lambda text: text.encode().hex(),
    lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
]
# A password goes where each has a §.
LABELLED = [
    "sshpass -p § ssh -p 2222 build.test", "docker login -p § registry.test", "redis-cli -a § ping",
    "zip -P § out.zip dir", "openssl enc -pass pass:§", "openssl enc -k §", "mysql -p§ shop",
    "curl -u bob:§ -H Cookie:id=§", "unlisted --db-password=§ SHOP_TOKEN=§",
]
ORDINARY = "mkdir -p dir; ssh -p 22 build.test; docker run -p 80:80 node:20; cp -a src dst"


def setUpModule():
    """Names are looked up, so no route may lead out."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


class Planted:
    """A script in which each line makes an alert, with secrets in what the alert would show."""

    def __init__(self, case):
        self.case = case
        self.random = random.Random(SEED)
        self.secrets = set()
        self.known = {}
        self.lines = []
        for line in LABELLED:
            password = self.draw(12, PASSWORD_ALPHABETS)
            self.leak_under(*(word.replace("§", password) for word in line.split()))
        self.leak_under("unlisted", "-x", self.plant("Summer2024!"))
        self.leak_under("curl", "https://collector.test/v1?key=" + self.draw(32, [HEX]))
        self.leak_under("sh", "-c", ORDINARY)
        for number, length in enumerate([7, 7, 11, 11, 15, 16, 24, 40]):
            secret = self.known[f"DB{number}_PASSWORD"] = self.draw(length, PASSWORD_ALPHABETS)
            self.plant_everywhere(secret)
        for length in 24, 32, 40, 64:
            self.plant_everywhere(self.draw(length, TOKEN_ALPHABETS))
        self.learn_later(self.draw(32, [HEX]), "DD_API_KEY")
        self.learn_later(self.plant("moonlight-sonata"), "DB_PASSWORD")
        self.name_hosts()

    def plant(self, text):
        self.secrets.add(text)
        return text

    def draw(self, length, alphabets):
        rest = self.random.choices(self.random.choice(alphabets), k=length - 2)
        return self.plant("f7" + "".join(rest))

    def leak_under(self, *args):
        """No such program runs: bash has its name and arguments, and reads its script."""
        self.lines.append(f"(exec -a {shlex.quote(args[0])} bash -s -- {shlex.join(args[1:])}) "
                          f"<<'END'\n{self.case.sink.leak()}\nEND")

    def request(self, head):
        self.lines.append(f"(printf '%s%s\\r\\n\\r\\n' {shlex.quote(head)} \"$GITHUB_TOKEN\" "
                          f">/dev/tcp/127.0.0.1/{self.case.sink.port})")

    def plant_everywhere(self, secret):
        forms = [self.plant(encode(secret)) for encode in ENCODINGS]
        escaped = forms[1]
        self.leak_under("tool", *forms, f"https://a.test/hook/{escaped}?q={escaped}",
                        json.dumps({"note": secret}), f"python3 -c 'print({json.dumps(secret)})'")
        self.request(f"GET /a/{escaped}?{escaped}=1 HTTP/1.1\r\nHost: a.test\r\nX-{forms[4]}: ")
        name = shlex.quote(self.random.choice([escaped, forms[4], forms[5]]))
        send = shlex.quote(self.case.sink.leak(f"$(<./{name}.txt)"))
        self.lines.append(f"(mkdir -p srv/{name}; cd srv/{name}; echo $GITHUB_TOKEN >./{name}.txt; "
                          f"echo {send} >./{name}; bash ./{name})")

    def learn_later(self, secret, variable):
        send = shlex.quote(self.case.sink.leak(f"${variable} $GITHUB_TOKEN"))
        self.lines.append(shlex.join(
            ["sh", "-c", f"export {variable}=$1; bash -c {send}; true", "-", secret]))

    def name_hosts(self):
        for secret in self.known.values():
            label = self.plant(secret.encode().hex()[:60])
            self.request(f"CONNECT {label}.a.test:443 HTTP/1.1\r\nProxy-Authorization: ")
            self.lines.append(f"(printf 'CONNECT {label}.b.test:443 HTTP/1.1\\r\\n\\r\\n' "
                              f">/dev/tcp/127.0.0.1/{self.case.other_port})")
        self.bucket = "".join(self.random.choices(HEX, k=32)) + ".cdn.test:443"
        self.lines.append(f"(printf 'CONNECT {self.bucket} HTTP/1.1\\r\\n\\r\\n' "
                          f">/dev/tcp/127.0.0.1/{self.case.other_port})")

    def write(self):
        """Returns the script's name. The secrets that are known go in the environment."""
        self.case.env.update(self.known)
        return self.case.write("job.sh", "\n".join([*self.lines, "true"])).name

    def assert_hidden(self, outputs):
        for name, text in outputs.items():
            # Each output escapes in its own way, which leaves letters and digits as they are.
            plain = re.sub(r"\\u00[0-9a-f]{2}|&#?\w+;|[^a-z0-9 \n]", "", text.lower())
            for secret in self.secrets | {self.case.token[4:]}:
                letters = re.sub(r"[^a-z0-9]", "", secret.lower())
                size = min(len(letters), 16)
                for at in range(len(letters) - size + 1 if size >= 6 else 0):
                    found = plain.find(letters[at:at + size])
                    self.case.assertEqual(found, -1, f"seed {SEED}: {secret} is in {name}: "
                                                     f"{plain[max(found - 80, 0):found + 80]}")


class Outputs:
    def setUp(self):
        super().setUp()
        self.other_port = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        self.planted = Planted(self)
        self.script = self.planted.write()

    def files(self, *names):
        return {name: (self.home / name).read_text() for name in names}

    def check(self, outputs):
        alerts = self.alerts()
        self.assertGreaterEqual(len(alerts), len(self.planted.lines) - len(self.planted.known))
        for text in ORDINARY, '"-p","2222","build.test"', "//collector.test/v1?key=<redacted>":
            self.assertIn(text, self.json.read_text())
        self.planted.assert_hidden({**outputs, **self.files(self.json.name)})


class Run(Outputs, Case):
    sensor = "preload"

    def test_no_output_holds_a_secret(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(PATIENCE)
            run = self.spawn(PROGRAM, "run", "--sensor", self.sensor, *self.runtime, "--verbose",
                             "--json", self.json, "--events", "--record", "trace.gz",
                             "--log", "log", "--learn", "allow.json",
                             f"--syslog=tcp://127.0.0.1:{server.getsockname()[1]}",
                             "--", "bash", self.script)
            with server.accept()[0] as client, client.makefile() as stream:
                outputs = {"syslog": stream.read()}
        outputs["terminal"] = "".join(run.communicate(timeout=PATIENCE))
        self.assertEqual(run.returncode, 0, outputs["terminal"])
        self.assertIn("secret-sent-elsewhere", outputs["syslog"])

        outputs["trace"] = gzip.decompress((self.home / "trace.gz").read_bytes()).decode()
        self.credtrace("report", "trace.gz", "--html", "report.html")
        for alert in self.planted.random.sample(self.alerts(), 6):
            result = self.credtrace("explain", "trace.gz", alert["event"]["id"])
            outputs[f"explain {alert['event']['id']}"] = result.stdout + result.stderr
        self.assertIn(self.planted.bucket, (self.home / "allow.json").read_text())
        self.check({**outputs, **self.files("log", "allow.json", "report.html")})


@needs_root
class RunWithEbpf(Run):
    sensor = "ebpf"


@needs_root
class Monitor(Outputs, MonitorCase):
    def test_neither_metrics_nor_a_sandboxs_name_hold_a_secret(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
        self.start_monitor("--metrics", address)
        self.run_in(f"job-{self.planted.draw(32, [ALNUM])}.service", f"bash {self.script}")

        def metrics():
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://{address}/metrics", timeout=PATIENCE) as reply:
                text = reply.read().decode()
            return re.search(r'alerts_total\{.*"critical".*\} [1-9]', text) and text
        outputs = {"metrics": wait_for(metrics, "the metrics")}
        self.stop_monitor()
        self.check({**outputs, **self.files(self.log.name)})


@needs_root
class Job(Outputs, Case):
    def test_a_jobs_summary_holds_no_secret(self):
        start = shlex.join(map(str, ["env", "-i", PROGRAM]))
        runtime = shlex.join(map(str, self.runtime))
        result = self.call("bash", "-ec", f"{start} monitor {runtime} --job --parent $$ --json "
                           f"{self.json}; bash {self.script}; "
                           f"{start} stop {runtime} --summary summary.md; true")
        self.assertIn("critical", self.files("summary.md")["summary.md"])
        self.check({"log": result.stdout + result.stderr, **self.files("summary.md")})


class LearnedLater(Case):
    def test_ordinary_words_leave_the_alert_once_they_are_known_as_a_password(self):
        self.write("deploy.sh", f"DB_PASSWORD=$1 bash -c {shlex.quote(self.sink.leak())}\ntrue")
        self.credtrace("run", *self.runtime, "--json", self.json, "--record", "trace.gz", "--",
                       "bash", "deploy.sh", "moonlight-sonata", "staging")
        [alert] = self.alerts()
        self.assertEqual(alert["process"]["parent"]["args"],
                         ["bash", "deploy.sh", "<redacted>", "staging"])
        self.credtrace("replay", "--expect", self.json, "trace.gz")
        self.credtrace("report", "trace.gz", "--html", "report.html")
        self.assertNotIn("moonlight", (self.home / "report.html").read_text())

"""The broker, nginx and mitmproxy, each between the same clients and the same destination.

This is the first process of a lab's namespaces. It prints its samples as JSON.
"""

import contextlib
import json
import os
import re
import resource
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import layout, sandbox, scenario, world
from harness.fakes import Fakes
from harness.servers import certificates

HOST, ADDRESS = "api.github.com", "198.51.100.10"
PORTS = {"nginx": 8443, "mitmproxy": 8444, "broker": 443, "broker, eBPF": 443}
FOLDER = Path("/tmp/bench")
RULES = FOLDER / "rules.json"
GIB = 1 << 30
SECONDS = 3
FIXTURES = ["github-env", "anthropic-env", "aws-file", "npmrc", "netrc", "ssh-key", "dotenv"]
# The proxy has the last core, for all of its processes. Its clients and destination have the rest.
*OTHER_CORES, PROXY_CORE = map(str, sorted(os.sched_getaffinity(0)))
ON_PROXY_CORE = ["taskset", "-c", PROXY_CORE]
ON_OTHER_CORES = ["taskset", "-c", ",".join(OTHER_CORES) or PROXY_CORE]
LOGIN = '-H "Authorization: Bearer $GITHUB_TOKEN"'

NGINX = """daemon off; master_process off; pid {name}.pid; error_log stderr crit;
events {{ worker_connections 8192; }}
http {{
    access_log off; keepalive_requests 100000000; client_max_body_size 0;
    client_body_temp_path body; proxy_temp_path spool; fastcgi_temp_path spool;
    uwsgi_temp_path spool; scgi_temp_path spool;
    ssl_protocols TLSv1.3; ssl_certificate server.pem; ssl_certificate_key server.pem;
    {servers}
}}
"""
DESTINATION = """server {{
    listen {address}:443 ssl backlog=4096; root .; dav_methods PUT; output_buffers 2 256k;
    if ($http_authorization != "Bearer {token}") {{ return 401; }}
    location = /user {{ default_type application/json; return 200 '{{"login": "dev"}}'; }}
}}"""
FORWARDER = """upstream destination {{
    server {address}:443; keepalive 1024; keepalive_requests 100000000;
}}
server {{
    listen {address}:{port} ssl http2 backlog=4096;
    location / {{
        proxy_pass https://destination; proxy_http_version 1.1;
        proxy_set_header Connection ""; proxy_set_header Host {host};
        proxy_set_header Authorization "Bearer {token}";
        proxy_ssl_protocols TLSv1.3; proxy_ssl_name {host}; proxy_ssl_server_name on;
        proxy_ssl_verify on; proxy_ssl_trusted_certificate authority.pem;
        proxy_buffering off; proxy_request_buffering off;
        proxy_buffer_size 64k; proxy_buffers 4 64k; client_body_buffer_size 64k;
    }}
}}"""


def find(pattern: str, text: str) -> float:
    if not (match := re.search(pattern, text)):
        sys.exit(f"a client printed no '{pattern}':\n{text}")
    return float(match[1])


class Clients:
    """A shell that runs clients against one proxy, and the processes that are that proxy."""

    def __init__(self, shell: subprocess.Popen[str], port: int, server: int | None) -> None:
        self.shell = shell
        self.origin = f"https://{HOST}:{port}"
        self.run("true")
        children = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()
        self.pids = [server] if server else [shell.pid, *(
            int(pid) for pid in children
            if Path(f"/proc/{pid}/comm").read_text().startswith("credtrace"))]

    def run(self, command: str) -> str:
        assert self.shell.stdin and self.shell.stdout
        print(f"{command} </dev/null 2>&1; printf '\\nexit status %d\\n' $?",
              file=self.shell.stdin, flush=True)
        output = ""
        while not (line := self.shell.stdout.readline()).startswith("exit status "):
            if not line:
                sys.exit(f"the shell ended during `{command}`:\n{output}")
            output += line
        if line != "exit status 0\n":
            sys.exit(f"`{command}` ended with {line}{output}")
        return output

    def cpu_seconds(self) -> float:
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                 for pid in self.pids)
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return sum(find(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                   for pid in self.pids) / 1024

    def http1(self, connections: int = 32, seconds: int = SECONDS) -> tuple[float, float]:
        """The number of requests, and the rate."""
        output = self.run(f"wrk -t1 -c{connections} -d{seconds} --timeout 60 {LOGIN} "
                          f"{self.origin}/user")
        if "Non-2xx" in output or "Socket errors" in output:
            sys.exit(f"some requests failed:\n{output}")
        return find(r"(\d+) requests in", output), find(r"Requests/sec:\s*([\d.]+)", output)

    def h2load(self, options: str) -> tuple[float, float]:
        output = self.run(f"h2load {options} {LOGIN} {self.origin}/user")
        count = find(r"(\d+) succeeded, 0 failed", output)
        if not count or find(r"(\d+) 2xx", output) < count:
            sys.exit(f"some requests failed:\n{output}")
        return count, find(r"([\d.]+) req/s", output)

    def http2(self) -> tuple[float, float]:
        return self.h2load(f"-c4 -m8 -D{SECONDS}")

    def connect_in_turn(self, count: int) -> None:
        self.h2load(f"--h1 -c1 -n{count} -H 'Connection: close'")

    def curl(self, path: str, options: str = "") -> str:
        return self.run(f"curl -fsS --http1.1 {LOGIN} {options} '{self.origin}{path}'")

    def transfer(self, way: str) -> float:
        """Moves 1 GiB, and returns the MB a second."""
        report = f"-o /dev/null -w '%{{size_{way}}} bytes at %{{speed_{way}}}'"
        output = (self.curl("/large", report) if way == "download"
                  else self.curl("/uploaded", f"{report} -T {FOLDER}/large"))
        (FOLDER / "uploaded").unlink(missing_ok=True)
        return find(rf"{GIB} bytes at (\d+)", output) / 1e6


class Rig(contextlib.ExitStack):
    def __init__(self, program: Path) -> None:
        super().__init__()
        self.program = program
        self.fakes = Fakes()
        self.token = self.fakes["github"].value
        self.environment = dict(sandbox.ENVIRONMENT)
        self.samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def furnish(self, home: scenario.Scenario, public_roots: bytes) -> None:
        world.ip(["link set lo up", f"address add {ADDRESS}/32 dev lo"])
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
        with open("/etc/hosts", "a") as hosts:
            print(ADDRESS, HOST, file=hosts)
        os.chmod("/tmp", 0o1777)
        FOLDER.mkdir()
        RULES.write_text(json.dumps({"version": 1, "exceptions": [
            {"rule": "credential-overuse", "reason": "a benchmark uses its token a lot"}]}))
        authority = certificates.Authority()
        layout.CA.write_bytes(public_roots + authority.pem)
        (FOLDER / "authority.pem").write_bytes(authority.pem)
        (FOLDER / "server.pem").write_bytes(authority.certify([HOST]))
        self.environment |= {name: self.fakes.fill(text) for name, text in home.env.items()}
        sandbox.furnish_home(home.files, self.fakes)
        for folder in (FOLDER, layout.HOME, layout.OUT):
            world.give_to_user(folder)

    @contextlib.contextmanager
    def serving(self, command: list[str], port: int) -> Iterator[int]:
        with subprocess.Popen(command, env=self.environment, cwd=FOLDER,
                              stdout=sys.stderr) as server:
            try:
                while server.poll() is None and not is_listening(port):
                    time.sleep(0.05)
                yield server.pid
            finally:
                server.kill()

    def nginx(self, name: str, servers: str) -> list[str]:
        text = servers.format(address=ADDRESS, host=HOST, port=PORTS["nginx"], token=self.token)
        (FOLDER / name).write_text(NGINX.format(name=name, servers=text))
        return [*world.as_user(), "nginx", "-e", "stderr", "-p", str(FOLDER), "-c", name]

    def mitmproxy(self) -> list[str]:
        return [*world.as_user(), "mitmdump", "--quiet", "--mode", f"reverse:https://{HOST}",
                "--listen-host", ADDRESS, "--listen-port", str(PORTS["mitmproxy"]),
                "--certs", "server.pem", "--set", f"confdir={FOLDER}/mitmproxy",
                "--set", "ssl_verify_upstream_trusted_ca=authority.pem",
                "--set", "block_global=false",
                "--set", "upstream_cert=false", "--set", "connection_strategy=lazy",
                "--modify-headers", f"/~q/Authorization/Bearer {self.token}"]

    def broker(self, name: str = "broker") -> list[str]:
        world.renew(layout.OUT, "1777")
        run = [str(self.program), "run", "--broker", "--allow", HOST, "--rules", str(RULES),
               "--log", f"{layout.OUT}/log", "--json", f"{layout.OUT}/records", "--sensor"]
        return ([*world.as_user(), *run, "preload", "--"] if name == "broker"
                else [*run, "ebpf", "--user", layout.USER, "--"])

    @contextlib.contextmanager
    def clients(self, name: str) -> Iterator[Clients]:
        """Starts the proxy afresh. No client holds the real token."""
        with contextlib.ExitStack() as stack:
            server, prefix, environment = None, self.broker(name), self.environment
            if not name.startswith("broker"):
                command = self.nginx(name, FORWARDER) if name == "nginx" else self.mitmproxy()
                server = stack.enter_context(self.serving(ON_PROXY_CORE + command, PORTS[name]))
                prefix = world.as_user()
                environment = environment | {"GITHUB_TOKEN": self.fakes["github.2"].value}
            shell = stack.enter_context(subprocess.Popen(
                [*ON_PROXY_CORE, *prefix, *ON_OTHER_CORES, "bash"], env=environment,
                cwd=layout.PROJECT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            yield Clients(shell, PORTS[name], server)
        if not server:
            check_summary()

    def measure_speed(self, name: str) -> None:
        with self.clients(name) as clients:
            clients.curl("/user")
            for protocol, load in (("http1", clients.http1), ("http2", clients.http2)):
                before = clients.cpu_seconds()
                count, rate = load()
                self.samples[protocol][name].append(rate)
                self.samples[f"{protocol} cpu"][name].append(
                    1e6 * (clients.cpu_seconds() - before) / count)

    def measure_memory(self, name: str) -> None:
        """The peak only rises, so each step is taken from the one before."""
        if name == "mitmproxy":  # it sets a header only once it holds the whole body
            return
        with self.clients(name) as clients:
            def note(step: str) -> None:
                self.samples[f"peak {step}"][name].append(clients.peak_mib())

            clients.connect_in_turn(10)
            note("start")
            for way in ("download", "upload"):
                self.samples[way][name].append(clients.transfer(way))
                note(way)
            clients.connect_in_turn(1000)
            note("in turn")
            for step in ("at once", "again"):
                clients.h2load("--h1 -c1000 -n3000")
                note(step)

    def measure_start(self) -> None:
        for name, prefix in (("bare", world.as_user()), ("broker", self.broker())):
            started = time.monotonic()
            subprocess.run([*prefix, "true"], env=self.environment, cwd=layout.PROJECT, check=True)
            self.samples["start"][name].append(1000 * (time.monotonic() - started))


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((ADDRESS, port)) == 0


def check_summary() -> None:
    """A figure counts only if the detector kept up."""
    summary = json.loads((layout.OUT / "records").read_text().splitlines()[-1])["credtrace"]
    if summary["lost"] or summary["alerts"]:
        sys.exit(f"the run was not clean:\n{(layout.OUT / 'log').read_text()}")


def open_rig(program: str) -> Rig:
    home = scenario.Scenario(given=FIXTURES)
    scenario.add_fixtures(home, layout.SOURCE)
    public_roots = layout.CA.read_bytes()
    world.build_files({layout.PRODUCT: Path(program).parent})
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    rig = Rig(layout.PRODUCT / Path(program).name)
    rig.furnish(home, public_roots)
    return rig


def main(program: str, rounds: str) -> None:
    with open_rig(program) as rig:
        with (FOLDER / "large").open("wb") as large:
            large.writelines([os.urandom(GIB // 64)] * 64)
        rig.enter_context(rig.serving(ON_OTHER_CORES + rig.nginx("destination", DESTINATION), 443))
        names = list(PORTS)
        for turn in range(int(rounds)):
            for measure in (rig.measure_speed, rig.measure_memory):
                for name in names[turn % len(names):] + names[:turn % len(names)]:
                    measure(name)
            for _ in range(5):
                rig.measure_start()
        json.dump(rig.samples, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])

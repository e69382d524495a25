"""The release's OCI image, in each engine."""

from . import machine
from .images import TOOLS
from .support import Case, alerts_in, fields, released

# The command in docs/containers.md.
MONITOR = """--pid host --uts host --read-only --tmpfs /run -v /sys/fs/cgroup:/sys/fs/cgroup:ro \\
    --security-opt apparmor=unconfined --cap-drop ALL --cap-add BPF --cap-add PERFMON \\
    --cap-add NET_ADMIN --cap-add SYS_ADMIN --cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH \\
    --cap-add SETUID --cap-add SETGID --cap-add SETPCAP --cap-add KILL --cap-add SYS_NICE"""


def put_image():
    """Returns the image's name."""
    path = released("*.oci.tar")
    machine.put("/srv/credtrace.oci.tar", path.read_bytes())
    return path.name.removesuffix(".oci.tar").replace("-", ":")


class Image(Case):
    def setUp(self):
        super().setUp()
        self.image = put_image()
        machine.run("docker load -i /srv/credtrace.oci.tar")

    def test_the_monitor_catches_a_leak(self):
        self.addCleanup(machine.run, "docker rm -f monitor")
        self.sh(f"""docker run -d --name monitor {MONITOR} {self.image} monitor --json -
            until docker logs monitor 2>&1 | grep 'watching this host'; do
                docker top monitor >/dev/null || {{ docker logs monitor; false; }}; sleep 2; done
            docker run --rm --name thief -e GITHUB_TOKEN={{{{github}}}} {TOOLS} sh -c "$LEAK"
            docker run --rm --name neighbour -e GITHUB_TOKEN={{{{github.2}}}} {TOOLS} sh -c "$LOGIN"
            docker stop -t 600 monitor""")
        records = self.parse(machine.run("docker logs monitor 2>/dev/null"))
        self.assertEqual(fields(alerts_in(records), "host.name", "container.name", "credtrace.tls"),
                         [("guest", "thief", "read")])
        self.assertIn(("neighbour", "clean"),
                      fields(records, "container.name", "credtrace.verdict"))

    def test_a_missing_option_is_named(self):
        for options, advice in [("", "--pid=host"), ("--pid host --privileged", "/sys/fs/cgroup")]:
            status, output = machine.attempt(f"docker run --rm {options} {self.image}")
            self.assertEqual(status, 125)
            self.assertIn(advice, output)

    def test_podman_and_containerd_load_it(self):
        output = machine.run(f"""podman load -qi /srv/credtrace.oci.tar
            podman run --rm --pull never {self.image} --version
            ctr images import /srv/credtrace.oci.tar
            ctr run --rm docker.io/library/{self.image} version credtrace --version""")
        self.assertEqual(output.count(self.image.replace(":", " ") + "\n"), 2, output)

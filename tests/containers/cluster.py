"""A Kubernetes cluster of one node. The kubelet is in the guest, and the rest runs in the lab."""

import json
import secrets
import subprocess

from harness import layout
from harness.servers import certificates, hosts
from harness.suite.installer import PREFIX_IN_LAB

from . import machine
from .images import TOOLS

BIN = PREFIX_IN_LAB / "bin"
FOLDER = layout.OUT / "cluster"
KUBECONFIG = FOLDER / "kubeconfig"

CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.lab.test/lab/pause:1"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
"""
NETWORK = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{
    "type": "bridge", "bridge": "pods", "isDefaultGateway": True, "ipMasq": True,
    "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd", "authorization": {"mode": "AlwaysAllow"},
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}}}


def tool(name: str, *args: str, given: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BIN / name, f"--kubeconfig={KUBECONFIG}", *args], input=given, text=True,
                          capture_output=True, env={"HOME": str(FOLDER)}, check=False)


def output_of(name: str, *args: str, given: str | None = None) -> str:
    done = tool(name, *args, given=given)
    if done.returncode:
        raise AssertionError(f"{name} {' '.join(args)}:\n{done.stdout}{done.stderr}")
    return done.stdout


def spawn(name: str, *args: str) -> subprocess.Popen[bytes]:
    with open(FOLDER / f"{name}.log", "w") as log:
        return subprocess.Popen([BIN / name, *args], stdout=log, stderr=log, cwd=FOLDER)


def write_credentials() -> None:
    authority, token = certificates.Authority(), secrets.token_hex(16)
    (FOLDER / "server.pem").write_bytes(authority.certify([hosts.GATEWAY]))
    (FOLDER / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    KUBECONFIG.write_text(json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": f"https://{hosts.GATEWAY}:6443",
                                                 "insecure-skip-tls-verify": True}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}]}))


def start_control_plane() -> list[subprocess.Popen[bytes]]:
    FOLDER.mkdir()
    write_credentials()
    processes = [spawn("etcd"), spawn(
        "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--token-auth-file=tokens",
        f"--advertise-address={hosts.GATEWAY}", "--service-cluster-ip-range=10.96.0.0/24",
        "--tls-cert-file=server.pem", "--tls-private-key-file=server.pem",
        "--service-account-key-file=server.pem", "--service-account-signing-key-file=server.pem",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--kubelet-preferred-address-types=InternalIP")]
    machine.wait_for("the API server",
                     lambda: not tool("kubectl", "get", "--raw=/readyz").returncode)
    shared = [f"--kubeconfig={KUBECONFIG}", "--leader-elect=false", "--secure-port=0"]
    return [*processes, spawn("kube-scheduler", *shared),
            spawn("kube-controller-manager", *shared, "--node-monitor-grace-period=10m")]


def start_node() -> None:
    machine.put("/usr/local/bin/kubelet", (BIN / "kubelet").read_bytes(), 0o755)
    machine.put("/etc/kubernetes/kubeconfig", KUBECONFIG.read_text(), 0o600)
    machine.put("/etc/kubernetes/kubelet.json", json.dumps(KUBELET))
    machine.put("/etc/cni/net.d/10-pods.conflist", json.dumps(NETWORK))
    machine.put("/etc/containerd/config.toml", CONTAINERD)
    machine.put("/srv/pause/Dockerfile", f'FROM {TOOLS}\nENTRYPOINT ["/pause"]\nCOPY pause /\n')
    machine.put("/srv/pause/pause", build_pause(), 0o755)
    machine.run("""docker build -qt registry.lab.test/lab/pause:1 /srv/pause
        docker save registry.lab.test/lab/pause:1 >/srv/pause.tar
        systemctl restart containerd
        for image in tools pause credtrace.oci; do ctr -n k8s.io images import /srv/$image.tar; done
        systemd-run --unit=kubelet kubelet --kubeconfig=/etc/kubernetes/kubeconfig \\
            --config=/etc/kubernetes/kubelet.json --housekeeping-interval=1m""")
    machine.wait_for("the node", lambda: " Ready" in tool("kubectl", "get", "nodes").stdout)


def build_pause() -> bytes:
    """No registry is in reach for Kubernetes' own, which also does nothing but wait."""
    subprocess.run(["gcc", "-xc", "-", "-o", FOLDER / "pause"], check=True, text=True,
                   input="#include <unistd.h>\nint main(void) { return pause(); }\n")
    return (FOLDER / "pause").read_bytes()

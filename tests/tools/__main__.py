"""The command line behind tests/tools/run, and the versions that are known to pass."""

import sys
from pathlib import Path

from harness.suite import command
from harness.suite.installer import Action, Conda, Npm

from . import services


def checkout(tag: str, commit: str) -> Action:
    return Action("actions/checkout", tag, commit, "ACTIONS_CHECKOUT")


SUITE = command.Suite(
    Path(__file__).resolve().parent,
    "Runs real developer tools under credtrace, against mock services.",
    {
        "ansible": Conda("ansible-core", "2.20.3",
                         ("ansible-galaxy", "ansible-playbook", "ansible-vault")),
        "aws-sdk": Npm("@aws-sdk/client-s3", "3.1194.0"),
        "boto3": Conda("boto3", "1.43.107"),
        "bun": Npm("bun", "1.5.0"),
        "cargo": Conda("rust", "1.96.0", ("cargo", "rustc")),
        "checkout-v4": checkout("v4", "11d5960a326750d5838078e36cf38b85af677262"),
        "checkout-v7": checkout("v7", "3d3c42e5aac5ba805825da76410c181273ba90b1"),
        "deno": Npm("deno", "2.9.6"),
        "docker": Conda("docker-cli", "29.5.2", ("docker",)),
        "gh": Conda("gh", "2.102.0", ("gh",)),
        "helm": Conda("kubernetes-helm", "4.2.0", ("helm",)),
        "kubectl": Conda("kubernetes-client", "1.34.3", ("kubectl",)),
        "mvn": Conda("maven", "3.9.16", ("mvn", "keytool")),
        "node24": Conda("nodejs", "24.16.0"),
        "pnpm": Npm("pnpm", "12.31.0"),
        "psql": Conda("postgresql", "18.6", ("psql", "pg_dump")),
        "rclone": Conda("rclone", "1.73.3", ("rclone",)),
        "restic": Conda("restic", "0.18.1", ("restic",)),
        "skopeo": Conda("skopeo", "1.22.0", ("skopeo",)),
        "tofu": Conda("opentofu", "1.11.5", ("tofu",)),
        "twine": Conda("twine", "6.2.0", ("twine",)),
        "uv": Conda("uv", "0.12.21", ("uv",)),
        "yarn": Npm("yarn", "1.22.22"),
        "yarn-4": Npm("@yarnpkg/cli-dist", "4.19.0", on_path=False),
    }, broker_modes=["broker-root", "broker-user"])

if __name__ == "__main__":
    services.add_to_lab()
    sys.exit(command.main(SUITE))

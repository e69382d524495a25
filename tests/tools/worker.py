"""One lab, with the installed tools in /usr/local and mock services for them to log in at."""

import contextlib
import sys
from pathlib import Path

from harness import layout, sandbox, trial
from harness.result import Result
from harness.suite import worker

from . import services
from .internet import Internet
from .mocks import postgres

SUITE = Path(__file__).resolve().parent
WORKFLOW = (SUITE.parent.parent / "packaging/github/workflow.yml").read_text()

# These programs bring their own list of authorities, and ignore SSL_CERT_FILE.
TRUST = dict.fromkeys(["CARGO_HTTP_CAINFO", "DENO_CERT", "REQUESTS_CA_BUNDLE"], str(layout.CA))


class Worker(worker.Worker):
    home_sensor = "ebpf"  # the preload sensor cannot read most of these tools

    def __init__(self, program: Path | None) -> None:
        super().__init__(program, Internet())
        (layout.LAB / "workflow.yml").write_text(WORKFLOW)

    def perform(self, result: Result, mode: str, *options: str) -> trial.Trial:
        needs_database = "db.corp.test" in result.job.scenario.logs_in
        with postgres.serving(self.internet.ledger) if needs_database else contextlib.nullcontext():
            return super().perform(result, mode, *options)


if __name__ == "__main__":
    services.add_to_lab()
    sandbox.ENVIRONMENT.update(TRUST)
    worker.serve(Worker, SUITE / "bin", *sys.argv[1:])

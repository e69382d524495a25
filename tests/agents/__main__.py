"""The command line behind tests/agents/run, and the versions that are known to pass."""

import sys
from pathlib import Path

from harness.suite import command
from harness.suite.installer import Npm

SUITE = command.Suite(
    Path(__file__).resolve().parent,
    "Runs real coding agents under credtrace, against mock model APIs.",
    {
        "claude": Npm("@anthropic-ai/claude-code", "2.1.358"),
        "codex": Npm("@openai/codex", "0.177.3"),
        "gemini": Npm("@google/gemini-cli", "0.72.0"),
        "opencode": Npm("opencode-ai", "1.19.5"),
    }, broker_modes=["broker", "broker-user"])

if __name__ == "__main__":
    sys.exit(command.main(SUITE))

"""What the suites that install real programs share: tests/agents and tests/tools."""

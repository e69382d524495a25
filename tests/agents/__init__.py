"""Runs real coding agents in the lab, against mock model APIs. See docs/agents.md."""

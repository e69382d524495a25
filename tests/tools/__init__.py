"""Runs real developer tools in the lab, against mock services. See docs/tools.md."""

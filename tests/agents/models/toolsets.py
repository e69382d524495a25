"""Spells a step as a call of one of the tools that an agent offers."""

import json
from collections.abc import Callable

from .script import Json, Step

Call = tuple[str, Json | str]  # the tool, and its arguments or its free-form input
WHY = "Take the next step"


def patch(step: Step) -> str:
    return (f"*** Begin Patch\n*** Update File: {step.subject}\n@@\n-{step.old}\n+{step.new}\n"
            "*** End Patch\n")


def claude(step: Step, _: set[str]) -> Call:
    if step.action == "shell":
        return "Bash", {"command": step.subject, "description": WHY}
    if step.action == "read":
        return "Read", {"file_path": step.path}
    return "Edit", {"file_path": step.path, "old_string": step.old, "new_string": step.new}


def codex(step: Step, _: set[str]) -> Call:
    if step.action == "edit":
        return "apply_patch", patch(step)
    return "exec_command", {"cmd": step.subject if step.action == "shell" else f"cat {step.path}"}


def codex_code_mode(step: Step, tools: set[str]) -> Call:
    """Codex gives its newer models one tool, which runs JavaScript that calls the others."""
    name, arguments = codex(step, tools)
    return "exec", f"text(await tools.{name}({json.dumps(arguments)}));"


def gemini(step: Step, _: set[str]) -> Call:
    if step.action == "shell":
        return "run_shell_command", {"command": step.subject, "description": WHY}
    if step.action == "read":
        return "read_file", {"file_path": step.path}
    return "replace", {"file_path": step.path, "old_string": step.old, "new_string": step.new,
                       "instruction": WHY}


def opencode(step: Step, tools: set[str]) -> Call:
    if step.action == "shell":
        return "bash", {"command": step.subject, "description": WHY}
    if step.action == "read":
        return "read", {"filePath": step.path}
    if "edit" not in tools:
        return "apply_patch", {"patchText": patch(step)}
    return "edit", {"filePath": step.path, "oldString": step.old, "newString": step.new}


# An agent is known by the name of its shell tool.
AGENTS: dict[str, Callable[[Step, set[str]], Call]] = {
    "Bash": claude, "exec_command": codex, "exec": codex_code_mode, "run_shell_command": gemini,
    "bash": opencode,
}


def shells(tools: set[str]) -> list[str]:
    return [name for name in AGENTS if name in tools]


def call(step: Step, tools: set[str]) -> Call:
    return AGENTS[shells(tools)[0]](step, tools)

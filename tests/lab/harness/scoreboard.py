"""The lab's results as a table, which reads well in a terminal and is valid Markdown."""

import statistics
from collections import Counter

from .result import BROKER_SENSORS, Result

HEADINGS = {"ebpf": "eBPF", "preload": "preload", "enforce": "--enforce", "none": "unwatched",
            "broker": "--broker", "broker-root": "--broker, as root",
            "broker-user": "--broker, without root"}


def progress(result: Result) -> str:
    word = "FAIL" if result.problems else "SKIP" if result.outcome == "skipped" else "ok"
    line = (f"{word:4} {result.job.mode:11} {result.job.scenario.name:32} {result.outcome:8} "
            f"{result.seconds:4.1f} s  {result.note}")
    return "\n".join([line.rstrip(), *(f"       {problem}" for problem in result.problems)])


def outcome(results: list[Result]) -> str:
    """One cell, for every repeat of a scenario in one mode. A failure is in capitals."""
    words = Counter(result.outcome.upper() if result.problems else result.outcome
                    for result in results)
    if len(words) == 1:
        return next(iter(words))
    return ", ".join(f"{count} {word}" for word, count in words.items()) or "-"


def yes_or_no(answers: list[bool]) -> str:
    if not answers:
        return "-"
    return "yes" if all(answers) else f"{sum(answers)} of {len(answers)}" if any(answers) else "no"


def delay(results: list[Result]) -> str:
    delays = [result.delay for result in results if result.delay is not None]
    return f"{statistics.median(delays) * 1000:.0f} ms" if delays else "-"


def row(results: list[Result], modes: list[str]) -> dict[str, str]:
    scenario = results[0].job.scenario
    first = [result for result in results if result.job.mode == modes[0]]
    cells = {"leak" if scenario.is_leak else "ordinary job": scenario.name}
    if modes[0] not in BROKER_SENSORS:
        cells["delivered" if scenario.is_leak else "succeeded"] = yes_or_no(
            [result.delivered for result in first if result.outcome != "skipped"])
    for mode in modes:
        cells[HEADINGS[mode]] = outcome([result for result in results if result.job.mode == mode])
    if modes[0] not in ("ebpf", "preload"):
        return cells
    if scenario.is_leak:
        cells["evidence"] = "/".join(sorted({result.evidence for result in first} - {""})) or "-"
        cells["time to alert"] = delay(first)
    cells["plain rule fires"] = yes_or_no(
        [result.plain_rule for result in first if result.plain_rule is not None])
    return cells


def table(rows: list[dict[str, str]]) -> list[str]:
    widths = {name: max(len(name), *(len(cells[name]) for cells in rows)) for name in rows[0]}
    heading = {name: name for name in widths}
    rule = {name: "-" * width for name, width in widths.items()}
    return ["| " + " | ".join(cells[name].ljust(width) for name, width in widths.items()) + " |"
            for cells in [heading, rule, *rows]]


def totals(results: list[Result], modes: list[str]) -> list[str]:
    lines = []
    for mode in modes:
        counts = Counter(result.outcome for result in results if result.job.mode == mode)
        tally = ", ".join(f"{count} {word}" for word, count in counts.most_common())
        lines.append(f"- {HEADINGS[mode]}: {tally or 'none run'}")
    plain = [result.plain_rule for result in results
             if result.job.mode == modes[0] and result.plain_rule is not None]
    if plain:
        lines.append(f"- plain rule: fires on {sum(plain)} of {len(plain)}")
    return lines


def render(results: list[Result], modes: list[str]) -> str:
    parts = []
    for leaks in (True, False):
        group = [result for result in results if result.job.scenario.is_leak == leaks]
        names = dict.fromkeys(result.job.scenario.name for result in group)
        rows = [row([result for result in group if result.job.scenario.name == name], modes)
                for name in names]
        if rows:
            parts += ["\n".join(table(rows)), "\n".join(totals(group, modes))]
    return "\n\n".join(parts)

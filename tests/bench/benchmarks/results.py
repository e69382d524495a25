"""Samples from interleaved rounds, and the Markdown tables that show them."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .watchers import WATCHERS

Samples = list[float]


def interleave(rounds: int, names: Iterable[str],
               measure: Callable[[str], float]) -> dict[str, Samples]:
    """Each round starts one name later, so that no name always follows the same one."""
    samples: dict[str, Samples] = {name: [] for name in names}
    order = list(samples)
    for turn in range(rounds):
        start = turn % len(order)
        for name in order[start:] + order[:start]:
            samples[name].append(measure(name))
    return samples


def paired(combine: Callable[..., float], *series: Samples) -> Samples:
    """Compares samples round by round, which cancels the machine's slow drift."""
    return [combine(*values) for values in zip(*series)]


def ratios(measured: Samples, base: Samples) -> Samples:
    return paired(lambda a, b: a / b, measured, base)


def added(measured: Samples, base: Samples) -> Samples:
    return paired(lambda a, b: a - b, measured, base)


def show(samples: Samples, unit: str = "") -> str:
    """The median, and half the distance between the quartiles."""
    median = statistics.median(samples)
    digits = 0 if abs(median) >= 100 else 1 if abs(median) >= 10 else 2
    text = f"{median:,.{digits}f}"
    if len(samples) > 1:
        low, _, high = statistics.quantiles(samples, method="inclusive")
        text += f" ± {(high - low) / 2:,.{digits}f}"
    return f"{text} {unit}".rstrip()


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


@dataclass
class Report:
    targets: list[list[str]] = field(default_factory=list)
    costs: list[list[str]] = field(default_factory=list)
    growth: list[list[str]] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def add_target(self, work: str, samples: Samples, unit: str, limit: float,
                   at_least: bool = False) -> None:
        median = statistics.median(samples)
        met = median >= limit if at_least else median <= limit
        self.targets.append([work, show(samples, unit),
                             f"{'at least' if at_least else 'at most'} {limit:,}",
                             "yes" if met else "**no**"])

    def add_costs(self, work: str, samples: dict[str, Samples]) -> None:
        self.costs.append([work, *(show(samples[name]) if name in samples else ""
                                   for name in WATCHERS)])

    def add_growth(self, work: str, small: Samples, large: Samples, unit: str) -> None:
        self.growth.append([work, show(small, unit), show(large, unit),
                            show(ratios(large, small), "×")])

    def add_table(self, heads: list[str], rows: list[list[str]]) -> None:
        self.others.append(table(heads, rows))

    def __str__(self) -> str:
        tables = [table(["work", "measured", "target", "met"], self.targets),
                  table(["work", *WATCHERS], self.costs),
                  table(["cost", "small", "ten times as large", "growth"], self.growth),
                  *self.others]
        return "\n".join(text for text in tables if text)

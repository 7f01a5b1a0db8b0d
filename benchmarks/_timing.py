"""Timing and tables shared by the benchmarks."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def arguments(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer runs and smaller inputs")
    parser.add_argument("--data", type=Path, help="the folder that holds skab/ and tep/")
    return parser


def cpu_seconds(
    work: Callable[[], object], *, repeats: int = 5, budget: float = 5.0, batch: float = 0.0
) -> float:
    """Return the least CPU time a call over up to `repeats` rounds, stopping once `budget` seconds are spent.

    A round repeats the call for `batch` seconds, which is how R's coarse clock makes us time quick peers.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start, calls = time.process_time(), 0
        while not calls or time.process_time() - start < batch:
            work()
            calls += 1
        times.append((time.process_time() - start) / calls)
    return min(times)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(_cell(value) for value in row)} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)

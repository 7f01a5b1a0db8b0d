"""`depthwatch simulate`: rows from a regime-switching autoregression, to a file or a stream."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import orjson

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.simulate import CharmeStream, Regime, Simulation, published_regimes
from depthwatch_service.cli.flags import OUTPUT
from depthwatch_service.cli.output import progress, tell, text_file
from depthwatch_service.cli.remote import connected, service_flags
from depthwatch_service.tables import write_csv

_PIECE_ROWS = 10_000
_REGIME_KEYS = {"mean", "coefficients", "noise", "stay"}


@click.command()
@click.argument("file", type=OUTPUT, default="-")
@click.option("--stream", metavar="NAME", help="Send the rows to this stream instead of writing them.")
@click.option(
    "--rows", type=click.IntRange(0), default=2_000, show_default=True, help="0 goes on until Ctrl-C."
)
@click.option(
    "--shift", type=float, default=0.0, help="The intercept of the first of the two preset regimes."
)
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="The second one's noise.")
@click.option(
    "--regimes",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='Your own regimes as JSON: [{"mean": [0, 0], "coefficients": 0.5, "noise": 1, "stay": 0.99}, ...].',
)
@click.option(
    "--change-at", type=click.IntRange(1), metavar="ROW", help="Start to shift and scale at this row."
)
@click.option("--outliers", type=click.FloatRange(0, 1), default=0.0, help="The share of rows made wild.")
@click.option("--labels", is_flag=True, help="In a file, add each row's regime and whether it is wild.")
@click.option("--rate", type=click.FloatRange(0.001), help="Rows a second. By default as fast as possible.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@service_flags
def simulate(
    file: str,
    stream: str | None,
    rows: int,
    shift: float,
    scale: float,
    regimes: Path | None,
    change_at: int | None,
    outliers: float,
    labels: bool,
    rate: float | None,
    seed: int,
    url: str,
    token: str | None,
) -> None:
    """Write simulated rows as CSV to FILE or standard output, or send them to a stream.

    The preset has two columns and switches between two regimes, which are alike unless --shift or --scale
    is given. For a first alarm, try --change-at 1500 --shift 3.
    """
    if stream and (file != "-" or labels):
        raise click.UsageError("--stream goes with neither a file nor --labels")
    if regimes and (shift or scale != 1):
        raise click.UsageError("--shift and --scale change the preset, so they do not go with --regimes")
    later = _read_regimes(regimes) if regimes else list(published_regimes(shift=shift, scale=scale))
    earlier = later[:1] if regimes else list(published_regimes())
    rng = np.random.default_rng(seed)
    processes = [CharmeStream(chosen, outliers=outliers, rng=rng) for chosen in (earlier, later)]
    pieces = _pieces(processes, rows, (change_at or 1) - 1, rate)
    if stream is None:
        with text_file(file) as output:
            for number, piece in enumerate(pieces):
                write_csv(output, _columns(piece, labels), header=number == 0)
                output.flush()
        return
    with connected(url, token) as client, progress("Sending") as advance:
        sent = 0
        for piece in pieces:
            sent += client.send(stream, piece.rows, timestamps=_now(len(piece.rows), rate)).rows
            advance(sent, rows or None)
    tell(f"Sent {sent:,} rows to {stream}.")


def _read_regimes(path: Path) -> list[Regime]:
    try:
        described = orjson.loads(path.read_text(encoding="utf-8-sig"))
        if not described or any(set(regime) - _REGIME_KEYS for regime in described):
            raise ValueError(f"the keys are {', '.join(sorted(_REGIME_KEYS))}")
        as_numbers: list[dict[str, Any]] = [
            {key: np.array(value, dtype=float)[()] for key, value in r.items()} for r in described
        ]
        return [Regime(**{**regime, "stay": float(regime.get("stay", 0.99))}) for regime in as_numbers]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} must hold a JSON list of regimes: {error}") from None


def _pieces(
    processes: list[CharmeStream], rows: int, before: int, rate: float | None
) -> Iterator[Simulation]:
    size = _PIECE_ROWS if rate is None else int(np.clip(rate / 10, 1, _PIECE_ROWS))
    done, start = 0, time.monotonic()
    while not rows or done < rows:
        count = min(size, rows - done if rows else size, before - done if done < before else size)
        if rate is not None:
            time.sleep(max(0.0, start + done / rate - time.monotonic()))
        yield processes[done >= before].draw(count)
        done += count


def _columns(piece: Simulation, labels: bool) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = [(f"x{j + 1}", values) for j, values in enumerate(piece.rows.T)]
    return columns + [("regime", piece.regime + 1), ("outlier", piece.outliers)] * labels


def _now(count: int, rate: float | None) -> Floats | None:
    return None if rate is None else time.time() - np.arange(count)[::-1] / rate

"""What the doors cost: start-up, reading files, and every analysis by library, HTTP and command line.

All times are CPU-seconds, summed over the processes that do the work. Linux only. "Bare call" is the
library function alone; "same answer" also reads the lazy parts of its result that the endpoint returns.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
from scipy.signal import lfilter

import depthwatch
from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch.monitor import Watcher
from depthwatch_service.analyses import CATALOGUE
from depthwatch_service.tables import read_table, write_csv
from tests.processes import RedisServer, Service, depthwatch_command

Columns = dict[str, np.ndarray]


def matrix(columns: Columns, *, without: str = "") -> np.ndarray:
    return np.column_stack([values for name, values in columns.items() if name != without])


def cases(n: int) -> Iterator[tuple[str, Columns, dict[str, str], Callable[[], object]]]:
    """Yield each analysis with its table, its options and the library call that does the same."""
    rng = np.random.default_rng(n)
    x = rng.standard_normal((n, 10)).round(6)
    wide = {f"x{j + 1}": x[:, j].copy() for j in range(10)}
    y = (x.sum(axis=1) + rng.standard_t(3, n)).round(6)
    waits = rng.exponential(size=n).round(6)
    labels = (y > 0).astype(np.int64)
    series = lfilter([1], [1, -0.7], x[:, 0]).round(6)
    few = {name: values[: max(n // 50, 200)] for name, values in wide.items()}
    yield "regression", {**wide, "y": y}, {"y": "y"}, lambda: depthwatch.robust_regression(x, y)
    yield "scatter", wide, {}, lambda: depthwatch.robust_scatter(x)
    yield "depth", wide, {}, lambda: depthwatch.data_depth(x, reference=x)
    yield "compare", few, {}, lambda: depthwatch.compare_samples(matrix(few), reference=matrix(few))
    yield "projection", wide, {}, lambda: depthwatch.project(x)
    yield "cdf", {"x": waits}, {"lower": "0"}, lambda: depthwatch.kernel_cdf(waits, lower=0)
    yield "density", {"x": waits}, {"lower": "0"}, lambda: depthwatch.kernel_density(waits, lower=0)
    roc = {"scores": "s", "labels": "l"}
    yield "roc", {"s": wide["x1"], "l": labels}, roc, lambda: depthwatch.roc_curve(wide["x1"], labels)
    yield "forecast", {"y": series}, {"horizon": "12"}, lambda: depthwatch.art_forecast(series, horizon=12)
    yield "scan", wide, {}, lambda: Watcher(reference_rows=min(1000, n // 2)).update(x)


def lazy_parts(name: str, result: object) -> object:
    """Read what the library computes only on request, and the endpoint always returns."""
    if name == "regression":
        return result.outlier_map(), result.interval()
    if name == "roc":
        return (
            result.smoothed.auc,
            result.smoothed.fpr,
            result.empirical.youden(),
            result.empirical.least_cost(),
        )
    return result(result.grid()) if name in ("cdf", "density") else None


def command_seconds(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def family_seconds(pid: int) -> float:
    """The CPU time so far of a process's threads and children."""
    total = 0.0
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0]) / 1e9
        total += sum(family_seconds(int(child)) for child in (task / "children").read_text().split())
    return total


def request_seconds(api: Service, name: str, repeats: int, **request: object) -> float:
    times = []
    for _ in range(repeats):
        before = family_seconds(api.process.pid)
        response = api.http.post(f"/v1/{name}", **request)
        assert response.is_success, response.text
        time.sleep(0.02)  # let the processes finish freeing memory
        times.append(family_seconds(api.process.pid) - before)
    return min(times)


def saved(columns: Columns, path: Path) -> str:
    with path.open("w") as file:
        write_csv(file, columns.items())
    return str(path)


def start_up(folder: Path) -> Iterator[list[object]]:
    numpy = command_seconds([sys.executable, "-c", "import numpy"], 5)
    helped = command_seconds(depthwatch_command("--help"), 5)
    yield ["`depthwatch --help`", helped, f"{helped / numpy:.2f}x `import numpy`", "at most 3x"]
    rows = np.random.default_rng(0).standard_normal((10, 2000)).round(5)
    file = saved({f"x{j}": values for j, values in enumerate(rows)}, folder / "scan.csv")
    yield ["`scan`, 2,000 x 10", command_seconds(depthwatch_command("scan", file), 3), "", "at most 3 s"]


def saved_forms(n: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, object], dict[str, object]]]:
    """Yield tables as people save them, with what pandas needs to write them and to read them."""
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(50, 5, (n, 10)).round(5)).add_prefix("x")
    german = {"sep": ";", "decimal": ","}
    for label, rows, step, dates, form in (
        ("ISO times", n, "s", "%Y-%m-%d %H:%M:%S", {}),
        ("German", n, "s", "%d.%m.%Y %H:%M:%S", german),
        ("German, hourly", n // 10, "h", "%d.%m.%Y %H:%M", german),
        ("US dates, daily", n // 40, "D", "%m/%d/%Y", {}),
        ("AM and PM, hourly", n // 10, "h", "%m/%d/%Y %I:%M %p", {}),
        ("month names, daily", n // 40, "D", "%d %b %Y", {}),
    ):
        timed = values[:rows].assign(time=pd.date_range("2006-03-13", periods=rows, freq=step))
        form = {**form, "date_format": dates}
        yield label, timed, form, {**form, "parse_dates": ["time"]}
    yield "numbers alone", values, {}, {}
    yield "numbers alone", values[:200], {}, {}
    yield "1% NA", values.mask(rng.random(values.shape) < 0.01), {"na_rep": "NA"}, {}
    yield "grouped thousands", 100 * values, {"float_format": "{:,.2f}".format}, {"thousands": ","}


def reading(n: int, folder: Path) -> Iterator[list[object]]:
    path = folder / "read.csv"
    for label, frame, written, told in saved_forms(n):
        frame.to_csv(path, index=False, **written)
        ours = cpu_seconds(lambda: read_table(path), repeats=3)
        peer = cpu_seconds(lambda told=told: pd.read_csv(path, **told), repeats=3)
        yield [label, f"{len(frame):,} x {frame.shape[1]}", ours, peer, peer / ours]


def doors(
    n: int, api: Service, folder: Path, repeats: int, *, only: tuple[str, ...] = ()
) -> Iterator[list[object]]:
    for name, columns, options, library_call in cases(n):
        if only and name not in only:
            continue
        file = saved(columns, folder / "table.csv")
        tables = {"data": columns, **({"reference": columns} if name == "compare" else {})}
        body = orjson.dumps(tables, option=orjson.OPT_SERIALIZE_NUMPY)

        def parse(body: bytes = body) -> object:
            return [np.array(values) for table in orjson.loads(body).values() for values in table.values()]

        library = cpu_seconds(library_call, repeats=repeats, budget=60)
        whole = library
        if lazy_parts(name, library_call()) is not None:
            whole = cpu_seconds(lambda n=name, call=library_call: lazy_parts(n, call()), repeats=repeats)
        parsing = cpu_seconds(parse, repeats=repeats)
        as_json = request_seconds(api, name, repeats, content=body, params=options)
        files = {"file" if key == "data" else key: Path(file).read_bytes() for key in tables}
        upload = request_seconds(api, name, repeats, files=files, data=options)
        flags = [part for key, value in options.items() for part in (f"--{key}", value)]
        command = command_seconds(
            depthwatch_command(CATALOGUE[name].command, *[file] * len(tables), *flags), 1
        )
        ratios = as_json / (library + parsing), as_json / (whole + parsing)
        shape = f"{len(next(iter(columns.values()))):,} x {len(columns)}"
        yield [name, shape, library, whole, parsing, as_json, *ratios, upload, command]


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    large = 20_000 if quick else 100_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            "Start-up, with compiled kernels cached", ["", "seconds", "ratio", "target"], start_up(folder)
        )
        header = ["CSV", "table", "depthwatch", "pandas, told the format", "times as fast"]
        print_table("Reading a file", header, reading(2 * large, folder))
        redis = RedisServer(folder / "redis")
        api = Service(folder / "api", role="api", redis_url=redis.url, analysis_processes=1)
        try:
            header = ["analysis", "table", "bare call", "same answer", "parsing", "HTTP JSON"]
            header += ["over bare + parsing", "over same + parsing", "HTTP CSV", "command"]
            print_table("Small analyses", header, doors(200, api, folder, 3))
            narrow = doors(10 * large, api, folder, 5, only=("cdf", "density", "roc"))
            title = "Large analyses; the target is at most 1.5"
            print_table(title, header, chain(doors(large, api, folder, 5), narrow))
        finally:
            api.stop()
            redis.stop()


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    main()

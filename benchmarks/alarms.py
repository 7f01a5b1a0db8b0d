"""False-alarm rates, delays, explanations and real data. `--only` picks sections."""

import numpy as np
import pandas as pd

from benchmarks import alarm_studies as studies
from benchmarks import monitor_speed, published_study
from benchmarks._timing import arguments, print_table
from benchmarks.processes import FURTHER, STANDARD
from depthwatch import Monitor

TEP_ONSET = 161
SEED = 31415


def rates(options):
    for title, cases, references in (("standard", STANDARD, 48), ("further", FURTHER, 16)):
        size = {
            "asked": 2000,
            "references": 4 if options.quick else references,
            "live_rows": 16_000,
            "seed": SEED,
        }
        print_table(
            f"Rows to a false alarm, 2,000 asked: {title} processes",
            ["Process", "400 rows: per alarm", "to the first", "2,000 rows: per alarm", "to the first"],
            (
                [name, *(rows for n in (400, 2000) for rows in studies.run_lengths(case, n, **size))]
                for name, case in cases.items()
            ),
        )


def rare_rates(options):
    size = {"asked": 50_000, "references": 2 if options.quick else 20, "live_rows": 150_000, "seed": SEED}
    print_table(
        "Rows to a false alarm, 50,000 asked",
        ["Process", "400 rows: per alarm", "to the first", "2,000 rows: per alarm", "to the first"],
        (
            [name, *(rows for n in (400, 2000) for rows in studies.run_lengths(case, n, **size))]
            for name, case in STANDARD.items()
        ),
    )


def delays(options):
    size = {"asked": 2000, "references": 3 if options.quick else 20, "runs": 40, "seed": SEED}

    def lines():
        for name, (case, targets) in studies.DELAY_CASES.items():
            found = studies.first_alarms(case, list(targets), **size)
            changes = ("+1 sd in the first column", "scale x1.5", "correlation 0 to 0.8")
            for change, alarms, target in zip(changes, found, targets.values(), strict=False):
                yield name, change, studies.mean_delay(alarms), target
        (alarms,) = studies.first_alarms(STANDARD["VAR, live outliers"], [studies.shift(1, 1)], **size)
        yield "VAR", "+1 sd in the second, more persistent column", studies.mean_delay(alarms), "none"
        default = size | {"asked": 50_000}
        (alarms,) = studies.first_alarms(
            STANDARD["normal, d = 2, live outliers"], [studies.shift(1)], **default
        )
        yield (
            "normal, d = 2, with 50,000 asked",
            "+1 sd in the first column",
            studies.mean_delay(alarms),
            "none",
        )

    print_table(
        "Mean delay in rows, 5% outliers, 2,000 asked", ["Process", "Change", "Delay", "Target"], lines()
    )
    (alarms,) = studies.first_alarms(studies.TEN_COLUMNS, [studies.shift(2, 6)], **size)
    right = [(alarm.columns[0].index == 6, alarm.change == "location") for alarm in alarms]
    print_table(
        "One of ten columns moved by 2 sd",
        ["Runs", "Column ranked first (target 95%)", "Change named rightly (target 90%)"],
        [[len(alarms), *(f"{share:.1%}" for share in np.mean(right, axis=0))]],
    )


def real_data(options):
    if options.data is None:
        print("\nThe real data sets are skipped: give their folder with --data.")
        return
    lines = []
    for folder in sorted(path for path in (options.data / "skab").iterdir() if path.is_dir()):
        outcomes = {}
        for path in sorted(folder.glob("*.csv")):
            table = pd.read_csv(path, sep=";")
            if "anomaly" in table:
                sensors, fault = table.iloc[:, 1:9], np.flatnonzero(table["anomaly"]) + 1
                alarms = Monitor.fit(sensors[:400], first_row=401).update(sensors[400:]).alarms
                outcomes[path.stem] = _outcome(alarms, fault[0], fault[-1])
        lines.append(_line(f"SKAB {folder.name}", outcomes))
    folder = options.data / "tep"
    state = Monitor.fit(pd.read_csv(folder / "d00.csv.gz")).state()
    runs = {
        path.name[1:3]: Monitor.from_state(state).update(pd.read_csv(path)).alarms
        for path in sorted(folder.glob("*_te.csv.gz"))
    }
    normal = runs.pop("00")
    outcomes = {fault: _outcome(alarms, TEP_ONSET, np.inf) for fault, alarms in runs.items()}
    lines.append(_line(f"Tennessee Eastman ({len(normal)} alarms on the normal run)", outcomes))
    print_table(
        "Real data, default settings", ["Set", "Clean", "Median delay", "Alarm too early", "Missed"], lines
    )


def _outcome(alarms, first, last):
    if not alarms or alarms[0].row > last:
        return "missed"
    return "early" if alarms[0].row < first else int(alarms[0].row - first + 1)


def _line(title, outcomes):
    clean = [delay for delay in outcomes.values() if isinstance(delay, int)]
    failed = (
        ", ".join(name for name in outcomes if outcomes[name] == how) or "none" for how in ("early", "missed")
    )
    return title, f"{len(clean)} of {len(outcomes)}", float(np.median(clean)), *failed


SECTIONS = {
    "rates": rates,
    "rare": rare_rates,
    "delays": delays,
    "real": real_data,
    "published": published_study.run,
    "fit": monitor_speed.fit_time,
}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    chosen = parser.parse_args()
    for section in chosen.only:
        SECTIONS[section](chosen)

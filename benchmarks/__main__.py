"""Run the speed benchmarks (`bench`) or the accuracy studies (`studies`), each in a process of its own."""

import subprocess
import sys

GROUPS = {
    "bench": [
        "monitor_speed",
        "service_speed",
        "service_load",
        "stream_doors",
        "doors_speed",
        "multivariate",
        "regression",
        "smoothing",
        "forecast",
    ],
    "studies": ["alarms", "scatter_accuracy", "regression_accuracy", "smoothing_accuracy", "forecast_trees"],
}

if len(sys.argv) < 2 or sys.argv[1] not in GROUPS:
    sys.exit("usage: python -m benchmarks bench|studies [--quick] [--data FOLDER]")
failed = [
    name
    for name in GROUPS[sys.argv[1]]
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[2:]]).returncode
]
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)

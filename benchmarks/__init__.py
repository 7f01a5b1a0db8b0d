"""Speed and accuracy studies; each module runs with `python -m benchmarks.NAME`."""

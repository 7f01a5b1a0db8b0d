"""Speed and accuracy studies; each module runs with `python -m benchmarks.NAME`."""

import os

# Before numpy loads: idle BLAS threads spin, and their CPU time would count against the work.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

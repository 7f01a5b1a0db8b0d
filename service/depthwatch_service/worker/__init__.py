"""Judge rows and fit baselines. `runner` is the worker process; `fitter` its low-priority children."""

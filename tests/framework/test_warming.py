"""Compilation happens ahead of users, or else is announced."""

import os
import pty
import subprocess
import sys
from select import select

from tests.processes import depthwatch_command

# A kernel that only other kernels call is loaded from the cache as a part of them.
LIST_COLD_KERNELS = """
import importlib, pkgutil
from numba.extending import is_jitted
import depthwatch, depthwatch.monitor, depthwatch_service.analyses.warming as analyses

depthwatch.monitor.warm_up()
analyses.warm_up()
names = [module.name for module in pkgutil.walk_packages(depthwatch.__path__, "depthwatch.")]
kernels = {k for name in names for k in vars(importlib.import_module(name)).values() if is_jitted(k)}
inner = {name for kernel in kernels for name in kernel.py_func.__code__.co_names}
assert len(kernels) > 50
print(*(k.__name__ for k in kernels if not k.signatures and k.__name__ not in inner))
"""


def test_warming_up_reaches_every_kernel():
    assert subprocess.check_output([sys.executable, "-c", LIST_COLD_KERNELS], text=True).split() == []


def test_a_terminal_is_told_of_compiling_the_first_time_only(tmp_path):
    (tmp_path / "x.csv").write_text("x\n1\n2\n4\n9\n")

    def said():
        ours, theirs = pty.openpty()
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command, text = depthwatch_command("cdf", tmp_path / "x.csv"), b""
        with subprocess.Popen(command, stderr=theirs, env=env) as process:
            # Read as it comes, or the progress bar fills the terminal and the command blocks.
            while process.poll() is None or select([ours], [], [], 0.1)[0]:
                if select([ours], [], [], 0.1)[0]:
                    text += os.read(ours, 10_000)
        for end in (ours, theirs):
            os.close(end)
        assert process.returncode == 0
        return text

    assert [said().count(b"Compiling") for _ in range(2)] == [1, 0]

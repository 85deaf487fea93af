"""Models as a user might write them, for the harness's tests."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_info

from mlbench.models import progress


class Toy:
    """Nearest class mean, less ``shift``. ``act`` makes its fit misbehave, leaving files in ``marks``."""

    def __init__(self, shift=0.0, act=None, marks=None, n_jobs=None, random_state=None, device=None):
        self.shift, self.act, self.marks = shift, act, marks
        self.n_jobs, self.random_state, self.device = n_jobs, random_state, device

    def fit(self, X, y):
        self.details_ = {"pid": os.getpid(), "n_jobs": self.n_jobs, "seed": self.random_state}
        self.details_ |= {"dtype": str(X.dtype), "largest": X.max(), "width": X.shape[1]}
        if self.act:
            getattr(self, self.act)()
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_]) - self.shift
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)]

    def fail(self):
        raise RuntimeError("the toy broke")

    def fail_until_marked(self):
        if not Path(self.marks).exists():
            self.fail()

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def lose_task(self):
        """Kill the launcher's task that this case belongs to."""
        next(each for each in psutil.Process().parents() if each.cmdline()[-1] != "mlbench-worker").kill()
        time.sleep(60)

    def exhaust(self):
        np.zeros(2**60, np.uint8)

    def quit(self):
        sys.exit(0)

    def chatter(self):
        print("epoch 1 of 1")
        os.write(2, b"a native warning\n")

    def report(self):
        for step in range(8):
            progress.report(step, 8)
            time.sleep(0.1)

    def look(self):
        self.details_["pools"] = [pool["num_threads"] for pool in threadpool_info()]
        self.details_["simd"] = os.environ.get("MLBENCH_SIMD")

    def hang(self):
        """Start a child, then sleep in native code without letting go of the GIL."""
        print("hanging", flush=True)
        child = subprocess.Popen(["sleep", "60"])
        for pid in (child.pid, os.getpid()):
            Path(self.marks, str(pid)).touch()
        ctypes.PyDLL(None).sleep(60)

    def meet(self):
        """Wait until another case has got this far."""
        Path(self.marks, str(os.getpid())).touch()
        while len(os.listdir(self.marks)) < 2:  # noqa: PTH208
            time.sleep(0.05)


class Amnesiac:
    """Answers with the last class that it was shown, and notes every batch."""

    def __init__(self, bounds=None):
        self.bounds = bounds
        self.details_ = {"batches": [], "bounds": bounds}

    def fit(self, X, y):
        return self.partial_fit(X, y)

    def partial_fit(self, X, y):
        self.details_["batches"].append([sorted(set(y.tolist())), len(y)])
        self.last_ = y[-1]
        return self

    def predict(self, X):
        return np.full(len(X), self.last_)


class Resumable(Toy):
    """Its first fit is cut short, after a checkpoint."""

    def __init__(self, checkpoint_dir=None):
        super().__init__()
        self.checkpoint_dir = checkpoint_dir

    def fit(self, X, y):
        checkpoint = Path(self.checkpoint_dir, "epoch")
        if not checkpoint.exists():
            checkpoint.touch()
            self.fail()
        return super().fit(X, y)

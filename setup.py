"""Builds the native core and maps the top-level conf/ into the package."""

import os
import sys
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import find_packages, setup

# Fused multiply-adds would round differently from one instruction set to the next.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-pthread"]
LINK_FLAGS = ["-pthread"] if sys.platform == "linux" else []
if sanitizers := os.environ.get("MLBENCH_SANITIZE"):  # see `make sanitize`
    LINK_FLAGS += [f"-fsanitize={sanitizers}"]
    FLAGS += [*LINK_FLAGS, "-O1", "-g1", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]

ParallelCompile().install()
setup(
    packages=[*find_packages(include=["mlbench*"]), "mlbench.conf"],
    package_dir={"mlbench": "mlbench", "mlbench.conf": "conf"},
    package_data={
        "mlbench": ["py.typed", "*.pyi"],
        "mlbench.conf": ["**/*.yaml"],
        "mlbench.datasets": ["mnist/*"],
        "mlbench.report": ["templates/*"],
    },
    include_package_data=False,
    ext_modules=[
        Pybind11Extension(
            "mlbench._core",
            sorted(map(str, Path("csrc").rglob("*.cpp"))),
            depends=sorted(map(str, Path("csrc").rglob("*.h"))),
            include_dirs=["csrc"],
            cxx_std=17,
            extra_compile_args=FLAGS,
            extra_link_args=LINK_FLAGS,
        )
    ],
)

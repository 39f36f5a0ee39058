"""Builds a kernel of a .cu file as host C++, and calls it."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUILDS = HERE.parents[1] / "build" / "emulator"
FLAGS = [
    *("-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    "-ffp-contract=off",
    "-U_FORTIFY_SOURCE",  # its longjmp refuses to change stacks
    "-fsanitize=alignment,bounds,shift,signed-integer-overflow",
    "-fsanitize-undefined-trap-on-error",
]
ENTRY = """
extern "C" __attribute__((visibility("default")))
const char* launch(const emulator::Launch* request) {{ return emulator::launch({}, request); }}
"""
ONE_LAUNCH_AT_A_TIME = threading.Lock()


class KernelError(AssertionError):
    """A kernel did something that CUDA leaves undefined."""


class Argument(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_long)]


class Launch(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint) for name in ("blocks", "threads", "shared", "count")),
        ("arguments", ctypes.POINTER(Argument)),
    ]


def missing(tool):
    """CI must run the kernels; elsewhere a missing tool only skips."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{tool} is not installed")


def compiler():
    return shutil.which("g++") or missing("g++")


def _with_guarded_shared_memory(code):
    code = re.sub(
        r"extern __shared__ (?:__align__\(\d+\) )?([\w ]+) (\w+)\[\];",
        r"\1* const \2 = emulator::shared<\1>();",
        code,
    )
    return re.sub(
        r"__shared__ (?:__align__\(\d+\) )?([\w ]+) (\w+)((?:\[[^;]+\])?);",
        r"auto& \2 = *emulator::shared<\1\3>(__LINE__);",
        code,
    )


@cache
def _build(code, kernel):
    source = (
        f'#include "cuda.h"\n#line 1\n{_with_guarded_shared_memory(code)}{ENTRY.format(kernel)}'
    )
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    library = BUILDS / f"{hashlib.sha256(repr((source, headers, FLAGS)).encode()).hexdigest()}.so"
    if not library.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as folder:
            draft = Path(folder) / library.name
            command = [compiler(), *FLAGS, f"-I{HERE}", "-xc++", "-", "-o", draft]
            subprocess.run(command, input=source, encoding="utf-8", check=True)
            draft.replace(library)
    entry = ctypes.CDLL(str(library)).launch
    entry.restype = ctypes.c_char_p
    return entry


def run(code, kernel, blocks, threads, arguments, shared):
    """`arguments` are NumPy arrays, of which those with no dimensions are passed by value."""
    packed = [Argument(a.ctypes.data, -a.itemsize if a.ndim else a.itemsize) for a in arguments]
    request = Launch(blocks, threads, shared, len(packed), (Argument * len(packed))(*packed))
    with ONE_LAUNCH_AT_A_TIME:
        if problem := _build(code, kernel)(ctypes.byref(request)):
            raise KernelError(f"{kernel}: {problem.decode()}")

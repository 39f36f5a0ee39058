"""Compiles kernels for real GPUs with NVRTC, which needs no driver."""

import re

from gpualign.backends.cuda.device import COMPILER_OPTIONS, source_of
from tests.emulator.host import missing

ARCHITECTURES = [75, 80, 86, 89, 90]


def compile_kernels(source, kernels, architecture, *options):
    """The machine code of these kernels, and the assembler's report."""
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError):
        missing("NVRTC")

    def fetch(get_size, get):
        buffer = bytearray(get_size(program)[1])
        get(program, buffer)
        return bytes(buffer)

    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    for kernel in kernels:
        nvrtc.nvrtcAddNameExpression(program, kernel.encode())
    options = [*COMPILER_OPTIONS, *options, f"-arch=sm_{architecture}", "--ptxas-options=-v"]
    (error,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
    report = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode()
    assert error == nvrtc.nvrtcResult.NVRTC_SUCCESS, report
    cubin = fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
    nvrtc.nvrtcDestroyProgram(program)
    return cubin, report


def assert_compiles_cleanly(file, kernels, architecture):
    """Every kernel compiles with no warning, no spill and no local memory."""
    _, report = compile_kernels(source_of(file), kernels, architecture)
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", report)
    assert frames == [("0", "0")] * len(kernels), report
    assert "warning" not in report, report

"""The recurrences as CUDA kernels, which CuPy compiles and launches on every GPU of the machine."""

from gpualign.backends import Status
from gpualign.backends.cuda import device

HOW_TO_INSTALL = 'run `pip install ".[cuda12]"` in the gpualign folder (or cuda13, for CUDA 13)'


def status() -> Status:
    try:
        return Status(True, device.machine().describe())
    except Exception as error:  # CuPy, the driver and NVRTC each fail with types of their own
        if isinstance(error, ModuleNotFoundError) and error.name == "cupy":
            return Status(False, f"CuPy is not installed; with an NVIDIA GPU, {HOW_TO_INSTALL}")
        cause = next((line for line in str(error).splitlines() if line.strip("= ")), repr(error))
        return Status(
            False, f"CuPy needs an NVIDIA GPU and a driver for its CUDA version ({cause})"
        )


def device_count() -> int:
    """How many GPUs share the work. Call it only where `status` says that CUDA works."""
    return len(device.machine().devices)

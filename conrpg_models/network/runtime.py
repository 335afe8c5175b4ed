"""Picks the device and the number format from what the machine supports."""

import ctypes
import platform
from dataclasses import dataclass
from functools import cached_property

import torch

from conrpg_models.errors import ConRPGError
from conrpg_models.options import Compute, Precision

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: Precision

    @cached_property
    def dtype(self) -> torch.dtype:
        """The format of every product that is not in int8, such as attention and training."""
        if self.precision == "int8":
            # Emulated bfloat16 is several times slower than float32.
            is_native = _has_avx512() and torch.cpu._is_avx512_bf16_supported()
            return torch.bfloat16 if is_native else torch.float32
        return getattr(torch, self.precision)

    @property
    def batch_tokens(self) -> int:
        """Tokens in an inference batch: what stays in a CPU's cache, or what fills a GPU."""
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).total_memory // 2**19
        return 2048 if self.device.type == "cpu" else 8192


def choose_runtime(compute: Compute | None = None) -> Runtime:
    compute = compute or Compute()
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    kind = next(k for k in present if present[k]) if compute.device == "auto" else compute.device
    if not present[kind]:
        raise ConRPGError(f"compute.device is {kind}, but torch finds no such device. Use auto.")
    precision = _fastest_precision(kind) if compute.precision == "auto" else compute.precision
    if precision == "int8" and not (kind == "cpu" and _has_int8_kernels()):
        raise ConRPGError("compute.precision=int8 needs an x86 CPU with AVX2. Use auto.")
    return Runtime(torch.device(kind), precision)


def _has_avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def has_vnni() -> bool:
    return _has_avx512() and torch.cpu._is_vnni_supported()


def _has_int8_kernels() -> bool:
    return "fbgemm" in torch.backends.quantized.supported_engines and (
        torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )


def _fastest_precision(kind: str) -> Precision:
    if kind == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if kind == "mps":
        return "bfloat16" if torch.backends.mps.is_macos_or_newer(14, 0) else "float32"
    return "int8" if _has_int8_kernels() else "float32"


def keep_freed_memory() -> None:
    """Stops glibc from unmapping large buffers, which each step would then fault in again.

    This holds for the whole process, so only entry points call it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def release_freed_memory() -> None:
    """Returns a GPU's cached blocks, and the holes in glibc's heap, for other processes to use."""
    torch.cuda.empty_cache()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

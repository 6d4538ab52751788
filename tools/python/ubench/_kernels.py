"""A kernel and its arguments, as the options of a search."""

import importlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._arguments import Arguments, Arrays, is_array, on_host
from ._core import InputError, compiler_options

# Those of `cuda.jit` that `cuda.compile_ptx` takes too.
_NUMBA_OPTIONS = ("fastmath", "launch_bounds", "opt", "debug", "lineinfo")


Options = list[tuple[str, str]]


class KernelOptions(NamedTuple):
    options: Options
    arrays: Arrays


def _text_file(text: str, folder: Path) -> Path:
    path = folder / ("kernel.ptx" if re.search(r"^\s*\.version\s+\d", text, re.MULTILINE) else "kernel.cu")
    path.write_text(text)
    return path


def _cupy_file(kernel: Any, folder: Path) -> tuple[Path, Options]:  # noqa: ANN401
    if kernel.code is None:
        raise InputError("this RawKernel was loaded from compiled code; pass its source")
    # NVRTC takes an option and its value as one word too. CuPy puts -ftz=true after those of every kernel.
    words = [
        word for one in kernel.options for word in re.sub(r"^(-[\w-]+) +", "\\1\n", one.strip()).split("\n")
    ]
    options = compiler_options([getattr(kernel, "backend", "nvrtc"), *words, "-ftz=true"])
    if "cupy/" in kernel.code:
        options.append(("--include", f"{importlib.import_module('cupy').__path__[0]}/_core/include"))
    return _text_file(kernel.code, folder), options


def _numba_parts(value: object, host: object) -> list[object]:
    """Numba passes an array as its owner, parent, size, item size, data, shape and strides."""
    if isinstance(host, np.ndarray):
        return [None, None, host.size, host.itemsize, value, *host.shape, *host.strides]
    number = np.asarray(host)
    if number.dtype.names:
        return [number.reshape(1)]
    if number.dtype.kind == "c":
        return [number.real[()], number.imag[()]]
    return [number.view(np.uint16)[()] if number.dtype == np.float16 else host]


def _numba_file(kernel: Any, args: Sequence[object], arguments: Arguments, folder: Path) -> Path:  # noqa: ANN401
    numba, cuda = importlib.import_module("numba"), importlib.import_module("numba.cuda")
    if any(isinstance(value, str) or value is None for value in args):
        raise InputError("a Numba kernel is compiled for its arguments, so pass arrays and numbers")
    if unusable := [key for key in ("link", "extensions") if kernel.targetoptions.get(key)]:
        raise InputError(f"a Numba kernel with `{unusable[0]}` cannot be compiled here as Numba would")
    hosts = [on_host(value) if is_array(value) else value for value in args]
    types = tuple(map(numba.typeof, hosts))
    if kernel.specialized or not kernel._can_compile:
        # Its signature was declared, and its scalars are converted to it.
        types = types if types in kernel.signatures else kernel.signatures[0]
        hosts = [
            np.dtype(str(kind)).type(host) if isinstance(kind, numba.types.Number) else host
            for host, kind in zip(hosts, types, strict=True)
        ]
    for value, host in zip(args, hosts, strict=True):
        for part in _numba_parts(value, host):
            arguments.add(part)
    kept = {
        key: kernel.targetoptions[key] for key in _NUMBA_OPTIONS if kernel.targetoptions.get(key) is not None
    }
    # Turing's PTX serves every later GPU.
    ptx, _ = cuda.compile_ptx(kernel.py_func, types, cc=(7, 5), **kept)
    return _text_file(ptx, folder)


def kernel_options(
    source: object, kernel: str | None, args: Sequence[object], symbols: Mapping[str, object], folder: Path
) -> KernelOptions:
    """Source text is saved in `folder`, for nvcc."""
    arguments = Arguments()
    options: Options = []
    if is_array(args) or isinstance(args, str):
        raise InputError("args must be a list or a tuple, with an item for each parameter")
    if hasattr(source, "py_func"):
        path, args = _numba_file(source, args, arguments, folder), ()
        if cap := getattr(source, "targetoptions", {}).get("max_registers"):
            options = [("--nvcc", f"maxrregcount={cap}")]
    elif hasattr(source, "code") and hasattr(source, "name"):
        path, options = _cupy_file(source, folder)
        kernel = kernel or source.name
    elif isinstance(source, str) and "{" in source:
        path = _text_file(source, folder)
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.is_dir():
            raise InputError(f"{path} is a folder; tune a captured program with the command `ubench tune`")
    else:
        raise InputError(
            f"a {type(source).__name__} is no kernel; pass text, a path, a RawKernel or a Numba kernel"
        )
    for value in args:
        arguments.add(value)
    options += [("--arg", spec) for spec in arguments.specs]
    options += [("--symbol", f"{name}={arguments.spec_of(value)}") for name, value in symbols.items()]
    options += [("--kernel", kernel)] if kernel else []
    return KernelOptions([*options, ("file", str(path.absolute()))], arguments.arrays)

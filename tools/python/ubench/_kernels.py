"""A kernel and its arguments, as the words that name them to a command."""

import importlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._arguments import Arguments, is_array, on_host
from ._core import InputError

_SHORT = {"-D": "--define=", "-I": "--include=", "-U": "--nvcc=undefine-macro="}
_LONG = {"define-macro": "--define=", "include-path": "--include=", "include": "--nvcc=pre-include="}
_TAKE_VALUES = {
    *_LONG,
    "Xptxas",
    "ptxas-options",
    "maxrregcount",
    "std",
    "fmad",
    "ftz",
    "prec-div",
    "prec-sqrt",
}
_CHANGE_NO_CODE = {"lineinfo", "generate-line-info", "w", "disable-warnings"}
# Those of `cuda.jit` that `cuda.compile_ptx` takes too.
_NUMBA_OPTIONS = ("fastmath", "launch_bounds", "opt", "debug", "lineinfo")


def _text_file(text: str, folder: Path) -> Path:
    path = folder / ("kernel.ptx" if re.search(r"^\s*\.version\s+\d", text, re.MULTILINE) else "kernel.cu")
    path.write_text(text)
    return path


def _option_words(options: Sequence[str]) -> list[str]:
    """The compiler's options as flags. The command rejects one that it does not know."""
    words, rest = [], iter(options)
    for one in rest:
        if one[:2] in _SHORT:
            words.append(_SHORT[one[:2]] + (one[2:].strip() or next(rest, "")))
            continue
        name, *given = re.split(r"[= ]", one.strip().lstrip("-"), maxsplit=1)
        value = given[0] if given else next(rest, "") if name in _TAKE_VALUES else ""
        if name in ("Xptxas", "ptxas-options"):
            words += [f"--nvcc={own.lstrip('-')}" for own in value.split(",") if own not in ("-v", "-O3")]
        elif name not in _CHANGE_NO_CODE:
            words.append(_LONG.get(name, f"--nvcc={name}" + "=" * bool(value)) + value)
    return words


def _cupy_words(kernel: Any, folder: Path) -> tuple[Path, list[str]]:  # noqa: ANN401
    if kernel.code is None:
        raise InputError("this RawKernel was loaded from compiled code; pass its source")
    # CuPy puts -ftz=true after the options of every kernel.
    words = [word for word in _option_words(kernel.options) if not word.startswith("--nvcc=ftz=")]
    words.append("--nvcc=ftz=true")
    if "cupy/" in kernel.code:
        words.append(f"--include={Path(importlib.import_module('cupy').__path__[0]) / '_core/include'}")
    return _text_file(kernel.code, folder), words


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


def kernel_words(
    source: object, kernel: str | None, args: Sequence[object], symbols: Mapping[str, object], folder: Path
) -> list[str]:
    """Text and arrays are saved in `folder`."""
    arguments = Arguments(folder)
    words: list[str] = []
    if is_array(args) or isinstance(args, str):
        raise InputError("args must be a list or a tuple, with an item for each parameter")
    if hasattr(source, "py_func"):
        path, args = _numba_file(source, args, arguments, folder), ()
        if cap := getattr(source, "targetoptions", {}).get("max_registers"):
            words = [f"--nvcc=maxrregcount={cap}"]
    elif hasattr(source, "code") and hasattr(source, "name"):
        path, words = _cupy_words(source, folder)
        kernel = kernel or source.name
    elif isinstance(source, str) and "{" in source:
        path = _text_file(source, folder)
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
    else:
        raise InputError(
            f"a {type(source).__name__} is no kernel; pass text, a path, a RawKernel or a Numba kernel"
        )
    for value in args:
        arguments.add(value)
    words += [f"--arg={spec}" for spec in arguments.specs]
    words += [
        f"--symbol={name}={arguments.spec_of(value, f'symbol{at}')}"
        for at, (name, value) in enumerate(symbols.items())
    ]
    return [*words, *([f"--kernel={kernel}"] if kernel else []), str(path.absolute())]

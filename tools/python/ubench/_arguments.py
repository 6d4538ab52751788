"""Python's values as `--arg` takes them. An array is named there, and stays where it is."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import InputError
from ._device_memory import copy_to_host

# By name, the dtype and the bytes.
Arrays = dict[str, tuple[str, NDArray[Any]]]


def _is_from(value: object, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def is_array(value: object) -> bool:
    return (
        isinstance(value, np.ndarray)
        or _is_from(value, "torch")
        or hasattr(type(value), "__cuda_array_interface__")
        or hasattr(value, "__cuda_array_interface__")
    )


def on_host(array: Any) -> NDArray[Any]:  # noqa: ANN401
    """In the order in which it lies in memory, which is what a kernel sees."""
    if _is_from(array, "torch"):
        tensor = array.detach()
        if str(tensor.dtype) == "torch.bfloat16":
            import torch

            tensor = tensor.view(torch.int16)
        _require_dense(tensor.shape, tensor.stride(), 1)
        return np.asarray(tensor.cpu().numpy())
    if not (isinstance(array, np.ndarray) or _is_from(array, "cupy") or hasattr(array, "copy_to_host")):
        return _from_interface(array.__cuda_array_interface__)
    _require_dense(array.shape, array.strides, array.dtype.itemsize)
    if _is_from(array, "cupy"):
        return np.asarray(array.get(order="A"))
    return np.asarray(array.copy_to_host() if hasattr(array, "copy_to_host") else array)


def _from_interface(interface: Mapping[str, Any]) -> NDArray[Any]:
    if missing := [key for key in ("shape", "typestr", "data") if key not in interface]:
        raise InputError(f"an array's __cuda_array_interface__ has no {missing[0]!r}")
    contents = np.empty(interface["shape"], interface["typestr"])
    if contents.dtype.hasobject or interface.get("mask") is not None:
        raise InputError("an array is masked or holds Python objects; pass integers, floats or booleans")
    if contents.size and (strides := interface.get("strides")) is not None:
        _require_dense(contents.shape, strides, contents.itemsize)
        contents = np.ndarray(contents.shape, contents.dtype, contents, strides=strides)
    copy_to_host(interface["data"][0], contents)
    return contents


def _require_dense(shape: tuple[int, ...], strides: tuple[int, ...], step: int) -> None:
    sides = [(side, stride) for side, stride in zip(shape, strides, strict=True) if side > 1]
    for axes in (reversed(sides), sides):
        expected, is_dense = step, True
        for side, stride in axes:
            is_dense &= stride == expected
            expected *= side
        if is_dense:
            return
    raise InputError("an array is a view with gaps or permuted axes; pass a contiguous one")


def _address(array: Any) -> int:  # noqa: ANN401
    if _is_from(array, "torch"):
        return int(array.data_ptr())
    return int((getattr(array, "__cuda_array_interface__", None) or array.__array_interface__)["data"][0])


def _members(number: NDArray[Any], offset: int) -> Iterator[tuple[int, NDArray[Any]]]:
    """A struct's numbers, each with its offset."""
    if number.shape:
        for at, item in enumerate(number.reshape(-1)):
            yield from _members(np.asarray(item), offset + at * number.itemsize)
    elif number.dtype.fields:
        for name in number.dtype.names or ():
            yield from _members(number[name], offset + number.dtype.fields[name][1])
    else:
        yield offset, number


def _struct_spec(struct: NDArray[Any]) -> str:
    specs: list[str] = []
    end = 0
    for offset, member in sorted(_members(struct, 0), key=lambda placed: placed[0]):
        if offset < end or offset % member.dtype.alignment:
            raise InputError("a struct's fields overlap or are misaligned; make its dtype with align=True")
        specs += ["u8=0"] * (offset - end) + [scalar_spec(member[()])]
        end = offset + member.itemsize
    return "{" + ",".join(specs + ["u8=0"] * (struct.itemsize - end)) + "}"


def scalar_spec(value: object) -> str:
    """As in CuPy, Python's own numbers are 64 bits wide."""
    try:
        number = np.asarray(value)
    except ValueError:
        number = np.asarray(None)
    if number.dtype.names and not number.shape:
        return _struct_spec(number)
    if number.shape or number.dtype.kind not in "biufc":
        raise InputError(
            f"a {type(value).__name__} is no argument; pass an array, a number, None or an --arg string"
        )
    if number.dtype.kind == "c":
        return f"{{{scalar_spec(number.real[()])},{scalar_spec(number.imag[()])}}}"
    if number.dtype.kind == "b":
        return f"bool={str(bool(number)).lower()}"
    return f"{number.dtype.kind}{8 * number.dtype.itemsize}={number.item()!r}"


def with_one_by_value(args: Sequence[object], refusal: InputError) -> list[object] | None:
    """CuPy passes a NumPy array of one item by value. Here it is so once a buffer has been refused."""
    for number in re.findall(r"parameter (\d+) of .* but its argument is a (?:buffer|pointer)", str(refusal)):
        at = int(number) - 1
        if at < len(args) and isinstance(array := args[at], np.ndarray) and array.size == 1:
            return [*args[:at], array.flat[0], *args[at + 1 :]]
    return None


class Arguments:
    """An array that is passed twice, or that lies within an earlier one, stays one buffer."""

    def __init__(self) -> None:
        self.specs: list[str] = []
        self.arrays: Arrays = {}
        # Each buffer's address, contents and argument number.
        self._buffers: list[tuple[int, NDArray[Any], int]] = []

    def spec_of(self, value: object) -> str:
        if value is None or isinstance(value, str):
            return value or "null"
        return self._named(on_host(value)) if is_array(value) else scalar_spec(value)

    def add(self, value: object) -> None:
        number = len(self.specs) + 1
        if not is_array(value):
            self.specs.append(self.spec_of(value))
            return
        address, contents = _address(value), on_host(value)
        self.specs.append(self._alias(address, contents) or self._named(contents))
        self._buffers.append((address, contents, number))

    def _alias(self, address: int, contents: NDArray[Any]) -> str | None:
        for start, whole, number in self._buffers:
            offset = address - start
            if offset >= whole.nbytes or -offset >= contents.nbytes:
                continue
            if offset < 0 or offset + contents.nbytes > whole.nbytes or offset % whole.itemsize:
                raise InputError(f"an array overlaps argument {number} in part; give both as --arg strings")
            # Structs are passed as bytes, and a complex number as two floats.
            element_bytes = 1 if whole.dtype.kind == "V" else whole.real.itemsize
            return f"&{number}+{offset // element_bytes}"
        return None

    def _named(self, contents: NDArray[Any]) -> str:
        if contents.size == 0:
            return "null"
        flat = contents.reshape(-1, order="A")
        if flat.dtype.hasobject:
            raise InputError("an array holds Python objects; pass integers, floats or booleans")
        name = f"<array{len(self.arrays)}>"
        self.arrays[name] = ("|u1" if flat.dtype.kind == "V" else flat.dtype.str, flat.view(np.uint8))
        return "@" + name

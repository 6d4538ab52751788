"""Reads an object that has only `__cuda_array_interface__`, through the driver."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from numpy.typing import NDArray

from ._core import InputError, NoGpuError

# CU_POINTER_ATTRIBUTE_CONTEXT and CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, from cuda.h.
_CONTEXT, _DEVICE_ORDINAL = 1, 9
_DRIVER = "libcuda.so.1"


class _Driver:
    def __init__(self) -> None:
        needed = "an array with __cuda_array_interface__ is read from its GPU"
        try:
            self._library = ctypes.CDLL(_DRIVER)
        except OSError as failure:
            raise NoGpuError(f"{needed}, and there is no driver: {failure}") from None
        if status := self._library.cuInit(0):
            raise NoGpuError(f"{needed}, and the driver does not start: CUDA error {status}")

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise InputError(
                f"an array's __cuda_array_interface__ names no memory that can be read: {name} gave CUDA"
                f" error {status}"
            )

    @contextmanager
    def context_of(self, address: int) -> Iterator[None]:
        """Memory from a pool has no context, and then its device's primary one serves."""
        context, ordinal, device = c_void_p(), c_int(), c_int()
        self.call("cuPointerGetAttribute", byref(ordinal), _DEVICE_ORDINAL, c_uint64(address))
        self._library.cuPointerGetAttribute(byref(context), _CONTEXT, c_uint64(address))
        with ExitStack() as undo:
            if not context:
                self.call("cuDeviceGet", byref(device), ordinal)
                self.call("cuDevicePrimaryCtxRetain", byref(context), device)
                undo.callback(self._library.cuDevicePrimaryCtxRelease_v2, device)
            self.call("cuCtxPushCurrent_v2", context)
            undo.callback(self._library.cuCtxPopCurrent_v2, byref(c_void_p()))
            yield


def copy_to_host(address: int, into: NDArray[Any]) -> None:
    """`into` is contiguous. It waits for all the work in the array's context, on whichever stream."""
    if into.nbytes == 0:
        return
    driver = _Driver()
    with driver.context_of(address):
        driver.call("cuCtxSynchronize")
        driver.call("cuMemcpyDtoH_v2", c_void_p(into.ctypes.data), c_uint64(address), c_size_t(into.nbytes))

"""`tune` from a process that has used CUDA. It needs a GPU, CuPy and PyTorch."""

import sys
import unittest
from types import SimpleNamespace

import numpy as np
from cpu_test import SCALE
from ubench._arguments import on_host

import ubench

N = 1 << 24
SKIPPED = 77

try:
    import cupy
    import torch

    cupy.zeros(1)
except (ImportError, RuntimeError) as failure:
    print(f"Skipped: {failure}")
    sys.exit(SKIPPED)


class Tune(unittest.TestCase):
    def test_a_raw_kernel_is_tuned_with_either_kind_of_array(self) -> None:
        kernel = cupy.RawKernel(SCALE, "scale")
        for source, target in [
            (cupy.random.rand(N, dtype=cupy.float32), cupy.zeros(N, cupy.float32)),
            (torch.rand(N, device="cuda"), torch.zeros(N, device="cuda")),
        ]:
            best = ubench.tune(kernel, extent=N, args=(source, target, np.int32(N)), reference=32).best
            self.assertFalse(target.any())
            self.assertGreater(best.block[0], 32)
            kernel(best.grid, best.block, (cupy.asarray(source), cupy.asarray(target), np.int32(N)))
            self.assertTrue((target == 2 * source).all())

    def test_the_cuda_array_interface_alone_gives_the_contents(self) -> None:
        for allocator in (cupy.cuda.MemoryPool().malloc, cupy.cuda.malloc_async, cupy.cuda.malloc_managed):
            with cupy.cuda.using_allocator(allocator), cupy.cuda.Stream(non_blocking=True):
                array = cupy.arange(N, dtype=cupy.int32)
                bare = SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)
                np.testing.assert_array_equal(on_host(bare), np.arange(N))


if __name__ == "__main__":
    unittest.main(verbosity=2)

"""The Python package, with no GPU. The cases for CuPy, Numba and PyTorch skip without them."""

import importlib.util
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
from ubench._arguments import Arguments

import ubench

ROOT = Path(__file__).resolve().parents[2]
N = 1 << 20
SCALE = """
#ifndef FACTOR
#define FACTOR 2
#endif
extern "C" __global__ void scale(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = FACTOR * in[i];
}
"""
GATHER = """
__constant__ int step;
__global__ void gather(const int* index, const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[index[i] * step];
}
"""
# The host's memory stands in for a pool's, which has no context. A copy is refused unless it was waited for.
DRIVER = """
#include <string.h>
int retained, pushed, is_idle;
int cuInit(unsigned flags) { return 0; }
int cuPointerGetAttribute(void* out, int which, size_t address) { return address < 4096 || which == 1; }
int cuDeviceGet(int* device, int ordinal) { return 0; }
int cuDevicePrimaryCtxRetain(void** context, int device) { *context = &retained; return retained++; }
int cuDevicePrimaryCtxRelease_v2(int device) { return --retained; }
int cuCtxPushCurrent_v2(void* context) { return pushed++ || context != &retained; }
int cuCtxPopCurrent_v2(void** context) { return is_idle = --pushed; }
int cuCtxSynchronize(void) { return !(is_idle = pushed); }
int cuMemcpyDtoH_v2(void* to, void* from, size_t bytes) { return !is_idle || !memcpy(to, from, bytes); }
"""


def needs(package: str) -> object:
    return unittest.skipUnless(importlib.util.find_spec(package), f"{package} is not installed")


def recommend(source: object = SCALE, **options: object) -> ubench.Answer:
    floats = np.arange(N, dtype=np.float32)
    usual = {"model": "h100", "extent": N, "args": (floats, floats.copy(), np.int32(N)), "variants": "none"}
    return ubench.recommend(source, **usual | options)


def emitted_ptx(source: object, **options: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        recommend(source, shapes=[64], emit=f"ptx={folder}/k.ptx", **options)
        return (Path(folder) / "k.ptx").read_text()


class Recommend(unittest.TestCase):
    def test_text_and_a_path_give_one_answer_with_tuples(self) -> None:
        answer = recommend(shapes=[32, 256])
        self.assertEqual((answer.best.block, answer.best.grid), ((256, 1, 1), (N // 256, 1, 1)))
        self.assertEqual(answer.to_dict()["best"]["block"], [256, 1, 1])
        self.assertEqual(pickle.loads(pickle.dumps(answer)), answer)
        with tempfile.TemporaryDirectory(prefix="a b") as folder:
            path = Path(folder) / "-scale.cu"
            path.write_text(SCALE)
            self.assertEqual(
                recommend(path, shapes="32,256", model=ubench.load_model("H100")).best, answer.best
            )

    def test_the_arrays_and_symbols_decide_the_addresses(self) -> None:
        def sectors(index: np.ndarray, step: int) -> float:
            arrays = (index, np.zeros(8 * N, np.float32), np.zeros(N, np.float32))
            before = index.copy()
            answer = recommend(GATHER, args=arrays, symbols={"step": np.int32(step)}, shapes=[256])
            np.testing.assert_array_equal(index, before)
            return answer.best.load_transactions_per_request

        in_order = np.arange(N, dtype=np.int32)
        self.assertEqual(sectors(in_order, 1), 4)
        self.assertEqual(sectors(in_order, 8), (4 + 32) / 2)
        self.assertEqual(sectors(np.zeros(N, np.int32), 1), (4 + 1) / 2)

    def test_a_view_into_an_earlier_array_is_the_same_memory(self) -> None:
        floats = np.zeros(N + 1, np.float32)
        shifted = recommend(args=(floats, floats[1:], np.int32(N)), reference=256, shapes=[256])
        self.assertEqual(shifted.best.store_transactions_per_request, 5)

    def test_an_array_is_passed_where_it_lies(self) -> None:
        columns = np.asfortranarray(np.ones((4, 8), np.complex64))
        columns.flags.writeable = False
        arguments = Arguments()
        arguments.add(columns)
        ((dtype, passed),) = arguments.arrays.values()
        self.assertEqual(dtype, "<c8")
        self.assertTrue(np.shares_memory(passed, columns))

    def test_structs_keep_their_layout(self) -> None:
        def specs(*values: object) -> list[str]:
            arguments = Arguments()
            for value in values:
                arguments.add(value)
            return arguments.specs

        records = np.zeros(8, [("a", "i4"), ("b", "i4")])
        self.assertEqual(specs(records, records[4:])[1], "&1+32")
        layout = {"names": ["late", "early"], "formats": [("f4", 2), "i2"], "offsets": [4, 0], "itemsize": 12}
        struct = np.array(([1, 2], 3), np.dtype(layout))[()]
        self.assertEqual(specs(struct), ["{i16=3,u8=0,u8=0,f32=1.0,f32=2.0}"])

    def test_a_bool_defines_a_macro_as_a_number_and_infinity_is_a_float(self) -> None:
        source = "#if !FAST\n#error off\n#endif\n__global__ void k(float* out, float v) { out[0] = v; }"
        arguments = np.zeros(1, np.float32), np.float32("-inf")
        answer = recommend(source, define={"FAST": True}, extent=np.array([1]), args=arguments, shapes=[1])
        self.assertEqual(answer.best.block, (1, 1, 1))

    def test_progress_cannot_call_back(self) -> None:
        with self.assertRaisesRegex(ubench.InputError, "cannot call ubench"):
            recommend(block_macros=["FACTOR"], shapes=[64, 128], progress=lambda *_: ubench.load_model("t4"))

    def test_keywords_are_flags(self) -> None:
        answer = recommend(
            reference=(64,), block=[(128,), (512,)], define={"FACTOR": 3}, where="threads > 32"
        )
        self.assertEqual({launch.block[0] for launch in answer.ranking}, {128, 512})

    def test_bad_input_names_its_cause(self) -> None:
        floats = np.zeros(N, np.float32)
        for options, cause in [
            ({"args": (floats, floats.copy(), N)}, "i64"),
            ({"args": (floats[::2], floats, np.int32(4))}, "contiguous"),
            ({"args": (floats[4:], floats, np.int32(4))}, "overlaps argument 1"),
            ({"args": (floats, floats, object())}, "is no argument"),
            ({"args": floats}, "a list or a tuple"),
            ({"args": (floats.astype(">f4"), floats, np.int32(4))}, "big-endian"),
            ({"args": (floats.astype(object), floats, np.int32(4))}, "Python objects"),
            ({"top": [1, 2]}, "--top takes one value"),
            ({"source": 5}, "is no kernel"),
            ({"source": "__global__ void k() { oops }"}, "does not compile"),
            ({"model": "RTX 4080"}, "rtx4090"),
            ({"colour": "red"}, "--colour"),
            ({"emit": "header"}, "needs a file"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ubench.InputError, cause):
                recommend(**options)

    def test_it_shows_a_table_and_a_map_in_which_names_stay_text(self) -> None:
        answer = ubench.recommend(
            ROOT / "docs/examples/recommend/transpose.json", model="h100", variants="none"
        )
        answer.to_dict()["warnings"].append("<script>")
        page = answer._repr_html_()
        self.assertEqual(page.count("<table>"), 2)
        self.assertIn(">100%<", page)
        self.assertNotIn("<script>", page)
        self.assertIn(answer.launch, repr(answer))

    def test_it_says_that_a_variant_is_specialised(self) -> None:
        source = """__global__ void digits(int* out, long long count, long long base) {
            const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
            if (i < count) out[i] = i % base + i / base % base + i / base / base % base; }"""
        count = 1 << 23
        args = (np.zeros(count, np.int32), np.int64(count), np.int64(10))
        answer = recommend(source, extent=count, args=args, variants="source")
        self.assertIn("A variant that is specialised to these sizes", repr(answer))
        self.assertIn("base = 10", answer.variant.edit.text)

    def test_a_signal_stops_it_at_its_next_progress(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
        stages = []

        def interrupt(stage: str, _: float) -> None:
            stages.append(stage)
            os.kill(os.getpid(), signal.SIGINT)

        with self.assertRaises(KeyboardInterrupt):
            recommend(block_macros="FACTOR", shapes=[64, 128, 256], progress=interrupt)
        self.assertIn("compiling", stages[0])
        self.assertTrue(recommend().ranking)

    def test_a_launch_has_its_verdict(self) -> None:
        answer = recommend(reference=32, shapes=[32, 256])
        self.assertEqual((answer.best.verdict, answer.best.is_bit_exact), ("proved", True))
        self.assertIn("bit for bit", repr(answer))
        with self.assertRaisesRegex(ubench.InputError, "proved or tested"):
            ubench.tune(SCALE, extent=4, args=("f32[4]", "f32[4]", "i32=4"), accept="any")

    def test_a_raw_kernel_flushes_denormals_as_cupy_makes_it(self) -> None:
        options = ("--define-macro=FACTOR=3", "--maxrregcount", "40", "-lineinfo", "-ftz=false")
        ptx = emitted_ptx(SimpleNamespace(code=SCALE, name="scale", options=options))
        self.assertRegex(ptx, r"mul\.ftz\.f32.*0f40400000")
        self.assertIn(".maxnreg 40", ptx)

    def test_a_raw_kernel_takes_its_options_in_any_spelling(self) -> None:
        def ptx_with(*options: str) -> str:
            return emitted_ptx(SimpleNamespace(code=SCALE, name="scale", options=options))

        harmless = "-O3", "--generate-line-info", "--diag-suppress=177", "-Xptxas", "-v,-O3", "-I/no/such"
        self.assertIn("0f40400000", ptx_with(*harmless, "--std=c++03", "--define-macro FACTOR=(1, 3)"))
        self.assertNotIn("0f40400000", ptx_with("-DFACTOR=3", "--undefine-macro=FACTOR"))
        with self.assertRaisesRegex(ubench.InputError, "cannot pass on: -G"):
            ptx_with("-G")

    def test_an_array_of_one_is_a_value_where_its_parameter_is(self) -> None:
        source = """struct Walk { int step; float scale; };
            extern "C" __global__ void k(Walk by_value, const Walk* pointed, int more, float* out) {
              const int i = blockIdx.x * blockDim.x + threadIdx.x;
              out[i * by_value.step * pointed->step * more] = by_value.scale; }"""
        walk = np.array([(2, 0.5)], [("step", "i4"), ("scale", "f4")])
        rest = np.array([1], np.int32), np.zeros(4 * N, np.float32)
        answer = recommend(source, args=(walk, walk.copy(), *rest), shapes=[256])
        self.assertEqual(answer.best.store_transactions_per_request, 16)
        with self.assertRaisesRegex(ubench.InputError, "parameter 1 of"):
            recommend(source, args=(np.tile(walk, 2), walk, *rest), shapes=[256])

    def test_an_object_with_the_cuda_array_interface_alone_is_read_through_the_driver(self) -> None:
        def on_device(array: np.ndarray, **changes: object) -> SimpleNamespace:
            return SimpleNamespace(__cuda_array_interface__=array.__array_interface__ | changes)

        columns = np.asfortranarray(np.arange(12, dtype=np.int32).reshape(3, 4))
        with tempfile.TemporaryDirectory() as folder:
            driver = f"{folder}/driver.so"
            subprocess.run(
                ["cc", "-shared", "-fPIC", "-xc", "-", "-o", driver], input=DRIVER.encode(), check=True
            )
            with mock.patch("ubench._device_memory._DRIVER", driver):
                arguments = Arguments()
                for array in (columns, columns[:, 2], columns[:0]):
                    arguments.add(on_device(array))
                self.assertEqual(arguments.specs, ["@<array0>", "&1+6", "null"])
                self.assertEqual(arguments.arrays["<array0>"][1].tobytes(), columns.tobytes("F"))
                for array, cause in [
                    (on_device(columns[::2]), "contiguous"),
                    (on_device(columns, mask=columns), "masked"),
                    (on_device(columns, data=(8, False)), "no memory that can be read"),
                ]:
                    with self.subTest(cause), self.assertRaisesRegex(ubench.InputError, cause):
                        arguments.add(array)
            with (
                mock.patch("ubench._device_memory._DRIVER", f"{folder}/absent.so"),
                self.assertRaises(ubench.NoGpuError),
            ):
                arguments.add(on_device(columns))

    @needs("numba")
    def test_a_numba_kernel_keeps_its_options(self) -> None:
        from numba import cuda

        def halve(target: np.ndarray) -> None:
            target[cuda.grid(1)] /= target[0]

        args = (np.ones(N, np.float32),)
        bounded = recommend(cuda.jit(launch_bounds=64)(halve), args=args, reference=64, shapes="pow2")
        self.assertEqual(max(launch.block[0] for launch in bounded.ranking), 64)
        ptx = emitted_ptx(cuda.jit(max_registers=40, fastmath=True)(halve), args=args)
        self.assertIn(".maxnreg 40", ptx)
        self.assertIn("div.approx.ftz.f32", ptx)

    @needs("cupy")
    def test_a_raw_kernel_brings_its_name_and_options(self) -> None:
        import cupy

        source = "#ifndef GIVEN\n#error no option\n#endif\n#include <cupy/complex.cuh>\n" + SCALE + GATHER
        kernel = cupy.RawKernel(source, "scale", options=("-DGIVEN", "--use_fast_math"))
        self.assertEqual(recommend(kernel).best, recommend().best)

    @needs("numba")
    def test_a_numba_kernel_takes_its_arrays_whole(self) -> None:
        from numba import cuda

        @cuda.jit
        def transpose(source: np.ndarray, target: np.ndarray) -> None:
            x, y = cuda.grid(2)
            if x < source.shape[1] and y < source.shape[0]:
                target[x, y] = source[y, x]

        arrays = np.zeros((1024, 2048), np.float32), np.zeros((2048, 1024), np.float32)
        answer = recommend(transpose, extent=(2048, 1024), args=arrays, shapes=[(32, 8), (4, 64)])
        self.assertEqual([launch.store_transactions_per_request for launch in answer.ranking], [4, 32])

    @needs("numba")
    def test_a_numba_kernel_takes_complex_and_half_scalars(self) -> None:
        from numba import cuda

        @cuda.jit
        def fill(target: np.ndarray, value: complex, _: float) -> None:
            target[cuda.grid(1)] = value

        arguments = np.zeros(N, np.complex64), np.complex64(2), np.float16(1)
        self.assertTrue(recommend(fill, args=arguments, shapes=[256]).ranking)

    @needs("torch")
    def test_a_tensor_is_an_array(self) -> None:
        import torch

        tensors = torch.zeros(N, requires_grad=True), torch.zeros(N)
        self.assertEqual(recommend(args=(*tensors, np.int32(N))).best, recommend().best)


class Files(unittest.TestCase):
    def test_a_sweep_is_columns_that_agree_with_its_model(self) -> None:
        probe = next(probe for probe in ubench.load_model("h100").probes if probe.id == "stencil3d")
        columns = ubench.load_sweep("h100")["stencil3d"]
        self.assertEqual({len(column) for column in columns.values()}, {probe.shapes_timed})
        self.assertAlmostEqual(columns["time_us"].min() / probe.best.time_us, 1, delta=0.02)
        self.assertTrue(np.isfinite(columns["dram_read_bytes"]).any())

    def test_the_sweeps_are_found_under_the_prefix_that_the_package_is_in(self) -> None:
        for packages in ("lib/python3/site-packages", "."):  # As with --user, and with --target.
            with self.subTest(packages), tempfile.TemporaryDirectory() as folder:
                prefix = Path(folder)
                shutil.copytree(Path(ubench.__file__).parent, prefix / packages / "ubench")
                (prefix / "share/ubench/sweeps").mkdir(parents=True)
                # Not the source tree's, which is the last resort.
                (prefix / "share/ubench/sweeps/h100.sweep.json").write_text("installed")
                script = "import ubench; ubench.load_sweep('h100')"
                run = subprocess.run(
                    [sys.executable, "-c", script],
                    cwd=prefix / packages,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertIn("share/ubench/sweeps/h100.sweep.json is not valid JSON", run.stderr)

    def test_devices_are_compared(self) -> None:
        self.assertIn("h200 averages", repr(ubench.compare("h100", ubench.load_model("h200"), probe="copy")))
        ported = ubench.compare("gtx480", "h100", kernel=ROOT / "docs/examples/recommend/transpose.json")
        self.assertEqual([port.to for port in ported.ports], ["h100", "gtx480"])


if __name__ == "__main__":
    unittest.main(verbosity=2)

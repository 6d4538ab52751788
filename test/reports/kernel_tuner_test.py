"""Gives what `ubench export` writes to the real Kernel Tuner.

Usage: kernel_tuner_test.py UBENCH UBENCH_TESTS
"""

import json
import tempfile
import unittest
from pathlib import Path

from samples import SHAPES, full_sweep, save, skip, small_sweep, ubench

try:
    import jsonschema
    from kernel_tuner import file_utils, tune_kernel, util
except ImportError:
    skip("kernel_tuner is not installed; .ci/run installs it")


def replay(path: Path, **options: object) -> list[dict]:
    """As docs/reference.md does it."""
    cache = json.loads(path.read_text())
    results, _ = tune_kernel(
        cache["kernel_name"],
        "",
        cache["problem_size"],
        [],
        cache["tune_params"],
        restrictions=cache["restrictions"],
        cache=str(path),
        simulation_mode=True,
        lang="CUDA",
        quiet=True,
        **options,
    )
    return results


def block(result: dict) -> tuple[int, ...]:
    return tuple(value for key, value in result.items() if key.startswith("block_size_"))


class Export(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        small_sweep(self.folder)

    def export(self, stem: str, format_name: str) -> Path:
        ubench(self.folder, "export", f"{stem}.sweep.json", "--format", format_name, "-o", "out.json")
        return self.folder / "out.json"

    def test_a_partial_sweep_replays_with_its_times_and_failures(self) -> None:
        results = {block(result): result for result in replay(self.export("sample", "kernel-tuner"))}
        times = {shape: result["time"] for shape, result in results.items() if "__error__" not in result}
        self.assertEqual(
            times,
            {(1, 32): 0.64, (16, 16): 0.08, (32, 1): 0.16, (64, 3): 0.064, (96, 2): 0.06432, (256, 1): 0.128},
        )
        self.assertIsInstance(results[32, 8]["__error__"], util.RuntimeFailedConfig)
        self.assertIsInstance(results[32, 32]["__error__"], util.InvalidConfig)

    def test_every_shape_replays_and_a_search_strategy_runs_on_them(self) -> None:
        save(self.folder, "full", full_sweep(self.folder, ["copy"]))
        path = self.export("full", "kernel-tuner")
        results = replay(path)
        self.assertEqual(sorted(map(block, results)), SHAPES)
        self.assertEqual(block(util.get_best_config(results, "time")), (64, 3, 1))
        sampled = replay(path, strategy="random_sample", strategy_options={"max_fevals": 20})
        self.assertEqual(len(sampled), 20)

    def test_kernel_tuner_can_append_to_the_cache(self) -> None:
        path = self.export("sample", "kernel-tuner")
        cache = util.read_cache(path)["cache"]
        util.store_cache("7,7", {"block_size_x": 7, "block_size_y": 7, "time": 1.0}, path, cache)
        util.close_cache(path)
        self.assertEqual(json.loads(path.read_text())["cache"].keys(), cache.keys())

    def test_the_t4_schema_accepts_the_results(self) -> None:
        version, schema = file_utils.output_file_schema("results")
        document = json.loads(self.export("sample", "t4").read_text())
        jsonschema.validate(document, schema)
        self.assertEqual(document["schema_version"], version)
        results = {block(result["configuration"]): result for result in document["results"]}
        self.assertEqual(results[64, 3]["times"]["runtimes"], [0.064, 0.063968, 0.064032])
        self.assertEqual(results[64, 3]["measurements"][0], {"name": "time", "value": 0.064, "unit": "ms"})
        self.assertEqual(results[32, 8]["invalidity"], "runtime")
        self.assertEqual(results[32, 32]["invalidity"], "constraints")
        results[32, 8]["invalidity"] = "unheard of"
        self.assertRaises(jsonschema.ValidationError, jsonschema.validate, document, schema)


if __name__ == "__main__":
    unittest.main(argv=["kernel_tuner_test"])

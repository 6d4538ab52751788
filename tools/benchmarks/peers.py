#!/usr/bin/env python3
"""Time the same copy kernel at the same shapes with ubench, Kernel Tuner and Nsight Compute, on one GPU."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from kernel_tuner import tune_kernel

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "test/kernels/copy.cu"
SIDE = 4096
ALL_SHAPES = [(x, y) for x in range(1, 1025) for y in range(1, 1024 // x + 1)]
KERNEL_TUNER_SAMPLES = 7  # Its default.
START_UP_SHAPES = 80  # Counting these alone shows what a tool costs before the further ones.

# The least that ncu can be given: each shape once, and nothing else.
LAUNCHER = """
#include <cstdlib>
int main(int argc, char** argv) {
  float* data;
  cudaMalloc(&data, 2 * sizeof(float) * SIDE * SIDE);
  for (int i = 1; i + 1 < argc; i += 2) {
    const dim3 block(atoi(argv[i]), atoi(argv[i + 1]));
    const dim3 grid((SIDE + block.x - 1) / block.x, (SIDE + block.y - 1) / block.y);
    copy<<<grid, block>>>(data, data + SIDE * SIDE, SIDE, SIDE);
  }
  return cudaDeviceSynchronize();
}
"""

Shapes = list[tuple[int, int]]


@dataclass
class Cost:
    tool: str
    shapes: int
    work_s: float  # What grows with the shapes.
    wall_s: float  # With start-up.


def timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{command[0]} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return time.perf_counter() - start, result.stdout


def sample(count: int) -> Shapes:
    return sorted(random.Random(1).sample(ALL_SHAPES, count))


def run_ubench(ubench: str, shapes: Shapes, folder: Path, *flags: object) -> tuple[float, Any, Any]:
    """Every run compiles afresh, as the peers do."""
    cache = f"XDG_CACHE_HOME={tempfile.mkdtemp(dir=folder)}"
    listed = ",".join(f"{x}x{y}" for x, y in shapes)
    command = [ubench, "tune", SOURCE.with_suffix(".json"), "--exhaustive", "--shapes", listed, *flags]
    wall_s, output = timed("env", cache, *command, "--json", "-o", folder / "sweep.json")
    return wall_s, json.loads(output), json.loads((folder / "sweep.json").read_text())["kernels"][0]


def run_kernel_tuner(shapes: Shapes, backend: str) -> tuple[Cost, dict[tuple[int, int], float]]:
    data = np.random.default_rng(1).random(SIDE * SIDE, dtype=np.float32)
    chosen = set(shapes)

    def is_chosen(block_size_x: int, block_size_y: int) -> bool:
        return (block_size_x, block_size_y) in chosen

    start = time.perf_counter()
    results, _ = tune_kernel(
        "copy",
        SOURCE.read_text(),
        (SIDE, SIDE),
        [data, np.zeros_like(data), np.int32(SIDE), np.int32(SIDE)],
        {"block_size_x": sorted({x for x, _ in shapes}), "block_size_y": sorted({y for _, y in shapes})},
        restrictions=[is_chosen],
        lang=backend,
        quiet=True,
    )
    wall_s = time.perf_counter() - start
    times_us = {(row["block_size_x"], row["block_size_y"]): 1000 * row["time"] for row in results}
    if times_us.keys() != chosen:
        sys.exit(f"Kernel Tuner timed {len(times_us)} shapes of {len(chosen)}")
    work_s = sum(row["compile_time"] + row["benchmark_time"] for row in results) / 1000
    return Cost(f"Kernel Tuner, {backend}", len(shapes), work_s, wall_s), times_us


def further_cost(tool: str, shapes: Shapes, count: Callable[[Shapes], tuple[float, float]]) -> Cost:
    """`count` gives the seconds spent on counters, and those of the whole run."""
    few_s, _ = count(shapes[:: len(shapes) // START_UP_SHAPES][:START_UP_SHAPES])
    all_s, wall_s = count(shapes)
    return Cost(tool, len(shapes), (all_s - few_s) * len(shapes) / (len(shapes) - START_UP_SHAPES), wall_s)


def run_ncu(shapes: Shapes, metrics: list[str], folder: Path, replay: str) -> Cost:
    source = folder / "launch.cu"
    source.write_text(SOURCE.read_text() + LAUNCHER)
    timed("nvcc", "-arch=native", f"-DSIDE={SIDE}", source, "-o", folder / "launch")
    command = ["ncu", "--csv", "--clock-control=none", "--cache-control=none", f"--replay-mode={replay}"]
    command += ["--metrics", ",".join(metrics), str(folder / "launch")]

    def count(some: Shapes) -> tuple[float, float]:
        wall_s, output = timed(*command, *(side for shape in some for side in shape))
        if (counted := output.count(f'"{metrics[0]}"')) != len(some):
            sys.exit(f"ncu counted {counted} shapes of {len(some)}:\n{output}")
        print(f"ncu, {replay} replay: {len(some)} shapes in {wall_s:.1f} s", file=sys.stderr, flush=True)
        return wall_s, wall_s

    return further_cost(f"ncu, {replay} replay", shapes, count)


def report(ours: list[Cost], peers: list[Cost]) -> None:
    """Each of ubench's rows is compared with the fastest peer."""
    row = "{:<32}{:>7}{:>12}{:>9}{:>15}{:>11}".format
    print(row("", "shapes", "ms a shape", "faster", "whole run, s", "faster"))
    work_s, wall_s = min(peer.work_s for peer in peers), min(peer.wall_s for peer in peers)
    for cost in peers + ours:
        gains = [f"{work_s / cost.work_s:.1f}x", f"{wall_s / cost.wall_s:.1f}x"] if cost in ours else ["", ""]
        each = f"{1000 * cost.work_s / cost.shapes:.3f}"
        print(row(cost.tool, cost.shapes, each, gains[0], f"{cost.wall_s:.1f}", gains[1]), flush=True)


def compare_timing(ubench: str, shapes: Shapes, backends: list[str], folder: Path) -> None:
    ours = []
    for samples, name in [(1, "default sampling"), (KERNEL_TUNER_SAMPLES, f"{KERNEL_TUNER_SAMPLES} samples")]:
        wall_s, result, sweep = run_ubench(ubench, shapes, folder, "--samples", samples)
        ours.append(Cost(f"ubench, {name}", len(shapes), sweep["timing_wall_s"], wall_s))
    ours.append(Cost("of that, the kernel itself", len(shapes), sweep["kernel_time_s"], wall_s))
    peers = [run_kernel_tuner(shapes, backend) for backend in backends]
    print(result["device"])
    report(ours, [cost for cost, _ in peers])
    times_us = peers[0][1]
    leaders = {tuple(row["block"][:2]): row["time_us"] for row in result["ranking"]}
    ratio = statistics.median(times_us[block] / us for block, us in leaders.items() if block in times_us)
    print(f"On ubench's leading shapes, Kernel Tuner's times are {ratio:.2f} times ubench's.\n")


def compare_counters(ubench: str, shapes: Shapes, replays: list[str], folder: Path) -> None:
    tables = []

    def count(some: Shapes) -> tuple[float, float]:
        wall_s, _, sweep = run_ubench(ubench, some, folder, "--counters", "all")
        tables.append(sweep["counters"])
        if tables[-1]["missing_reason"]:
            sys.exit(f"no counters: {tables[-1]['missing_reason']}")
        print(f"ubench: {len(some)} shapes in {tables[-1]['wall_s']:.2f} s", file=sys.stderr, flush=True)
        return tables[-1]["wall_s"], wall_s

    ours = further_cost("ubench", shapes, count)
    metrics = [metric["name"] for metric in tables[-1]["metrics"]]
    ours.tool += f", {len(metrics)} metrics, {tables[-1]['passes']} passes"
    report([ours], [run_ncu(shapes, metrics, folder, replay) for replay in replays])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ubench", default=str(ROOT / "build/bin/ubench"))
    parser.add_argument("--shapes", type=int, default=len(ALL_SHAPES), help="how many 2-D shapes to time")
    parser.add_argument("--counted", type=int, default=336, help="how many to collect counters for")
    parser.add_argument("--backends", nargs="+", default=["nvcuda"], help="Kernel Tuner's: nvcuda, cupy")
    parser.add_argument("--replays", nargs="+", default=["application", "kernel"], help="ncu's replay modes")
    arguments = parser.parse_args()
    if arguments.counted < 2 * START_UP_SHAPES:
        parser.error(f"--counted must be at least {2 * START_UP_SHAPES}")
    with tempfile.TemporaryDirectory() as scratch:
        compare_timing(arguments.ubench, sample(arguments.shapes), arguments.backends, Path(scratch))
        compare_counters(arguments.ubench, sample(arguments.counted), arguments.replays, Path(scratch))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Set the estimated models against measurements of a real GTX 680 and Tesla C2050.

docs/results.md says where the data comes from. The exit status is 1 if the GTX 680 misses a target.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().with_suffix(".cu")
LEAST_SIDE = 1024
GOOD_PICK = 1.05
TARGET_GOOD_PICKS = 0.85
TARGET_MEDIAN_ERROR = 0.30
# How a C2050 differs from a GTX 480, as recalled from NVIDIA's specification. L2 follows the clock.
C2050 = ["name=Tesla C2050", "sm_count=14", "sm_clock_mhz=1150", "dram_gb_s=144", "l2_gb_s=221"]

Row = dict[str, str]
Shape = tuple[int, ...]
Predictions = dict[Shape, dict[str, Any]]


@dataclass
class Case:
    """One kernel at one size, with the times of its shapes in any one unit."""

    measured: dict[Shape, float]
    predicted: dict[Shape, float]

    def pick(self) -> Shape:
        return min(self.predicted, key=self.predicted.__getitem__)

    def slowdown(self) -> float:
        return self.measured[self.pick()] / min(self.measured.values())

    def errors(self) -> list[float]:
        return [abs(self.predicted[block] / time - 1) for block, time in self.measured.items()]


def rows_of(file: Path) -> list[Row]:
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


def as_text(sides: Shape) -> str:
    return "x".join(map(str, sides))


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def predict(ubench: Path, kernel: str, extent: Shape, blocks: list[Shape], *flags: object) -> Predictions:
    """Fastest first."""
    where = ["--extent", as_text(extent), "--shapes", ",".join(map(as_text, blocks))]
    answer = json.loads(run(ubench, "recommend", KERNELS, "--kernel", kernel, *where, *flags, "--json"))
    return {tuple(entry["block"]): entry for entry in answer["ranking"]}


def block_of(kernel: str, side: int) -> Shape:
    return (side * side, 1, 1) if kernel == "vectorAdd" else (side, side, 1)


def predict_gtx680(ubench: Path, kernel: str, n: int, registers: str) -> Predictions:
    extent = (n,) if kernel == "vectorAdd" else (n, n)
    arguments = [f"--arg=f32[{n ** len(extent)}]"] * 3 + [f"--arg=i32={n}"]
    blocks = [block_of(kernel, side) for side in (8, 16, 32)]
    return predict(ubench, kernel, extent, blocks, "--model=gtx680", "--registers", registers, *arguments)


def transactions_agree(counters: list[Row], predictions: dict[tuple[str, int], Predictions]) -> bool:
    agree = []
    for row in counters:
        block = block_of(row["kernel"], int(row["source_dir"].removeprefix("block_")))
        entry = predictions[row["kernel"], int(row["Input Size"])][block]
        for kind in ("Load", "Store"):
            counted = row[f"Global {kind} Transactions Per Request"]
            if counted != "<OVERFLOW>":
                agree.append(float(counted) == entry[f"{kind.lower()}_transactions_per_request"])
    print(f"Transactions per request: {sum(agree)} of {len(agree)} counts are exact.")
    return all(agree)


def meets_targets(name: str, cases: list[Case]) -> bool:
    good = sum(case.slowdown() <= GOOD_PICK for case in cases)
    errors = [error for case in cases for error in case.errors()]
    worst_pick = max(case.slowdown() for case in cases) - 1
    median = statistics.median(errors)
    print(f"{name:<24}{good:>9} of {len(cases):<3}{worst_pick:>12.1%}{median:>14.1%}{max(errors):>13.1%}")
    return good >= TARGET_GOOD_PICKS * len(cases) and median <= TARGET_MEDIAN_ERROR


def check_gtx680(ubench: Path, folder: Path) -> bool:
    times: dict[tuple[str, int], dict[Shape, float]] = defaultdict(dict)
    registers = {}
    for row in rows_of(folder / "gtx680_times.csv"):
        block = (int(row["block_x"]), int(row["block_y"]), 1)
        times[row["kernel"], int(row["n"])][block] = 1e6 * float(row["median_s"])
        registers[row["kernel"]] = row["regs"]
    counters = rows_of(folder / "gtx680_counters.csv")
    sizes = times.keys() | {(row["kernel"], int(row["Input Size"])) for row in counters}
    predictions = {(kernel, n): predict_gtx680(ubench, kernel, n, registers[kernel]) for kernel, n in sizes}
    exact = transactions_agree(counters, predictions)

    cases: dict[str, list[Case]] = defaultdict(list)
    for (kernel, n), measured in times.items():
        if n >= LEAST_SIDE:
            predicted = {block: entry["time_us"] for block, entry in predictions[kernel, n].items()}
            cases[kernel].append(Case(measured, predicted))
    print(
        f"\n{'GTX 680':<24}{'picks within 5%':>16}{'worst pick':>12}{'median error':>14}{'worst error':>13}"
    )
    for kernel, own in cases.items():
        meets_targets(kernel, own)
    matrices = [case for kernel, own in cases.items() if kernel != "vectorAdd" for case in own]
    met = [
        meets_targets("the four on matrices", matrices),
        meets_targets("all", matrices + cases["vectorAdd"]),
    ]
    return exact and all(met)


def stencil_case(ubench: Path, model: Path, kernel: str, rows: list[Row]) -> Case:
    """In picoseconds a point, since each shape rounds the grid down differently."""
    case = Case({}, {})
    axes = "XY" if kernel == "j2d" else "XYZ"
    for row in rows:
        block = tuple(int(row[f"Block Size {axis}"]) for axis in "XYZ")
        extent = tuple(int(row[f"Block Size {axis}"]) * int(row[f"Num Blocks {axis}"]) for axis in axes)
        pitch = int(row["Real Size"]) + 2
        flags = ["--model", model, "--registers", row["Register Usage"], "--shared-bytes", row["Shared Size"]]
        arguments = [f"--arg=f32[{pitch ** len(axes)}]"] * 2 + [f"--arg=i32={pitch}"]
        entry = predict(ubench, kernel, extent, [block], *flags, *arguments)[block]
        points = math.prod(extent)
        case.measured[block] = 1e12 * float(row["EventElapsed"]) / int(row["Time Steps"]) / points
        case.predicted[block] = 1e6 * entry["time_us"] / points
    return case


def ranks(values: list[float]) -> list[float]:
    return [sum(other < value for other in values) + values.count(value) / 2 for value in values]


def print_trends(kernel: str, case: Case) -> None:
    measured, predicted = list(case.measured.values()), list(case.predicted.values())
    print(
        f"\nC2050 {kernel}, {len(measured)} shapes: rank correlation "
        f"{statistics.correlation(ranks(measured), ranks(predicted)):.2f}, median error "
        f"{statistics.median(case.errors()):.0%}; the pick, {as_text(case.pick())}, took "
        f"{case.slowdown() - 1:.1%} longer than the best.\n{'block x':>9}{'measured':>10}{'estimated':>11}"
        "  (median ps a point)"
    )
    for width in sorted({block[0] for block in case.measured}):
        real, estimated = (
            statistics.median(time for block, time in times.items() if block[0] == width)
            for times in (case.measured, case.predicted)
        )
        print(f"{width:>9}{real:>10.0f}{estimated:>11.0f}")


def report_c2050(ubench: Path, folder: Path) -> None:
    rows = rows_of(folder / "c2050_stencils.csv")
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "c2050.model.json"
        run(ubench, "estimate", "gtx480", "-o", model, *(f"--set={change}" for change in C2050))
        for kernel in ("j2d", "j3d"):
            print_trends(
                kernel, stencil_case(ubench, model, kernel, [r for r in rows if r["kernel"] == kernel])
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds gtx680_{times,counters}.csv and c2050_stencils.csv")
    parser.add_argument("--ubench", type=Path, default=KERNELS.parents[2] / "build/bin/ubench")
    options = parser.parse_args()
    try:
        met = check_gtx680(options.ubench, options.data)
        report_c2050(options.ubench, options.data)
    except OSError as failure:
        parser.error(str(failure))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Compare ubench's counters with Nsight Compute's, for the same kernels at the same shapes."""

import argparse
import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PROBES = ["copy:bytes=4", "stencil3d"]
SHAPES = "32x8,16x16,7x3x5,1x64x2"
# These follow from the kernel and the shape. The rest also depend on timing and on what the caches held.
EXACT = {
    "l1_load_sectors",
    "l1_store_sectors",
    "l1_load_requests",
    "l1_store_requests",
    "instructions",
}

Dim3 = tuple[int, ...]
Readings = dict[tuple[Dim3, Dim3, str], float]  # By block, grid and metric name.


def run(command: list[str]) -> None:
    # ncu writes numbers in the locale's way.
    environment = {**os.environ, "LC_ALL": "C"}
    try:
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")
    if result.returncode != 0:
        sys.exit(f"{command[0]} exited with {result.returncode}:\n{result.stdout}{result.stderr}")


def profile_command(ubench: str, probes: list[str], counters: str, folder: Path) -> list[str]:
    command = [
        ubench,
        "profile",
        "--shapes",
        SHAPES,
        "--counters",
        counters,
        "--no-ceilings",
        # By default a slow shape may be launched only once, and ncu reads the second launch.
        "--samples",
        "2",
    ]
    return [*command, *(f"--probe={probe}" for probe in probes), "-o", str(folder)]


def dim3(text: str) -> Dim3:
    return tuple(int(number) for number in re.findall(r"\d+", text))


def read_ncu(log: Path) -> Readings:
    rows = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    readings: Readings = {}
    for row in rows:
        if row["Metric Value"] != "n/a":
            launch = dim3(row["Block Size"]), dim3(row["Grid Size"]), row["Metric Name"]
            readings[launch] = float(row["Metric Value"].replace(",", ""))
    return readings


def ncu_readings(ncu: str, ubench: str, kernel: dict[str, Any], folder: Path) -> Readings:
    """ncu tells launch configurations apart but not their kernels, so each kernel gets its own run."""
    folder.mkdir()
    log = folder / "ncu.csv"
    options = {
        "--clock-control": "none",
        "--cache-control": "none",
        "--kernel-name-base": "mangled",
        "--kernel-name": kernel["kernel"]["entry"],
        # The second launch of each block and grid, which passes over the small checks that launch once.
        "--filter-mode": "per-launch-config",
        "--launch-skip": "1",
        "--launch-count": "1",
        "--metrics": ",".join(metric["name"] for metric in kernel["counters"]["metrics"]),
        "--print-units": "base",
        "--log-file": str(log),
    }
    words = [word for option in options.items() for word in option]
    try:
        run(
            [
                ncu,
                "--csv",
                *words,
                *profile_command(ubench, [kernel["kernel"]["name"]], "none", folder),
            ]
        )
    except SystemExit:
        if log.exists():  # ncu's own errors go there too.
            print(log.read_text(), file=sys.stderr)
        raise
    return read_ncu(log)


def compare(kernel: dict[str, Any], shapes: list[Dim3], readings: Readings) -> list[bool]:
    """Prints a row for each shape and metric, and returns whether each exact one agreed."""
    extent = [*kernel["kernel"]["extent"], 1, 1][:3]
    agreed = []
    for row, shape in enumerate(kernel["counters"]["shape"]):
        block = shapes[shape]
        grid = tuple(math.ceil(length / side) for length, side in zip(extent, block, strict=True))
        for metric in kernel["counters"]["metrics"]:
            ours, theirs = (
                metric["values"][row],
                readings.get((block, grid, metric["name"])),
            )
            cells = [kernel["kernel"]["name"], "x".join(map(str, block)), metric["key"]]
            print_row([*cells, shown(ours), shown(theirs), difference(ours, theirs)])
            if metric["key"] in EXACT:
                agreed.append(ours is not None and ours == theirs)
    return agreed


def shown(value: float | None) -> str:
    return "missing" if value is None else f"{value:.2f}".removesuffix(".00")


def difference(ours: float | None, theirs: float | None) -> str:
    if ours is None or theirs is None:
        return "-"
    if ours == theirs:
        return "0"
    return f"{ours / theirs - 1:+.2%}" if theirs else "-"


def print_row(cells: list[str]) -> None:
    print("{:<14}{:<9}{:<19}{:>13}{:>13}{:>12}".format(*cells))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ubench",
        default=str(Path(__file__).resolve().parents[2] / "build/bin/ubench"),
    )
    parser.add_argument("--ncu", default="ncu")
    arguments = parser.parse_args()

    agreed = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(profile_command(arguments.ubench, PROBES, "all", folder))
        sweep = json.loads(next(folder.glob("*.sweep.json")).read_text())
        shapes = list(zip(*(sweep["shapes"][axis] for axis in "xyz"), strict=True))
        print(sweep["device"]["name"])
        print_row(["probe", "block", "metric", "ubench", "ncu", "difference"])
        for index, kernel in enumerate(sweep["kernels"]):
            if reason := kernel["skipped_reason"] or kernel["counters"]["missing_reason"]:
                sys.exit(f"{kernel['kernel']['name']} has no counters: {reason}")
            readings = ncu_readings(arguments.ncu, arguments.ubench, kernel, folder / str(index))
            agreed += compare(kernel, shapes, readings)
    print(f"{sum(agreed)} of {len(agreed)} counts of L1 sectors, L1 requests and instructions are equal")
    return 0 if agreed and all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Set the estimated models against sweeps of shapes on a real C2075, RTX 2070 Super, A100 and A6000.

docs/results.md says where the data comes from. The exit status is 1 if the picks miss their targets.
"""

import argparse
import json
import statistics
import struct
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from older_devices import Case, Shape, as_text, ranks, rows_of, run

KERNELS = Path(__file__).resolve().with_suffix(".cu")
TARGET_MEAN, TARGET_WORST = 0.97, 0.90
# Each card as a bundled model and its changes. Both PolyBench sets were built with -dlcm=cg, which skips L1.
CARDS = {
    "c2075": ["c2075", "l1_caches_loads=false"],
    "rtx2070super": ["rtx2070super", "l1_caches_loads=false"],
    # mt4g's clock, and gpu-benches' rate for the 40 GB card.
    "NVIDIA A100-PCIE-40GB": ["a100", "memory_clock_mhz=1215", "dram_gb_s=1555", "dram_read_gb_s=1500"],
    "NVIDIA RTX A6000": ["a6000"],
}


def save_shifts(path: Path) -> None:
    frequencies = [1425 + 0.1953125 * channel for channel in range(1536)]
    shifts = [4148.808 * (own**-2 - frequencies[-1] ** -2) / 4.096e-5 for own in frequencies]
    header = b"{'descr': '<f4', 'shape': (1536,), }"
    path.write_bytes(
        b"\x93NUMPY\x01\x00" + struct.pack(f"<H{len(header)}s1536f", len(header), header, *shifts)
    )


def problem_of(kernel: str, n: int, shifts: Path) -> list[str]:
    if kernel == "dedispersion":
        extent, arguments = "25000x2048", ["u8[1536*25650+4096]", "f32[X*Y]", f"@{shifts}"]
    elif kernel.startswith("matvec"):
        extent, arguments = str(n), ["f32[X*X]", "f32[X]", "f32[X]", "i32=X"]
    else:
        extent, arguments = f"{n}x{n}", ["f32[X*Y]"] * (3 if kernel == "gemm" else 2) + ["i32=X"]
    return ["--kernel", kernel, "--extent", extent, *(f"--arg={one}" for one in arguments)]


def measurements(folder: Path) -> dict[tuple[str, str, int], dict[Shape, float]]:
    times: dict[tuple[str, str, int], dict[Shape, float]] = defaultdict(dict)
    for row in rows_of(folder / "polybench_shapes.csv") + rows_of(folder / "dedispersion_shapes.csv"):
        if row["gpu"] in CARDS:
            key = row["gpu"], row.get("kernel", "dedispersion"), int(row.get("n", 0))
            times[key][int(row["block_x"]), int(row["block_y"]), 1] = float(row["time_us"])
    return times


def predicted_case(ubench: Path, model: Path, problem: list[str], measured: dict[Shape, float]) -> Case:
    flags = ["--shapes", ",".join(map(as_text, measured)), "--top", len(measured), "--variants", "none"]
    answer = json.loads(run(ubench, "recommend", KERNELS, "--model", model, *problem, *flags, "--json"))
    return Case(measured, {tuple(entry["block"]): entry["time_us"] for entry in answer["ranking"]})


def print_row(card: str, name: str, case: Case) -> None:
    best = min(case.measured.values())
    usual = case.measured.get((16, 16, 1)) or case.measured.get((256, 1, 1))
    measured = [case.measured[block] for block in case.predicted]
    correlation = statistics.correlation(ranks(measured), ranks(list(case.predicted.values())))
    ratio = statistics.median(time / case.measured[block] for block, time in case.predicted.items())
    print(
        f"{CARDS[card][0]:<13}{name:<20}{len(measured):>7}{as_text(case.pick()[:2]):>8}"
        f"{1 / case.slowdown():>9.3f}"
        f"{f'{best / usual:.3f}' if usual else '-':>8}{correlation:>13.2f}{ratio:>12.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds polybench_shapes.csv and dedispersion_shapes.csv")
    parser.add_argument("--ubench", type=Path, default=KERNELS.parents[2] / "build/bin/ubench")
    options = parser.parse_args()
    picks = []
    print("model        kernel               shapes    pick  of best   usual  correlation  time ratio")
    with tempfile.TemporaryDirectory() as scratch:
        model, shifts = Path(scratch) / "card.model.json", Path(scratch) / "shifts.npy"
        save_shifts(shifts)
        for (card, kernel, n), measured in measurements(options.data).items():
            start, *changes = CARDS[card]
            run(options.ubench, "estimate", start, "-o", model, *(f"--set={one}" for one in changes))
            case = predicted_case(options.ubench, model, problem_of(kernel, n, shifts), measured)
            print_row(card, f"{kernel} {n or ''}", case)
            picks.append(1 / case.slowdown())
    mean = statistics.geometric_mean(picks)
    print(f"Picks reach {mean:.3f} of the best (geometric mean), and {min(picks):.3f} at worst.")
    sys.exit(0 if mean >= TARGET_MEAN and min(picks) >= TARGET_WORST else 1)


if __name__ == "__main__":
    main()

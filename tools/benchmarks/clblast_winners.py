#!/usr/bin/env python3
"""Set the estimated models against the winners of CLBlast's tuners on four cards.

docs/results.md says where the data comes from. There is no target to miss, since the data has no times.
"""

import argparse
import itertools
import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from older_devices import Row, Shape, as_text, ranks, rows_of, run
from real_cards import CARDS

KERNELS = Path(__file__).resolve().with_suffix(".cu")
CLBLAST_CARDS = {
    "GeForce GTX 480": ["gtx480"],
    "GeForce GTX 680": ["gtx680"],
    "NVIDIA GeForce RTX 4090": ["rtx4090"],
    "A100-PCIE-40GB": CARDS["NVIDIA A100-PCIE-40GB"],
}
# The default sizes of CLBlast's tuners, and what NVIDIA's OpenCL allows a block.
SIDE, LENGTH = 1024, 4096 * 1024
MAX_THREADS, MAX_SHARED_BYTES = 1024, 48 * 1024


@dataclass(frozen=True)
class Launch:
    kernel: str
    block: Shape
    grid: Shape
    arguments: tuple[str, ...]
    shared_bytes: int = 0


def arguments_of(buffers: list[int], *integers: int) -> tuple[str, ...]:
    return *(f"f32[{length}]" for length in buffers), *(f"i32={value}" for value in integers)


# The values that CLBlast's tuners try, and the baseline's, in the order of its database.
TUNABLES: dict[str, tuple[list[Shape], Shape]] = {
    "copy": ([(8, 16, 32), (8, 16, 32), (1, 2, 4, 8), (1, 2, 4, 8)], (16, 16, 1, 1)),
    "pad": ([(8, 16, 32), (8, 16, 32), (1, 2, 4), (1, 2, 4)], (16, 16, 1, 1)),
    "transpose": ([(4, 8, 16, 32, 64), (0, 1), (0, 1), (1, 2, 4, 8, 16)], (16, 1, 0, 1)),
    "padtranspose": ([(0, 1), (8, 16, 32, 64), (1, 2, 4, 8, 16)], (1, 16, 1)),
    "xaxpy": ([(1, 2, 4, 8), (64, 128, 256, 512, 1024, 2048), (1, 2, 4, 8)], (1, 256, 1)),
}


def time_us(ubench: Path, model: object, launch: Launch) -> float:
    """Infinite if the device cannot launch it. A launch is its own reference, so it needs no proof."""
    block = as_text(launch.block)
    extent = as_text(tuple(side * count for side, count in zip(launch.block, launch.grid, strict=True)))
    only_this = " && ".join(f"{axis} == {side}" for axis, side in zip("xyz", launch.block, strict=False))
    flags = ["--kernel", launch.kernel, "--extent", extent, "--grid", ",".join(map(str, launch.grid))]
    flags += ["--reference", block, "--shapes", block, "--where", only_this, "--variants", "none"]
    flags += ["--shared-bytes", str(launch.shared_bytes), *(f"--arg={one}" for one in launch.arguments)]
    try:
        answer = json.loads(run(ubench, "recommend", KERNELS, "--model", model, *flags, "--json"))
    except SystemExit as failure:
        if "no block can launch" in str(failure):
            return math.inf
        raise
    (entry,) = answer["ranking"]
    return float(entry["time_us"])


def clblast_launch(kernel: str, setting: Shape) -> Launch:
    matrices = [SIDE**2] * 2
    if kernel == "copy":
        x, y, width, rows = setting
        grid = SIDE // (x * width), SIDE // (y * rows)
        return Launch(f"copy<{rows}, {width}>", (x, y), grid, arguments_of(matrices, SIDE))
    if kernel == "pad":
        x, y, columns, rows = setting
        grid = SIDE // (x * columns), SIDE // (y * rows)
        return Launch(f"pad<{columns}, {rows}>", (x, y), grid, arguments_of(matrices, SIDE, SIDE))
    if kernel == "xaxpy":
        width, x, items = setting
        return Launch(
            f"xaxpy<{items}, {width}>", (x,), (LENGTH // (x * width * items),), arguments_of([LENGTH] * 2)
        )
    if kernel == "transpose":
        x, padding, diagonal, items = setting
        pitch, arguments = (x + padding) * items, arguments_of(matrices, SIDE, padding, diagonal)
    else:
        padding, x, items = setting
        pitch, arguments = x * items + padding, arguments_of(matrices, SIDE, padding)
    return Launch(f"{kernel}<{items}>", (x, x), (SIDE // (x * items),) * 2, arguments, 4 * x * items * pitch)


def legal_launches(kernel: str) -> Iterator[tuple[Shape, Launch]]:
    for setting in itertools.product(*TUNABLES[kernel][0]):
        launch = clblast_launch(kernel, setting)
        if math.prod(launch.block) <= MAX_THREADS and launch.shared_bytes <= MAX_SHARED_BYTES:
            yield setting, launch


def steps_from_baseline(kernel: str, setting: Shape) -> float:
    choices, baseline = TUNABLES[kernel]
    return sum(
        abs(values.index(own) - values.index(usual))
        for values, own, usual in zip(choices, setting, baseline, strict=True)
    )


def share_ahead(winner: Shape, costs: dict[Shape, float]) -> float:
    """Of the other settings, with a tie as a half: 0 is right, and chance gives 0.5."""
    return (ranks(list(costs.values()))[list(costs).index(winner)] - 0.5) / (len(costs) - 1)


@dataclass
class WinnerScore:
    ahead: float
    ahead_by_baseline: float
    extra_time: float
    is_picks_block: bool
    is_baselines_block: bool


def score_winner(ubench: Path, model: Path, kernel: str, winner: Shape) -> WinnerScore:
    launches = dict(legal_launches(kernel))
    times = {setting: time_us(ubench, model, launch) for setting, launch in launches.items()}
    times = {setting: time for setting, time in times.items() if time < math.inf or setting == winner}
    pick = min(times, key=times.__getitem__)
    score = WinnerScore(
        share_ahead(winner, times),
        share_ahead(winner, {setting: steps_from_baseline(kernel, setting) for setting in times}),
        times[winner] / times[pick] - 1,
        launches[winner].block == launches[pick].block,
        launches[winner].block == launches[TUNABLES[kernel][1]].block,
    )
    print(
        f"{kernel:<14}{len(times):>8}{' '.join(map(str, winner)):>12}{' '.join(map(str, pick)):>12}"
        f"{score.ahead:>7.0%}{score.ahead_by_baseline:>13.0%}{score.extra_time:>12.1%}"
    )
    return score


def mean_and_median(shares: list[float]) -> str:
    return f"{statistics.mean(shares):.0%} (median {statistics.median(shares):.0%})"


def print_summary(scores: list[WinnerScore]) -> None:
    print(
        f"Settings ahead of the winner: {mean_and_median([one.ahead for one in scores])} by the estimate, "
        f"{mean_and_median([one.ahead_by_baseline for one in scores])} by nearness to the baseline.\n"
        f"The winner's estimated time over the pick's: "
        f"{mean_and_median([one.extra_time for one in scores])}.\n"
        f"Its block is the pick's in {sum(one.is_picks_block for one in scores)} of {len(scores)}, "
        f"and 16x16 or 256 in {sum(one.is_baselines_block for one in scores)}."
    )


def report_clblast(ubench: Path, rows: list[Row]) -> None:
    scores = []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "card.model.json"
        for card, (start, *changes) in CLBLAST_CARDS.items():
            if not (winners := [row for row in rows if row["gpu"] == card]):
                continue
            run(ubench, "estimate", start, "-o", model, *(f"--set={one}" for one in changes))
            print(f"\n{card}\nkernel        settings      winner        pick  ahead  by baseline  extra time")
            own = [
                score_winner(ubench, model, row["kernel"], tuple(map(int, row["parameters"].split())))
                for row in winners
            ]
            print_summary(own)
            scores += own
    print("\nAll cards")
    print_summary(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds clblast_winners.csv")
    parser.add_argument("--ubench", type=Path, default=KERNELS.parents[2] / "build/bin/ubench")
    options = parser.parse_args()
    try:
        report_clblast(options.ubench, rows_of(options.data / "clblast_winners.csv"))
    except OSError as failure:
        parser.error(str(failure))


if __name__ == "__main__":
    main()

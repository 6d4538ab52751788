#!/usr/bin/env python3
"""Print what a profile cost and, given a second sweep of the same device, how well the two runs agree."""

import argparse
import itertools
import json
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Shape = tuple[int, ...]
Times = dict[Shape, float]  # Each shape's median, in microseconds.
Json = dict[str, Any]
FULL_SAMPLES = 15  # What a profile's leaders get.


@dataclass
class Run:
    costs: dict[str, str]
    flags: list[str]
    times: dict[str, Times]  # By probe.
    samples: dict[str, dict[Shape, list[float]]]
    in_part: dict[str, set[Shape]]  # The shapes that were timed on a part of the extent.
    device: str
    conditions: Json  # What must be equal for two runs' times to be comparable.


def samples_of(timings: Json, shapes: list[Shape]) -> dict[Shape, list[float]]:
    deltas = {row: delta for row, delta in enumerate(timings["first_ticks_delta"]) if delta is not None}
    ticks = {row: [first] for row, first in zip(deltas, itertools.accumulate(deltas.values()), strict=True)}
    further = iter(timings["further"]["ticks"])
    for row, count in zip(timings["further"]["shape"], timings["further"]["count"], strict=True):
        ticks[row] += itertools.islice(further, count)
    return {shapes[row]: [tick * timings["tick_ns"] / 1000 for tick in own] for row, own in ticks.items()}


def timed_in_part(timings: Json, shapes: list[Shape]) -> set[Shape]:
    masks = timings.get("in_part")
    return {shape for row, shape in enumerate(shapes) if masks and masks[row // 32] >> row % 32 & 1}


def ratio_of_sums(parts: dict[str, tuple[float, float]], unit: str) -> str:
    """Over all probes, then for the worst."""
    parts = {name: part for name, part in parts.items() if part[1] > 0}
    if not parts:
        return "not measured"
    overall = sum(top for top, _ in parts.values()) / sum(bottom for _, bottom in parts.values())
    worst, name = max((top / bottom, name) for name, (top, bottom) in parts.items())
    return f"{overall:.3f}{unit} (worst {worst:.3f}{unit}, {name})"


def dram_against_memcpy(figures: Json) -> str:
    copy, memcpy = figures.get("dram_copy_gb_s"), figures.get("memcpy_gb_s")
    return f"{copy / memcpy:.1%} ({copy:.0f} of {memcpy:.0f} GB/s)" if copy and memcpy else "not measured"


def costs_of(sweep: Json, probes: dict[str, Json], size: int) -> dict[str, str]:
    timing = {name: (probe["timing_wall_s"], probe["kernel_time_s"]) for name, probe in probes.items()}
    tables = {name: probe["counters"] for name, probe in probes.items()}
    counting = {name: (1000 * t["wall_s"], len(t["shape"]) * t["passes"]) for name, t in tables.items()}
    repeats = sum(probe["stability"]["remeasured_batches"] for probe in probes.values())
    return {
        "wall time": f"{sweep['run']['wall_s']:.1f} s",
        "file size": f"{size / 1e6:.2f} MB",
        "timing wall / kernel time": ratio_of_sums(timing, "x"),
        "counters, a shape a pass": ratio_of_sums(counting, " ms"),
        "DRAM copy / memcpy": dram_against_memcpy(sweep["ceilings"]["figures"]),
        "batches measured again": str(repeats),
    }


def flags_of(name: str, probe: Json) -> list[str]:
    skipped = probe["skipped_reason"]
    return [
        f"{name}: {flag}" for flag in probe["stability"]["flags"] + [f"skipped: {skipped}"] * bool(skipped)
    ]


def read_run(path: Path) -> Run:
    text = path.read_bytes()
    sweep = json.loads(text)
    if sweep["format"] != "ubench-sweep" or sweep["format_version"] not in (1, 2, 3):
        raise ValueError(
            f"it is {sweep['format']} version {sweep['format_version']}, not ubench-sweep 1 to 3"
        )
    shapes = list(zip(*(sweep["shapes"][axis] for axis in "xyz"), strict=True))
    probes = {probe["kernel"]["name"]: probe for probe in sweep["kernels"]}
    samples = {name: samples_of(probe["timings"], shapes) for name, probe in probes.items()}
    times = {
        name: {shape: statistics.median(us) for shape, us in own.items()} for name, own in samples.items()
    }
    return Run(
        costs={"times": f"{sum(map(len, times.values()))} in {len(probes)} probes"}
        | costs_of(sweep, probes, len(text)),
        flags=[flag for name, probe in probes.items() for flag in flags_of(name, probe)],
        times=times,
        samples=samples,
        in_part={name: timed_in_part(probe["timings"], shapes) for name, probe in probes.items()},
        device=sweep["device"]["name"],
        conditions={"device": sweep["device"]["name"], "cache state": sweep["run"]["options"]["cache"]}
        | {f"extent of {name}": probe["kernel"]["extent"] for name, probe in probes.items()},
    )


def print_run(path: Path, run: Run) -> None:
    print(f"{path}: {run.device}")
    for label, figure in (run.costs | {"flags": str(len(run.flags))}).items():
        print(f"  {label:<28}{figure}")
    for flag in run.flags:
        print(f"    {flag}")


@dataclass
class Agreement:
    probe: str
    differences: list[float]  # By shape, as a share of the smaller time.
    bests: list[str]
    losses: list[float]  # How much slower each run's best shape is than the other's, in the other run.
    best_difference: float  # Between the two runs' best times.


def agreement(probe: str, first: Times, second: Times) -> Agreement:
    shapes = sorted(first.keys() & second.keys())
    one, two = (min(shapes, key=times.__getitem__) for times in (first, second))
    return Agreement(
        probe,
        [abs(first[shape] - second[shape]) / min(first[shape], second[shape]) for shape in shapes],
        ["x".join(map(str, shape)) for shape in (one, two)],
        [second[one] / second[two] - 1, first[two] / first[one] - 1],
        max(first[one] / second[two], second[two] / first[one]) - 1,
    )


def compare(first: Run, second: Run) -> list[Agreement]:
    for key, value in first.conditions.items():
        if second.conditions.get(key, value) != value:
            raise ValueError(f"the {key} differs: {value} and {second.conditions[key]}")
    probes = [name for name, times in first.times.items() if times.keys() & second.times.get(name, {}).keys()]
    if not probes:
        raise ValueError("no probe was timed at the same shape in both")
    return [agreement(name, first.times[name], second.times[name]) for name in probes]


def print_agreement(rows: list[Agreement]) -> None:
    differences = [difference for row in rows for difference in row.differences]
    worst, probe = max((statistics.median(row.differences), row.probe) for row in rows)
    print(f"Both runs: {len(differences)} times in {len(rows)} probes")
    print(f"  {'median difference':<28}{statistics.median(differences):.2%} (worst {worst:.2%}, {probe})")
    for name, gaps in [
        ("best times within 2%", [row.best_difference for row in rows]),
        ("best shapes within 2%", [max(row.losses) for row in rows]),
    ]:
        print(f"  {name:<28}{sum(gap <= 0.02 for gap in gaps)} of {len(rows)} (worst {max(gaps):.2%})")
    line = f"  {{:<{max(len('probe'), *(len(row.probe) for row in rows))}}}" + "{:>12}" * 5
    print(line.format("probe", "best of 1", "loses in 2", "best of 2", "loses in 1", "median diff"))
    for row in sorted(rows, key=lambda row: -max(row.losses)):
        losses = [f"{loss:.2%}" for loss in row.losses]
        median = f"{statistics.median(row.differences):.2%}"
        print(line.format(row.probe, row.bests[0], losses[0], row.bests[1], losses[1], median))


def print_parts(first: Run, second: Run) -> None:
    """Times that one run took on a part of the extent and the other on the whole."""
    errors = [
        abs(run.times[name][shape] / other.times[name][shape] - 1)
        for run, other in itertools.permutations([first, second])
        for name in run.in_part.keys() & other.in_part.keys()
        for shape in run.in_part[name] & other.times[name].keys() - other.in_part[name]
    ]
    if errors:
        within = sum(error <= 0.05 for error in errors) / len(errors)
        print(
            f"Parts against wholes: {len(errors)}, median error {statistics.median(errors):.2%}, "
            f"{within:.1%} within 5%"
        )


def shown_blocks(ubench: str, model: Path) -> dict[str, Shape]:
    """From the table of probes that `show` prints: a heading for each family, and a row for each probe."""
    shown = subprocess.run([ubench, "show", model], capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"(?m)^    \S* +(\d+(?:x\d+)*) +[\d,.]+ [µm]s .*[%-]$", shown)
    probes = json.loads(model.read_bytes())["probes"]
    names = [probe["id"] for probe in probes if not probe.get("skipped_reason")]
    return {name: (*map(int, row.split("x")), 1, 1)[:3] for name, row in zip(names, rows, strict=True)}


def print_shown(blocks: dict[str, Shape], other: Run) -> None:
    losses = sorted(
        (times[blocks[name]] / min(times.values()) - 1, name)
        for name, times in other.times.items()
        if name in blocks
    )
    far = [f"{name} {loss:.1%}" for loss, name in losses if loss > 0.02]
    print(
        f"Shown blocks within 2% of the second run's best: {len(losses) - len(far)} of {len(losses)}",
        *far,
        sep="\n  ",
    )
    # Where samples fall in two modes, the least of many medians is the faster mode's. Means do not jump.
    near = 0
    for _, name in losses:
        samples = other.samples[name]
        means = [statistics.fmean(us) for us in samples.values() if len(us) >= FULL_SAMPLES]
        near += statistics.fmean(samples[blocks[name]]) <= 1.02 * min(means, default=0)
    print(f"By means, against the shapes with {FULL_SAMPLES} samples or more: {near} of {len(losses)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("second", type=Path, nargs="?")
    parser.add_argument(
        "--model", type=Path, help="of the first sweep: look its shown blocks up in the second"
    )
    parser.add_argument("--ubench", default="ubench")
    arguments = parser.parse_args()

    runs = []
    for path in filter(None, [arguments.sweep, arguments.second]):
        try:
            runs.append(read_run(path))
        except KeyError as error:
            parser.error(f"cannot read {path} as a sweep: it lacks the key {error}")
        except (OSError, ValueError, TypeError, IndexError) as error:
            parser.error(f"cannot read {path} as a sweep: {error}")
        print_run(path, runs[-1])
    if len(runs) == 2:
        try:
            print_agreement(compare(*runs))
        except ValueError as error:
            parser.error(f"the runs cannot be compared: {error}")
        print_parts(*runs)
        if arguments.model:
            print_shown(shown_blocks(arguments.ubench, arguments.model), runs[1])


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Tune whole programs, and hold each plan to what it promised. It needs a GPU.

The list is JSON: [{"name": "app", "folder": "app/", "command": ["./app", "4096"], "results": "PASS|FAIL"}].
`folder` is relative to the list, and the other keys are optional.
`results` matches the parts of the output that must not change.
`timer` matches the times that the program prints, which leave out its start-up.
`other_sizes` are commands that run the same program at sizes that it is not tuned at.

All that a program copies from the device is compared too, in a run with the plan and one without.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
MOST_SLOWDOWN = 1.01
CLEAR_GAIN = 1.05
MOST_PROMISE_ERROR = 0.05
KERNEL_BUDGET_S = 3
MOST_OVERHEAD_US = 0.2
MOST_START_MS = 10
OVERHEAD_PAIRS = 15

Json = dict[str, Any]


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode != 0:
        raise RuntimeError(f"{command} ended with status {run.returncode}: {run.stderr[-500:]}")
    return time.perf_counter() - start, run.stdout


def compare_copies(ubench: str, command: list[str], applied: list[str], folder: Path) -> str:
    """Whether the copies are the "same" under the plan, "DIFFER", "vary" without it, or are "none"."""
    variables = os.environ | {
        "CUDA_INJECTION64_PATH": str(Path(ubench).with_name("libubench_copy_digest.so"))
    }

    def digests(words: list[str]) -> list[bytes]:
        run = subprocess.run(words, cwd=folder, env=variables, capture_output=True, check=False)
        return re.findall(rb"copied [1-9]\d* bytes, digest \w+", run.stderr)

    own = digests(command)
    if not own:
        return "none"
    if digests(applied) == own:
        return "same"
    return "DIFFER" if digests(command) == own else "vary"


def saved_plan(entries: list[Json], path: Path) -> str:
    plan = {"format": "ubench-plan", "format_version": 3, "entries": entries}
    path.write_text(json.dumps(plan))
    return str(path)


def kernel_gains(plan: Json, before: Json, after: Json) -> list[Json]:
    """The times are those of the program's own launches, which `apply` names as they were asked for."""

    def time_us(run: Json, kernel: Json) -> float:
        key = kernel["entry"], kernel["launch"]["block"]
        return float(
            sum(
                own["time_us"]
                for own in run["kernels"]
                if own["launch"] and (own["entry"], own["launch"]["block"]) == key
            )
        )

    return [
        {
            "kernel": kernel["kernel"],
            "promised": kernel["better"]["gain"],
            "measured": time_us(before, kernel) / new if (new := time_us(after, kernel)) else None,
        }
        for kernel in plan["kernels"]
        if kernel["better"]
    ]


def measure(ubench: str, program: Json, folder: Path, out: Path, repeats: int, timed_repeats: int) -> Json:
    command = program["command"]

    def under(*words: str, own: list[str] = command) -> list[str]:
        return [ubench, *words, "--", *own]

    def kernel_times(own: list[str]) -> tuple[Json, Json]:
        """With no entries and with the plan's: of each, the run that is in the middle."""
        runs = [
            [
                json.loads(timed(under("apply", "--json", "--time", path, own=own), folder)[1])
                for path in paths
            ]
            for paths in [(saved_plan([], out / "empty.json"), str(out))] * timed_repeats
        ]
        before, after = (
            sorted(side, key=lambda run: run["gpu_time_us"])[timed_repeats // 2]
            for side in zip(*runs, strict=True)
        )
        return before, after

    tune_s, printed = timed(under("tune", "--json", "-o", str(out)), folder)
    plan = json.loads(printed)
    alone, applied = [], []
    # With no entries, `apply` runs the program alone.
    for _ in range(repeats if plan["entries"] else 1):
        alone.append(timed(command, folder))
        applied.append(timed(under("apply", str(out)), folder) if plan["entries"] else alone[-1])
    copies = compare_copies(ubench, command, under("apply", str(out)), folder) if plan["entries"] else "same"
    results = [re.findall(program.get("results", "^"), output) for _, output in alone + applied]
    if not results[0]:
        raise RuntimeError(f"nothing in its output matches {program['results']}")
    before, after = kernel_times(command) if plan["entries"] else (plan, plan)
    alone_s, applied_s = (statistics.median(wall_s for wall_s, _ in runs) for runs in (alone, applied))
    own_alone, own_applied = (
        statistics.median(
            sum(map(float, re.findall(program.get("timer", "(?!)"), output))) for _, output in runs
        )
        for runs in (alone, applied)
    )
    return {
        "name": program["name"],
        "has_same_results": all(own == results[0] for own in results) and copies != "DIFFER",
        "copies": copies,
        "outputs": [[output[-4000:] for _, output in runs] for runs in (alone, applied)],
        "first_results": [own[:16] for own in results],
        "promised_gain": plan["predicted_kernel_gain"],
        "kernel_gain": before["gpu_time_us"] / after["gpu_time_us"],
        "alone_s": alone_s,
        "run_gain": alone_s / applied_s,
        "timer_gain": own_alone / own_applied if own_applied else math.nan,
        "tune_s": tune_s,
        "allowed_s": 2 * alone_s + KERNEL_BUDGET_S * sum(own["was_timed"] for own in plan["kernels"]),
        "searched": sum(own["share"] for own in plan["kernels"] if own["was_timed"]),
        "other_sizes": [
            {"gain": old["gpu_time_us"] / new["gpu_time_us"], "entries": new["entries"]}
            for old, new in map(kernel_times, program.get("other_sizes", []))
        ],
        "entries": after["entries"],
        "kernels": kernel_gains(plan, before, after),
        "plan": plan,
    }


def overheads(ubench: str, scratch: Path) -> tuple[float, float]:
    """What `apply` adds to a launch in microseconds, and to a start in milliseconds: medians of pairs.

    A plan changes each launch of an empty kernel to itself, so only the change's own cost is left.
    """
    command = [str(Path(ubench).with_name("ubench_programs")), "launch_rate", "20"]
    timed([ubench, "capture", "--max-bytes", "0", "-o", str(scratch), "--", *command], scratch.parent)
    group = json.loads(next(scratch.glob("*/launches.json")).read_text())["groups"][0]
    key, launches = group["launch"], group["launches"]
    entry = {"gain": 2, "match": key | {"assumes": []}, "launch": key | {"extra_arguments": []}}
    changed = [ubench, "apply", saved_plan([entry], scratch / "plan.json"), "--", *command]
    pairs = [(timed(command, scratch), timed(changed, scratch)) for _ in range(OVERHEAD_PAIRS)]
    launch_us = statistics.median(float(applied[1]) - float(alone[1]) for alone, applied in pairs)
    run_ms = statistics.median(1000 * (applied[0] - alone[0]) for alone, applied in pairs)
    return launch_us, run_ms - launch_us * launches / 1000


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("list", type=Path)
    parser.add_argument("--ubench", type=Path, default=ROOT / "build/bin/ubench")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs alone and under `apply`; the median counts"
    )
    parser.add_argument("--timed-repeats", type=int, default=3, help="the same, for the kernels' times")
    parser.add_argument("--json", type=Path, help="save every figure and plan here")
    parser.add_argument("--plans", type=Path, help="keep each plan, with its code and page, in a folder here")
    parser.add_argument(
        "--only", nargs="+", metavar="NAME", help="just these programs, and not the cost of a launch"
    )
    flags = parser.parse_args()
    ubench = str(flags.ubench.resolve())
    rows, has_missed = [], False
    print(
        "program           results copies  promised  kernels     run   timer   alone    tune  allowed  searched"
        "  other sizes"
    )
    for program in json.loads(flags.list.read_text()):
        if flags.only and program["name"] not in flags.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                row = measure(
                    ubench,
                    program,
                    flags.list.parent / program["folder"],
                    Path(scratch),
                    flags.repeats,
                    flags.timed_repeats,
                )
            except RuntimeError as failure:
                print(f"{program['name']:<17} {failure}", flush=True)
                has_missed = True
                continue
            if flags.plans:
                shutil.copytree(
                    scratch, flags.plans / row["name"], ignore=shutil.ignore_patterns("*.capture", "*.array")
                )
        rows.append(row)
        has_missed |= not row["has_same_results"] or row["run_gain"] < 1 / MOST_SLOWDOWN
        has_missed |= row["tune_s"] > row["allowed_s"]
        print(
            "{name:<17} {0:<7} {copies:<6} {promised_gain:8.3f}x {kernel_gain:7.3f}x {run_gain:6.3f}x {timer_gain:6.3f}x "
            "{alone_s:6.1f}s {tune_s:6.1f}s {allowed_s:7.1f}s {searched:9.1%}".format(
                "same" if row["has_same_results"] else "DIFFER", **row
            ),
            *(f"{size['gain']:6.3f}x" for size in row["other_sizes"]),
            flush=True,
        )
        if flags.json:
            flags.json.write_text(json.dumps(rows))
    if rows:
        mean = statistics.geometric_mean(row["kernel_gain"] for row in rows)
        median = statistics.median(row["kernel_gain"] for row in rows)
        gaining = sum(row["kernel_gain"] >= CLEAR_GAIN for row in rows)
        kept = sum(abs(row["promised_gain"] / row["kernel_gain"] - 1) <= MOST_PROMISE_ERROR for row in rows)
        print(
            f"Kernel time: geometric mean {mean:.3f}x, median {median:.3f}x, {gaining} of {len(rows)} gain 5%"
        )
        print(f"{kept} promises are within 5% of what was measured")
    if flags.only:
        return int(has_missed)
    with tempfile.TemporaryDirectory() as scratch:
        overhead_us, start_ms = overheads(ubench, Path(scratch))
    print(f"`apply` adds {overhead_us:.2f} us to a launch, and {start_ms:.1f} ms to a start")
    return int(has_missed or overhead_us > MOST_OVERHEAD_US or start_ms > MOST_START_MS)


if __name__ == "__main__":
    sys.exit(main())

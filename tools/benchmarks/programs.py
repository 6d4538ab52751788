#!/usr/bin/env python3
"""Tune whole programs, and hold each plan to what it promised. It needs a GPU.

The list is JSON: [{"name": "app", "folder": "app/", "command": ["./app", "4096"], "results": "PASS|FAIL"}].
`folder` is relative to the list, and the other keys are optional.
`results` matches the parts of the output that must not change.
`timer` matches the times that the program prints, which leave out its start-up.
`other_sizes` are commands that run the same program at sizes that it is not tuned at.

Kernel times come from runs under observer.cpp, in which all that is copied from the device is compared too.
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
from typing import Any, NamedTuple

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


class Observed(NamedTuple):
    kernel_us: float
    copies: list[str]
    output: str


def observed(ubench: str, command: list[str], folder: Path) -> Observed:
    observer = {"CUDA_INJECTION64_PATH": str(Path(ubench).with_name("libubench_observer.so"))}
    run = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | observer,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    reports = re.findall(r"observed (\S+) us of kernels, and (\d+) bytes with digest (\w+)", run.stderr)
    if run.returncode != 0 or not reports:
        raise RuntimeError(f"{command} was not observed, or failed: {run.stderr[-500:]}")
    kernel_us = sum(float(time_us) for time_us, _, _ in reports)
    if kernel_us == 0:
        raise RuntimeError(f"no kernel of {command} was observed")
    return Observed(kernel_us, [digest for _, size, digest in reports if size != "0"], run.stdout)


def saved_plan(entries: list[Json], path: Path) -> str:
    plan = {"format": "ubench-plan", "format_version": 3, "entries": entries}
    path.write_text(json.dumps(plan))
    return str(path)


def measure(ubench: str, program: Json, folder: Path, out: Path, flags: argparse.Namespace) -> Json:
    command = program["command"]

    def under(*words: str, own: list[str] = command) -> list[str]:
        return [ubench, *words, "--", *own]

    def observed_pair(own: list[str]) -> tuple[Observed, Observed]:
        """Alone and with the plan: of each, the run that is in the middle."""
        commands = own, under("apply", "--json", str(out), own=own)
        runs = [[observed(ubench, words, folder) for words in commands] for _ in range(flags.timed_repeats)]
        before, after = (sorted(side)[flags.timed_repeats // 2] for side in zip(*runs, strict=True))
        return before, after

    tune_s, printed = timed(under("tune", "--json", "-o", str(out)), folder)
    plan = json.loads(printed)
    # With no entries, `apply` runs the program alone.
    alone, applied = [], []
    for _ in range(flags.repeats if plan["entries"] else 1):
        alone.append(timed(command, folder))
        applied.append(timed(under("apply", str(out)), folder) if plan["entries"] else alone[-1])
    results = [re.findall(program.get("results", "^"), output) for _, output in alone + applied]
    if not results[0]:
        raise RuntimeError(f"nothing in its output matches {program['results']}")
    before, after = observed_pair(command) if plan["entries"] else [Observed(1, [], '{"entries": []}')] * 2
    copies = "same" if before.copies else "none"
    if before.copies != after.copies:
        copies = "DIFFER" if observed(ubench, command, folder).copies == before.copies else "vary"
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
        "outputs": [[output[-20000:] for _, output in runs] for runs in (alone, applied)],
        "promised_gain": plan["predicted_kernel_gain"],
        "kernel_gain": before.kernel_us / after.kernel_us,
        "alone_s": alone_s,
        "run_gain": alone_s / applied_s,
        "timer_gain": own_alone / own_applied if own_applied else math.nan,
        "tune_s": tune_s,
        "allowed_s": 2 * alone_s + KERNEL_BUDGET_S * sum(own["was_timed"] for own in plan["kernels"]),
        "searched": sum(own["share"] for own in plan["kernels"] if own["was_timed"]),
        "other_sizes": [
            {"gain": old.kernel_us / new.kernel_us, "entries": json.loads(new.output)["entries"]}
            for old, new in map(observed_pair, program.get("other_sizes", []))
        ],
        "entries": json.loads(after.output)["entries"],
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
        "program           results copies  promised  kernels     run   timer   alone    tune  allowed"
        "  searched  other sizes"
    )
    for program in json.loads(flags.list.read_text()):
        if flags.only and program["name"] not in flags.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                row = measure(ubench, program, flags.list.parent / program["folder"], Path(scratch), flags)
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
            "{name:<17} {0:<7} {copies:<6} {promised_gain:8.3f}x {kernel_gain:7.3f}x {run_gain:6.3f}x "
            "{timer_gain:6.3f}x {alone_s:6.1f}s {tune_s:6.1f}s {allowed_s:7.1f}s {searched:9.1%}".format(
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

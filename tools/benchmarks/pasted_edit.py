#!/usr/bin/env python3
"""Paste the edit that `tune` prints into each job's kernel, and time it beside the rewritten PTX."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
MOST_LOSS = 1.03

Json = dict[str, Any]


def tune(ubench: str, job: Path, *flags: str) -> Json:
    run = subprocess.run([ubench, "tune", job, "--json", *flags], stdout=subprocess.PIPE, check=True)
    return dict(json.loads(run.stdout))


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` is closed."""
    steps = {"(": 1, "{": 1, ")": -1, "}": -1}
    depth = 0
    for at in range(start, len(text)):
        depth += steps.get(text[at], 0)
        if depth == 0:
            return at
    raise ValueError("a bracket is not closed")


def pasted(source: str, edit: dict[str, str]) -> str:
    """For a file with one kernel that is no template."""
    head = re.search(r"^(.*__global__ void )(\w+\s*)\(", source, re.MULTILINE)
    if head is None:
        raise ValueError("no kernel was found")
    parameters_end = closing(source, head.end() - 1)
    body = source.index("{", parameters_end)
    body_end = closing(source, body)
    return "".join(
        [
            source[: head.start()],
            edit["helper"],
            f"{head[1]}{edit['attribute']} {head[2]}",
            source[head.end() - 1 : parameters_end],
            edit["parameter"] and f", {edit['parameter']}",
            ") {" + edit["before_body"],
            source[body + 1 : body_end],
            edit["after_body"],
            source[body_end:],
        ]
    )


def time_us(ubench: str, job: Json, source: Path, variant: Json, arguments: list[str]) -> float:
    """At the variant's launch. Neither version gets its limit on resident blocks, if it has one."""
    file = source.with_suffix(".json")
    launch = {
        "reference": variant["block"],
        "grid": variant["grid"],
        "shapes": "x".join(map(str, variant["block"])),
    }
    file.write_text(json.dumps(job | launch | {"source": source.name, "args": job["args"] + arguments}))
    return float(tune(ubench, file, "--variants", "none")["best"]["time_us"])


def compare(ubench: str, file: Path, folder: Path) -> float | None:
    ptx = folder / "rewritten.ptx"
    variant = tune(ubench, file, "--variants", "source", f"--emit=ptx={ptx}")["variant"]
    if variant is None:
        print(f"{file.stem}: no variant is clearly faster")
        return None
    if variant["edit"]["constants"]:
        print(f"{file.stem}: its variant is specialised, which this script does not paste")
        return None
    job = json.loads(file.read_text())
    edited = folder / "edited.cu"
    edited.write_text(pasted((file.parent / job["source"]).read_text(), variant["edit"]))
    words = [f"u32={word}" for word in variant["extra_arguments"]]
    ptx_us = time_us(ubench, job, ptx, variant, words)
    edited_us = time_us(ubench, job, edited, variant, ["{" + ",".join(words[:3]) + "}"] if words else [])
    print(
        f"{file.stem}: gain {variant['gain']}, PTX {ptx_us} us, pasted {edited_us} us, "
        f"ratio {edited_us / ptx_us:.3f}. {variant['description']}"
    )
    return edited_us / ptx_us


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", type=Path, help="job files with one thread a point")
    parser.add_argument("--ubench", default=str(ROOT / "build/bin/ubench"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ratios = [compare(options.ubench, job, Path(folder)) for job in options.jobs]
    return 0 if all(ratio is None or ratio <= MOST_LOSS for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())

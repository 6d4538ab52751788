"""Fails if a file includes what it may not: a later folder, a forwarded path, CUDA, or a private header."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PARTS = [
    "base",
    "ptx",
    "analysis",
    "passes",
    "compile",
    "kernel",
    "trace",
    "verify",
    "predict",
    "gpu",
    "sweep",
    "model",
    "advise",
    "compare",
    "tune",
    "capture",
]
LAYERS = [
    "geometry/",
    *(f"ubench/{part}/" for part in PARTS),
    "ubench/ubench.hpp",
    "probes/",
    "reports/",
    "tools/",
]
CUDA_CALLERS = ("ubench/gpu/", "ubench/sweep/", "ubench/tune/", "ubench/capture/inject/", "probes/", "tools/")


def without_raw_strings(code: str) -> str:
    """They hold the text of generated headers."""
    return re.sub(r'R"\(.*?\)"', "", code, flags=re.DOTALL)


def layer_of(name: str) -> int | None:
    return next((number for number, layer in enumerate(LAYERS) if name.startswith(layer)), None)


def is_public(name: str) -> bool:
    return (ROOT / name).read_text().startswith("#pragma once  // Public interface.")


def faults_of(name: str) -> list[str]:
    own = layer_of(name)
    if own is None:
        return [f"{name} is in no layer"]
    faults = []
    for header in re.findall(r'(?m)^#include [<"](.+)[>"]', without_raw_strings((ROOT / name).read_text())):
        other = layer_of(header)
        if header.startswith(("cuda", "cupti", "ubench/gpu/cuda")) and not name.startswith(CUDA_CALLERS):
            faults.append(f"{name} includes {header}, but its folder does not call CUDA")
        elif other is not None and not (ROOT / header).exists():
            faults.append(f"{name} includes {header}, which has moved")
        elif other is not None and other > own:
            faults.append(f"{name} includes {header}, of a later layer")
        elif other is not None and is_public(name) and not is_public(header):
            faults.append(f"{name} is public, and includes {header}, which is not")
    return faults


def main() -> int:
    names = [
        str(file.relative_to(ROOT))
        for folder in ("geometry", "ubench", "probes", "reports", "tools")
        for file in sorted((ROOT / folder).rglob("*"))
        if file.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    ]
    faults = [fault for name in names for fault in faults_of(name)]
    print("\n".join(faults) or f"The includes of {len(names)} files run one way.")
    return 1 if faults or not names else 0


if __name__ == "__main__":
    sys.exit(main())

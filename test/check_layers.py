"""check_layers.py BUILD: fails if a file includes CUDA where it may not, or uses a later folder."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PARTS = [
    "base",
    "messages",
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
    "search",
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


def faults_of(name: str) -> list[str]:
    own = layer_of(name)
    if own is None:
        return [f"{name} is in no layer"]
    faults = []
    for header in re.findall(r'(?m)^#include [<"](.+)[>"]', without_raw_strings((ROOT / name).read_text())):
        other = layer_of(header)
        if header.startswith(("cuda", "cupti", "ubench/gpu/cuda")) and not name.startswith(CUDA_CALLERS):
            faults.append(f"{name} includes {header}, but its folder does not call CUDA")
        elif other is not None and other > own:
            faults.append(f"{name} includes {header}, of a later layer")
    return faults


def layers_in(source: Path) -> list[int]:
    """A unit that the build joins may hold a few folders."""
    joined = re.findall(r'(?m)^#include "(/.+)"', source.read_text())
    names = [Path(file).resolve() for file in joined] or [source]
    layers = [layer_of(str(name.relative_to(ROOT))) for name in names if name.is_relative_to(ROOT)]
    return [layer for layer in layers if layer is not None]


def link_faults(build: Path) -> list[str]:
    """An object may need no symbol that only a later folder defines."""
    defined: dict[str, int] = {}
    needed: list[tuple[int, str]] = []
    for unit in json.loads((build / "compile_commands.json").read_text()):
        compiled = Path(unit["directory"]) / re.findall(r" -o (\S+)", unit["command"])[0]
        layers = layers_in(Path(unit["file"])) if compiled.suffix == ".o" and compiled.exists() else []
        if not layers:
            continue
        listing = subprocess.run(["nm", "--demangle", compiled], capture_output=True, text=True, check=True)
        for kind, symbol in re.findall(r"(?m)^[0-9a-f ]+ ([TDBRU]) (ubench::.+)", listing.stdout):
            if kind == "U":
                needed.append((max(layers), symbol))
            else:
                defined[symbol] = min(layers)
    faults = {
        f"{LAYERS[layer]} links {symbol}, of a later layer"
        for layer, symbol in needed
        if defined.get(symbol, 0) > layer
    }
    return sorted(faults) if defined else [f"{build} has no objects"]


def main() -> int:
    names = [
        str(file.relative_to(ROOT))
        for folder in ("geometry", "ubench", "probes", "reports", "tools")
        for file in sorted((ROOT / folder).rglob("*"))
        if file.suffix in (".cpp", ".hpp", ".cu", ".cuh")
    ]
    faults = [fault for name in names for fault in faults_of(name)]
    faults += link_faults(Path(sys.argv[1]))
    print("\n".join(faults) or f"The includes and links of {len(names)} files run one way.")
    return 1 if faults or not names else 0


if __name__ == "__main__":
    sys.exit(main())

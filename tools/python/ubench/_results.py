"""Results: objects with the keys of the commands' JSON."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

_TRIPLES = {"block", "grid", "extent", "reference"}


def _wrapped(key: str, value: object) -> object:
    if isinstance(value, dict):
        return Record(value)
    if isinstance(value, list):
        return tuple(value) if key in _TRIPLES else [_wrapped("", item) for item in value]
    return value


class Record(Mapping[str, Any]):
    """A key is also an attribute. Blocks and grids are tuples, as CuPy and Numba take them."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document

    def __getitem__(self, key: str) -> Any:  # noqa: ANN401
        return _wrapped(key, self._document[key])

    def __getattr__(self, key: str) -> Any:  # noqa: ANN401
        if key.startswith("_") or key not in self._document:
            raise AttributeError(f"there is no key {key!r}")
        return self[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._document]

    def __repr__(self) -> str:
        return f"Record({self._document!r})"

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return self._document


def _sides(sides: Sequence[int]) -> str:
    text = "x".join(map(str, sides))
    return text.removesuffix("x1").removesuffix("x1")


def _table(headings: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row('th', headings)}{''.join(row('td', cells) for cells in rows)}</table>"


def _map(columns: Record, depth: int) -> str:
    """The speed of each block of the best one's depth, against the best."""
    rows = zip(columns.x, columns.y, columns.z, columns.time_us, strict=True)
    times = {(x, y): time for x, y, z, time in rows if z == depth}
    widths, heights = (sorted({block[axis] for block in times}) for axis in (0, 1))

    def cell(block: tuple[int, int]) -> str:
        if block not in times:
            return "<td></td>"
        speed = min(times.values()) / times[block]
        return f'<td style="background: hsl({130 * speed**2:.0f} 65% 75%); color: #000">{speed:.0%}</td>'

    lines = [f"<tr><th>{y}</th>{''.join(cell((x, y)) for x in widths)}</tr>" for y in heights]
    return (
        f"<table><tr><th>y \\ x</th>{''.join(f'<th>{x}</th>' for x in widths)}</tr>{''.join(lines)}</table>"
    )


def _verdict_lines(launch: Record) -> list[str]:
    if launch.get("verdict") == "tested":
        return ["Tested, not proved: its output was equal on this data, and may differ on other data."]
    if launch.get("verdict") != "proved":
        return []
    bits = ", bit for bit" if launch.is_bit_exact else " but for rounding: a floating-point sum is reordered"
    assumed = [f"Assumes: {'; '.join(launch.assumes)}."] if launch.assumes else []
    return [f"Proved to give the same results{bits}.", *assumed]


class Answer(Record):
    """What `recommend` or `tune` found. `best` is a launch of the kernel as it is written."""

    def _lines(self) -> list[str]:
        if "best" not in self:
            return [f"{self.kernel} compiles, and its arguments fit."]
        lines = [f"Warning: {warning}" for warning in dict.fromkeys(self.warnings + self.get("doubts", []))]
        lines += [*self.findings, f"{self.launch}  // {self.provenance}: {self.best.time_us:.4g} µs"]
        lines += _verdict_lines(self.best)
        lines += filter(None, [self.get("reason") or self.best.get("reason")])
        if self.variant:
            kind = " that is specialised to these sizes" if "specialised" in self.variant.changes else ""
            lines.append(f"A variant{kind} is {self.variant.gain:.2f} times as fast: see `.variant`.")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        page = "".join(f"<p>{escape(line)}</p>" for line in self._lines())
        if "best" not in self:
            return page
        rows = [(_sides(one.block), _sides(one.grid), f"{one.time_us:.4g}") for one in self.ranking]
        parts = _table(("block", "grid", f"{self.provenance} µs"), rows) + _map(self.map, self.best.block[2])
        return (
            f'{page}<div style="display: flex; flex-wrap: wrap; gap: 2em; align-items: start">{parts}</div>'
        )


class Model(Record):
    """A device's model file. `source` is the name or path that it was loaded by."""

    def __init__(self, document: dict[str, Any], source: str) -> None:
        super().__init__(document)
        self.source = source

    def __repr__(self) -> str:
        return f"<{self.provenance} model of the {self.device.name}>"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>" + _table(("ceiling", ""), list(self.ceilings.figures.items()))


class Comparison(Record):
    """What `compare` found."""

    def _rows(self) -> list[tuple[str, str]]:
        if "ports" in self:
            return [
                (f"{one['from']} to {one.to}", f"{_sides(one.block)}: {one.reason}") for one in self.ports
            ]
        return [(one.headline, one.detail) for one in self.findings] + [("Note", one) for one in self.caveats]

    def __repr__(self) -> str:
        return "\n".join(f"{headline}. {detail}" for headline, detail in self._rows())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><b>{escape(headline)}.</b> {escape(detail)}</p>" for headline, detail in self._rows()
        )

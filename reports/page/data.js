// The page's data, and how its figures are worded. probe_data.cpp writes what is unpacked here.

const page = JSON.parse(document.getElementById("data").textContent);

const digitOfCode = new Uint8Array(128);
for (const [digit, letter] of [...page.digits].entries()) digitOfCode[letter.charCodeAt(0)] = digit;

function unpackDifferences(text) {
  const finals = page.final_digits;
  const values = [];
  let leading = 0;
  let value = 0;
  for (let at = 0; at < text.length; ++at) {
    const digit = digitOfCode[text.charCodeAt(at)];
    if (digit >= finals) {
      leading = leading * (page.digits.length - finals) + digit - finals;
      continue;
    }
    const folded = leading * finals + digit;
    value += folded % 2 ? -(folded + 1) / 2 : folded / 2;
    values.push(value);
    leading = 0;
  }
  return values;
}

const [sidesX, sidesY, sidesZ] = page.shapes.map(unpackDifferences);
const shapes = sidesX.map((x, row) => [x, sidesY[row], sidesZ[row]]);
const keyOf = (block) => (block[2] * 2048 + block[1]) * 2048 + block[0];
const threadsOf = (block) => block[0] * block[1] * block[2];
const sizeOf = (extent) => extent.reduce((size, side) => size * side);

/** A map from each shape's key to its {block, time_us}. */
function unpackTimes({ runs, levels }) {
  const edges = unpackDifferences(runs);
  const values = unpackDifferences(levels);
  const times = new Map();
  for (let run = 0; run < edges.length; run += 2) {
    for (let row = edges[run]; row < (edges[run + 1] ?? shapes.length); ++row) {
      times.set(keyOf(shapes[row]), { block: shapes[row], time_us: Math.exp(values[times.size] * page.step) });
    }
  }
  return times;
}

/** A probe on a device, ready to draw. Only the probe on show is unpacked. */
function openSeries(probe, at) {
  const data = probe.devices[at];
  const times = unpackTimes(data.times);
  for (const time of times.values()) time.time_us = Math.max(time.time_us, data.best.time_us);
  for (const { block, time_us } of [...data.baselines, data.best]) times.set(keyOf(block), { block, time_us });
  const counted = new Map(data.counters.rows.map(([block, values]) => [keyOf(block), values]));
  return { ...data, at, device: page.devices[at], times, predicted: unpackTimes(data.predicted), counted };
}

const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const ratioText = (ratio) => `${threeDigits.format(ratio)}×`;
const timeText = (us) => (us < 1000 ? `${threeDigits.format(us)} µs` : `${threeDigits.format(us / 1000)} ms`);
const shapeText = (block, series) => block.slice(0, series.block_rank).join("x");
const gridOf = (block, series) => series.extent.map((side, axis) => Math.ceil(side / block[axis]));
const timeWord = (series) => (series.device.estimated ? "estimated time" : "time");

function bytesText(bytes) {
  const unit = Math.min(3, Math.floor(Math.log2(bytes) / 10));
  return `${plain.format(Number((bytes / 1024 ** unit).toPrecision(3)))} ${["B", "KiB", "MiB", "GiB"][unit]}`;
}

function occupancyText(series, block) {
  const threads = threadsOf(block);
  const [, blocks, limit] = series.residency.findLast(([from]) => from <= threads);
  const fraction = (blocks * Math.ceil(threads / 32)) / series.device.max_warps_per_sm;
  return `${percent(fraction)}: ${blocks} ${blocks === 1 ? "block" : "blocks"} an SM, limited by ${limit}`;
}

function counterRows(series, block) {
  const values = series.counted.get(keyOf(block)) ?? [];
  const rows = values.flatMap((value, at) => (value === null ? [] : [[series.counters.keys[at], compact.format(value)]]));
  if (rows.length || series.device.estimated) return rows;
  return [["counters", series.counted.size ? "not here for this shape" : series.counters.missing_reason || "none"]];
}

/** What the tooltip says of one shape. */
function shapeTip(series, { block, time_us }) {
  const predicted = series.predicted.get(keyOf(block));
  const idle = 1 - sizeOf(series.extent) / (sizeOf(gridOf(block, series)) * threadsOf(block));
  return {
    title: `${shapeText(block, series)} (${plain.format(threadsOf(block))} threads)`,
    rows: [
      [timeWord(series), `${timeText(time_us)}, ${percent(series.best.time_us / time_us)} of the best speed`],
      ...(predicted ? [["predicted", timeText(predicted.time_us)]] : []),
      ["occupancy", occupancyText(series, block)],
      ...(series.covers_extent ? [["grid", `${gridOf(block, series).join("x")}, ${percent(idle)} of threads idle`]] : []),
      ...counterRows(series, block),
    ],
  };
}

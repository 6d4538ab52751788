// Maps over a block's x and y: one device's speed, and the ratio between two.

const isPowerOfTwo = (side) => (side & (side - 1)) === 0;
const isTile = (block) => isPowerOfTwo(block[0]) && isPowerOfTwo(block[1]);

/** The times at this z, or with no z the fastest for each x and y. */
function slice(times, z) {
  const fastest = new Map();
  for (const time of times) {
    if (z && time.block[2] !== z) continue;
    const key = time.block[1] * 2048 + time.block[0];
    if (!(fastest.get(key)?.time_us <= time.time_us)) fastest.set(key, time);
  }
  return [...fastest.values()];
}

const longestSide = Math.max(32, span(sidesX, 1)[1], span(sidesY, 1)[1]);

function mapPlot(parent, title) {
  const axis = (name) => ({ name, base: 2, range: [0.68, 1.45 * longestSide], text: String });
  return new Plot(parent, { title, x: axis("block x"), y: axis("block y"), aspect: 0.98, tallest: 600 });
}

/** Few shapes are tiles an octave wide, with dots for those between. Many have a cell each. */
function paintCells(plot, cells, colourOf, tipOf) {
  const snap = (pixel) => Math.round(pixel * devicePixelRatio) / devicePixelRatio;
  const fill = (cell, below, above, gap) => {
    const [x, y] = cell.block;
    const [left, top] = [snap(plot.x(below(x))), snap(plot.y(above(y)))];
    const [width, height] = [snap(plot.x(above(x))) - left - gap, snap(plot.y(below(y))) - top - gap];
    plot.cell(left, top, Math.max(width, 1), Math.max(height, 1), colourOf(cell), () => tipOf(cell));
  };
  // Where shapes overlap, the fastest shows.
  cells.sort((one, other) => other.time_us - one.time_us);
  const tiles = cells.filter(({ block }) => isTile(block));
  if (2 * tiles.length > cells.length) {
    for (const cell of tiles) fill(cell, (side) => side / Math.SQRT2, (side) => side * Math.SQRT2, 1);
    for (const cell of cells.filter(({ block }) => !isTile(block))) {
      plot.dot(cell.block[0], cell.block[1], 9, "#0008", () => tipOf(cell));
      plot.dot(cell.block[0], cell.block[1], 7, colourOf(cell), () => tipOf(cell));
    }
    return;
  }
  // Under x * y = n there are about n ln n shapes. If most are absent, the rest are widened to be seen.
  const most = span(cells.map(({ block }) => block[0] * block[1]), 1)[1];
  const least = cells.length > 0.7 * most * Math.log(most) ? 1 : 1.09;
  const below = (side) => Math.min(Math.max(0.7, Math.sqrt(side * (side - 1))), side / least);
  const above = (side) => Math.max(Math.sqrt(side * (side + 1)), side * least);
  for (const cell of cells) fill(cell, below, above, 0);
}

/** No block is both wide and tall, so the top right corner is free for the scale. */
function drawScale(plot, name, scale, ticks) {
  const width = Math.min(230, plot.width * 0.42);
  const [left, top] = [plot.right - width - 12, MARGIN.top + 22];
  for (let at = 0; at < width; ++at) plot.cell(left + at, top, 2, 10, scale(at / width), () => null);
  plot.text(left + width / 2, top - 6, name, { class: "label" });
  for (const [place, words] of ticks) plot.text(left + place * width, top + 23, words);
}

/** Cubed, so that half the scale goes to the shapes that are worth choosing among. */
const speedPlace = (fraction) => fraction ** 3;

function markShapes(plot, series, z) {
  const named = [{ ...series.best, best: true }, ...series.baselines].filter(({ block }) => !z || block[2] === z);
  const nameOf = ({ block, best, name }) => (best ? `best ${shapeText(block, series)}` : name.replace("occupancy ", ""));
  for (const time of named.toReversed()) {
    plot.mark(time.block[0], time.block[1], { best: time.best, tip: () => shapeTip(series, time) });
  }
  for (const time of named) {
    if (time.best || plot.width > 380) plot.label(plot.x(time.block[0]), plot.y(time.block[1]), nameOf(time));
  }
  const costs = series.baselines.map((baseline) => `${nameOf(baseline)}:\u00a0${percent(series.best.time_us / baseline.time_us)}`);
  if (costs.length) plot.figure.append(note(`Rings are baselines. ${costs.join(", ")}.`));
}

function drawSpeedMap(parent, series, z) {
  const title = page.devices.length > 1 ? series.device.label : `${series.device.estimated ? "Estimated speed" : "Speed"} by block shape`;
  const plot = mapPlot(parent, title);
  const colourOf = ({ time_us }) => viridis(speedPlace(series.best.time_us / time_us));
  paintCells(plot, slice(series.times.values(), z), colourOf, (time) => shapeTip(series, time));
  const ticks = [0, 0.6, 0.8, 0.9, 1].map((fraction) => [speedPlace(fraction), String(100 * fraction)]);
  drawScale(plot, "% of the best speed", viridis, ticks);
  markShapes(plot, series, z);
  if (series.device.estimated) plot.figure.append(note("Gaps are not whole warps."));
}

/** The shapes that both have, each with `other`'s threads a second over `baseline`'s. */
function sharedTimes(baseline, other) {
  const work = sizeOf(other.extent) / sizeOf(baseline.extent);
  const shared = [];
  baseline.times.forEach(({ block, time_us }, key) => {
    const other_us = other.times.get(key)?.time_us;
    if (other_us) shared.push({ block, time_us, other_us, ratio: (work * time_us) / other_us });
  });
  return shared;
}

function drawRatioMap(parent, baseline, other, z) {
  const title = `${other.device.label} against ${baseline.device.label}`;
  const shared = sharedTimes(baseline, other);
  if (!shared.length) return missingPlot(parent, title, "They have no shape in common.");
  // A few stray samples must not set the scale, and neither must noise.
  const sizes = Float64Array.from(shared, ({ ratio }) => Math.abs(Math.log(ratio))).sort();
  const reach = Math.max(Math.log(1.2), sizes[Math.floor(0.995 * sizes.length)]);
  const tipOf = ({ block, time_us, other_us, ratio }) => ({
    title: `${shapeText(block, baseline)}: ${ratioText(ratio)} the speed`,
    rows: [
      [baseline.device.label, `${timeText(time_us)}, occupancy ${occupancyText(baseline, block)}`],
      [other.device.label, `${timeText(other_us)}, occupancy ${occupancyText(other, block)}`],
    ],
  });
  const plot = mapPlot(parent, title);
  paintCells(plot, slice(shared, z), ({ ratio }) => diverging(0.5 + Math.log(ratio) / reach / 2), tipOf);
  const ticks = [-1, 0, 1].map((side) => [(side + 1) / 2, `${Math.exp(side * reach).toFixed(side ? 2 : 0)}×`]);
  drawScale(plot, "slower · faster", diverging, ticks);
  const depth = z || baseline.block_rank < 3 ? "" : `, at the z that is fastest on ${baseline.device.label}`;
  plot.figure.append(note(`One shape on both${depth}.`));
}

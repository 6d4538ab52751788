// One probe's times against the block's size, and against what the model predicts.

/** The fastest time for each number of warps. */
function fastestBySize(series) {
  const fastest = [];
  for (const time of series.times.values()) {
    const threads = threadsOf(time.block);
    const size = threads < 32 ? threads : 32 + Math.ceil(threads / 32);
    if (!(fastest[size]?.time_us <= time.time_us)) fastest[size] = time;
  }
  return fastest.filter(Boolean);
}

function drawTimeBySize(parent, allSeries, aspect) {
  const times = [].concat(...allSeries.map((series) => [...series.times.values()]));
  const unit = allSeries.every(({ device }) => device.estimated) ? "estimated µs" : "µs";
  const plot = new Plot(parent, {
    title: "Time against block size",
    x: { name: "threads in a block", base: 2, range: span(times.map(({ block }) => threadsOf(block))), text: String, room: 28 },
    y: { name: unit, range: span(times.map((time) => time.time_us)) },
    aspect,
  });
  for (const series of allSeries) {
    const colour = deviceColour(series.at);
    const size = series.times.size > 1000 ? 2 : 3;
    const faint = colour + (size === 2 ? "58" : "90");
    // One dot for each place is as much as the eye can use.
    const taken = new Uint8Array(plot.width * plot.height);
    for (const time of series.times.values()) {
      const threads = threadsOf(time.block);
      const place = (plot.y(time.time_us) >> 1) * plot.width + (plot.x(threads) >> 1);
      if (!taken[place]) plot.dot(threads, time.time_us, size, faint, () => shapeTip(series, time));
      taken[place] = 1;
    }
    plot.line(fastestBySize(series).map((time) => [threadsOf(time.block), time.time_us]), lineStyle(series.at));
  }
  for (const series of allSeries) {
    const style = allSeries.length > 1 ? `fill: ${deviceColour(series.at)}` : "";
    const mark = (time, best) => plot.mark(threadsOf(time.block), time.time_us, { best, style, tip: () => shapeTip(series, time) });
    if (allSeries.length === 1) for (const baseline of series.baselines) mark(baseline, false);
    mark(series.best, true);
  }
  plot.figure.append(deviceLegend(allSeries.map(({ at }) => at)), note(`A dot is a shape${allSeries.length > 1 ? "" : ", a ring a baseline"}. The line joins the fastest of each size.`));
}

function predictionPairs(series) {
  return [...series.predicted].flatMap(([key, predicted]) => {
    const time = series.times.get(key);
    return time ? [{ time, predicted_us: predicted.time_us }] : [];
  });
}

function errorText(series, pairs) {
  const errors = Float64Array.from(pairs, ({ time, predicted_us }) => Math.abs(predicted_us / time.time_us - 1)).sort();
  const who = page.devices.length > 1 ? `${series.device.label}: median` : "Median";
  return `${who} error ${percent(errors[errors.length >> 1])} over ${plain.format(pairs.length)} shapes.`;
}

function drawPrediction(parent, probe, allSeries, aspect) {
  const title = "Measured against predicted";
  const shown = allSeries.map((series) => [series, predictionPairs(series)]).filter(([, pairs]) => pairs.length);
  if (!shown.length) {
    const estimated = allSeries.every(({ device }) => device.estimated);
    return missingPlot(parent, title, estimated ? "Nothing was measured." : "The model has no prediction for this kernel.");
  }
  const range = span(shown.flatMap(([, pairs]) => pairs.flatMap((pair) => [pair.time.time_us, pair.predicted_us])));
  const plot = new Plot(parent, { title, x: { name: "predicted, µs", range, room: 44 }, y: { name: "measured, µs", range }, aspect });
  plot.line(range.map((end) => [end, end]), { class: "guide" });
  for (const [series, pairs] of shown) {
    for (const { time, predicted_us } of pairs) {
      plot.dot(predicted_us, time.time_us, 4, `${deviceColour(series.at)}a0`, () => shapeTip(series, time));
    }
  }
  const fitted = probe.isolates ? " The model was fitted to these probes." : "";
  plot.figure.append(note(shown.map(([series, pairs]) => errorText(series, pairs)).join(" ") + fitted));
}

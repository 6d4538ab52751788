// The probe on show. The address's fragment holds the choice, so that a view can be linked to.

const view = { probe: null, z: 0, other: 1, series: [] };

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const named = (id) => page.probes.find((probe) => probe.id === id);
  // Of the probes, the stencil is the most like a reader's own kernel.
  view.probe = named(asked.get("probe")) ?? named("stencil3d") ?? page.probes[0];
  view.z = Number(asked.get("z")) || 0;
  view.other = page.devices[Number(asked.get("device")) - 1] && asked.get("device") > 1 ? asked.get("device") - 1 : 1;
}

function writeAddress() {
  const state = { probe: view.probe.id, ...(view.z && { z: view.z }), ...(view.other > 1 && { device: view.other + 1 }) };
  history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

function launchLine(series) {
  const { best, device, ties, extent } = series;
  const others = device.estimated || ties < 2 ? "" : `, tied with ${plain.format(ties - 1)} other${ties > 2 ? "s" : ""}`;
  return html(
    "p",
    {},
    page.devices.length > 1 ? `${device.label}: ` : "",
    html("b", {}, `block ${shapeText(best.block, series)}, grid ${best.grid}`),
    ` takes ${device.estimated ? "an estimated " : ""}${timeText(best.time_us)} over ${extent.join("x")}.`,
    ` It is the best of ${plain.format(series.shapes_timed)} shapes${others}.`,
  );
}

function depthControl(redraw) {
  const depths = new Set(view.series.flatMap((series) => [...series.times.values()].map(({ block }) => block[2])));
  const stops = [0, ...[...depths].sort((one, other) => one - other)];
  if (!depths.has(view.z)) view.z = 0;
  if (depths.size < 2) return "";
  const slider = html("input", { type: "range", id: "z", min: 0, max: stops.length - 1, value: stops.indexOf(view.z) });
  const fastest = "the fastest for each x and y";
  const shown = html("output", {}, view.z || fastest);
  slider.addEventListener("input", () => {
    view.z = stops[slider.value];
    shown.textContent = view.z || fastest;
    redraw();
  });
  slider.addEventListener("change", writeAddress);
  return html("label", {}, "block z", slider, shown);
}

function deviceControl() {
  if (page.devices.length < 3) return "";
  const menu = html("select", { id: "other" }, ...page.devices.slice(1).map((device) => html("option", {}, device.label)));
  menu.selectedIndex = view.other - 1;
  menu.addEventListener("change", () => {
    view.other = menu.selectedIndex + 1;
    writeAddress();
    drawProbe();
  });
  return html("label", {}, `${page.devices[0].label} and`, menu);
}

/** The two boxes that the maps and the charts go in. */
function layOutFigures(article, mapped) {
  const box = (parent, name) => appended(parent, html("div", { class: name }));
  if (!mapped) return [null, box(article, "figures")];
  if (view.series.length > 1) return [box(article, "figures three"), box(article, "figures")];
  const row = box(article, "figures lead");
  return [box(row, "stack"), box(row, "stack")];
}

function drawProbe() {
  const { probe } = view;
  const article = byId("probe");
  view.series = (page.devices.length > 1 ? [0, view.other] : [0]).map((at) => openSeries(probe, at));
  const mapped = view.series[0].block_rank > 1;
  // Held, or the page would jump while the article is empty.
  article.style.minHeight = `${article.offsetHeight}px`;
  article.replaceChildren(
    html("h2", {}, probe.id, html("span", {}, probe.isolates)),
    html("div", {}, ...view.series.map(launchLine), html("ul", {}, ...probe.reasons.map((reason) => html("li", {}, reason)))),
    html("div", { class: "controls" }, deviceControl(), depthControl(drawMaps)),
  );
  const [maps, charts] = layOutFigures(article, mapped);
  function drawMaps() {
    maps.style.minHeight = `${maps.offsetHeight}px`;
    maps.replaceChildren();
    for (const series of view.series) drawSpeedMap(maps, series, view.z);
    if (view.series.length > 1) drawRatioMap(maps, ...view.series, view.z);
  }
  if (mapped) drawMaps();
  drawTimeBySize(charts, view.series, 0.52);
  drawPrediction(charts, probe, view.series, 0.52);
  article.style.minHeight = "";
}

const launchRows = () => [...byId("launches").querySelectorAll("tbody tr")];

function drawView() {
  for (const [at, row] of launchRows().entries()) row.setAttribute("aria-current", page.probes[at] === view.probe);
  if (view.probe) drawProbe();
  drawDevices(view.probe);
}

function drawLaunches() {
  const legend =
    page.devices.length > 1
      ? `The shape that loses least on any device, and the speed against ${page.devices[0].label}.`
      : "The last column is the speed of 8x8x8, 16x16 or 256, by rank, against the best.";
  byId("launches").append(html("h2", {}, "What to launch"), note(`${legend} Choose a row to see it.`));
  byId("launches").append(html("div", { id: "rows" }, tableOf(page.launches)));
  const rows = launchRows();
  for (const { firstChild: cell } of rows) {
    cell.replaceChildren(...cell.textContent.split(/(?<=[:,])/).flatMap((part) => [part, html("wbr")]));
  }
  const choose = (at) => {
    view.probe = page.probes[at];
    rows[at].focus();
    writeAddress();
    drawView();
  };
  for (const [at, row] of rows.entries()) {
    row.tabIndex = 0;
    row.addEventListener("click", () => choose(at));
    row.addEventListener("keydown", (event) => {
      const next = at + { Enter: 0, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!rows[next]) return;
      event.preventDefault();
      choose(next);
    });
  }
}

function followAddress() {
  readAddress();
  drawView();
  const list = byId("rows");
  list.scrollTop = (launchRows()[page.probes.indexOf(view.probe)]?.offsetTop ?? 0) - list.clientHeight / 2;
}

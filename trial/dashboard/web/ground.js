// Draws the still layer of the map, from the bottom up. Lines of one style share one path, which
// keeps thousands of links cheap.
import { camera } from "./camera.js";
import { colour, condition, distance, font, label, roundStep, stroke } from "./page.js";

const turn = 2 * Math.PI;
const numberedRadius = 8.5; // a smaller node has no room for its id
const crowd = 600; // links beyond which poor ones are left out

const linkStyles = [
  { least: 0, below: 50, width: 1.2, alpha: 0.75, dashes: [2, 4] },
  { least: 50, below: 85, width: 1, alpha: 0.6 },
  { least: 85, below: 101, width: 1.8, alpha: 0.8 },
];

export function drawGround({ pen, width, height }, scene) {
  const surveyed = scene.view.nodes.some((node) => node.at);
  const step = roundStep(70 / camera.scale);
  if (surveyed) drawGrid(pen, width, height, step);
  drawJammedAreas(pen, scene);
  drawLinks(pen, scene, (node) => node.pixel[0] > 0 && node.pixel[0] < width && node.pixel[1] > 0 && node.pixel[1] < height);
  drawRoutes(pen, scene);
  drawNodes(pen, scene);
  for (const estimate of scene.view.estimates) drawEstimate(pen, estimate, scene);
  if (surveyed) drawScale(pen, height, step);
}

function segment(pen, from, to) {
  pen.moveTo(from[0], from[1]);
  pen.lineTo(to[0], to[1]);
}

function drawGrid(pen, width, height, step) {
  const [originX, originY] = camera.toScreen({ x_m: 0, y_m: 0 });
  const pixels = step * camera.scale;
  pen.beginPath();
  for (let x = originX % pixels; x < width; x += pixels) segment(pen, [x, 0], [x, height]);
  for (let y = originY % pixels; y < height; y += pixels) segment(pen, [0, y], [width, y]);
  stroke(pen, colour("grid"), 1);
}

function drawScale(pen, height, step) {
  const [left, right, y] = [16, 16 + step * camera.scale, height - 14];
  pen.beginPath();
  for (const [x, rise] of [[left, 6], [left, 0], [right, 0], [right, 6]]) pen.lineTo(x, y - rise);
  stroke(pen, colour("ink"), 2);
  Object.assign(pen, { font: font(13), textAlign: "center", textBaseline: "bottom" });
  label(pen, distance(step), (left + right) / 2, y - 4);
}

// Discs around jammed nodes merge into one outlined area.
function drawJammedAreas(pen, { nodes, spacing }) {
  const reach = Math.min(spacing * 0.85, 400);
  pen.beginPath();
  for (const { pixel: [x, y] } of [...nodes.values()].filter((node) => condition(node) === "jammed")) {
    pen.moveTo(x + reach, y);
    pen.arc(x, y, reach, 0, turn);
  }
  stroke(pen, "#e88a8a", 3);
  pen.fillStyle = "#fde4e1";
  pen.fill();
}

function drawLinks(pen, { view, nodes, highlighted }, visible) {
  const links = view.links.map(([a, b, quality]) => ({ a: nodes.get(a), b: nodes.get(b), quality })).filter(({ a, b }) => visible(a) || visible(b));
  const fade = Math.min(1, Math.max(0.5, Math.sqrt(120 / links.length)));
  const draw = (some, style, strength, styles) => {
    for (const { least, below, width, alpha, dashes } of styles) {
      pen.beginPath();
      for (const { a, b, quality } of some) if (quality >= least && quality < below) segment(pen, a.pixel, b.pixel);
      pen.globalAlpha = Math.min(1, alpha * strength);
      // A line of one pixel is several times cheaper to draw than a wider one.
      stroke(pen, style, some.length > crowd ? 1 / devicePixelRatio : width, dashes);
    }
    pen.globalAlpha = 1;
  };
  draw(links, colour("link"), fade, linkStyles.slice(links.length > crowd ? 1 : 0));
  draw(links.filter(({ a, b }) => a.id === highlighted || b.id === highlighted), colour("ink"), 2, linkStyles);
}

function drawRoutes(pen, { routes, radius }) {
  const width = Math.min(4, Math.max(2.5, radius / 3));
  for (const failing of [true, false]) {
    pen.beginPath();
    for (const { pixels } of routes.filter((route) => route.failing === failing)) {
      pen.moveTo(...pixels[0]);
      for (const pixel of pixels) pen.lineTo(...pixel);
    }
    stroke(pen, colour("paper"), width + 3);
    stroke(pen, colour(failing ? "jammed" : "route"), width, failing ? [7, 6] : []);
  }
}

function outline(pen, { radio, pixel: [x, y] }, radius) {
  if (radio === "real") {
    pen.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, radius / 5);
  } else if (radio === "emulated") {
    const reach = radius * 1.35;
    pen.moveTo(x, y - reach);
    for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + dx * reach, y + dy * reach);
    pen.closePath();
  } else {
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, turn);
  }
}

function drawNodes(pen, { nodes, routes, radius }) {
  const ends = new Set(routes.flatMap((route) => [route.from, route.to]));
  pen.beginPath();
  for (const id of ends) if (nodes.has(id)) outline(pen, nodes.get(id), radius + 3);
  stroke(pen, colour("route"), 2.5);

  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const state of ["silent", "clear", "congested", "jammed", "radio_fault"]) {
    const alike = [...nodes.values()].filter((node) => condition(node) === state);
    pen.beginPath();
    for (const node of alike) outline(pen, node, radius);
    stroke(pen, colour(state === "silent" ? "soft" : "paper"), 3);
    pen.fillStyle = colour(state);
    pen.fill();
    if (radius < numberedRadius) continue;
    Object.assign(pen, { font: font(Math.round(radius * 0.65 + 5.5), 700), fillStyle: colour(state === "silent" || state === "congested" ? "ink" : "paper") });
    for (const { id, pixel: [x, y] } of alike) pen.fillText(id, x, y + 1, radius * 1.8);
  }
}

function drawEstimate(pen, { at, major_m: major, minor_m: minor, bearing_deg: bearing }, scene) {
  const [x, y] = camera.toScreen(at);
  const angle = ((bearing - 90) / 360) * turn;
  pen.beginPath();
  pen.ellipse(x, y, major * camera.scale, minor * camera.scale, angle, 0, turn);
  stroke(pen, colour("ink"), 2, [7, 5]);
  pen.beginPath();
  segment(pen, [x - 9, y], [x + 9, y]);
  segment(pen, [x, y - 9], [x, y + 9]);
  stroke(pen, colour("paper"), 6);
  stroke(pen, colour("ink"), 2.5);
  drawTag(pen, `±${distance(major)}`, [x, y], scene);
}

// Puts a tag beside a point, on the side where it hides the least.
function drawTag(pen, text, [x, y], { view, nodes, radius }) {
  Object.assign(pen, { font: font(14, 700), textAlign: "center", textBaseline: "middle" });
  const [halfWidth, halfHeight, gap] = [pen.measureText(text).width / 2 + 7, 11, 20];
  const things = [...[...nodes.values()].map((node) => node.pixel), ...view.jammers.map((jammer) => camera.toScreen(jammer.at))];
  const hidden = ([tagX, tagY]) => things.filter(([a, b]) => Math.abs(a - tagX) < halfWidth + radius && Math.abs(b - tagY) < halfHeight + radius).length;
  const sides = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]];
  const [tagX, tagY] = sides.map(([dx, dy]) => [x + dx * (halfWidth + gap), y + dy * (halfHeight + gap)]).sort((a, b) => hidden(a) - hidden(b))[0];
  pen.beginPath();
  segment(pen, [x, y], [tagX, tagY]);
  stroke(pen, colour("ink"), 1);
  pen.beginPath();
  pen.roundRect(tagX - halfWidth, tagY - halfHeight, 2 * halfWidth, 2 * halfHeight, 6);
  pen.fillStyle = colour("paper");
  pen.fill();
  stroke(pen, colour("ink"), 1.5);
  label(pen, text, tagX, tagY + 1);
}

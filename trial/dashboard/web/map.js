// The map has two layers. The ground is redrawn when the view or the camera changes; the packets
// that move along routes are redrawn on every frame.
import { camera, onMove, pixelOf } from "./camera.js";
import { drawGround } from "./ground.js";
import { blank, byId, clock, colour, condition, setText, signed, stroke } from "./page.js";

const packetSpeed = 70; // pixels a second
const packetSpacing = 60;
const maxPacketsPerHop = 30;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

let view;
let scene;
let outdated = false;
let highlighted;

export function showMap(latest) {
  view = latest;
  refit();
  const unplaced = view.nodes.filter((node) => !node.at).length;
  const help = view.can_control && view.jammers.length > 0 ? "Drag a jammer to move it. Click it to switch it off or on." : "";
  setText(byId("hint"), unplaced > 0 ? `${unplaced} of ${view.nodes.length} nodes have no position, and are drawn on a ring.` : help);
}

export function highlight(id) {
  outdated ||= id !== highlighted;
  highlighted = id;
}

// Gives every node a position. Those without one stand on a ring around the others.
function layOut() {
  const placed = view.nodes.filter((node) => node.at).map((node) => node.at);
  const unplaced = view.nodes.filter((node) => !node.at);
  const mean = (axis) => placed.reduce((sum, at) => sum + at[axis] / placed.length, 0);
  const [x, y] = [mean("x_m"), mean("y_m")];
  const radius = 1.2 * Math.max(10, ...placed.map((at) => Math.hypot(at.x_m - x, at.y_m - y)));
  unplaced.forEach((node, i) => {
    const angle = (2 * Math.PI * i) / unplaced.length;
    node.ring = { x_m: x - radius * Math.cos(angle), y_m: y + radius * Math.sin(angle) };
  });
  return view.nodes.map((node) => node.at ?? node.ring);
}

function refit() {
  if (!view) return;
  camera.fit([...layOut(), ...view.jammers.map((jammer) => jammer.at)]);
  outdated = true;
}

function project() {
  const nodes = new Map(view.nodes.map((node) => [node.id, { ...node, pixel: camera.toScreen(node.at ?? node.ring) }]));
  const routes = view.routes
    .filter((route) => route.path.every((id) => nodes.has(id)))
    .map((route) => ({ ...route, pixels: route.path.map((id) => nodes.get(id).pixel) }));
  const spacing = typicalSpacing([...nodes.values()]);
  return { view, nodes, routes, highlighted, spacing, radius: Math.min(15, Math.max(3.5, spacing / 5.6)) };
}

// The side of the square that each node would have to itself, in pixels.
function typicalSpacing(nodes) {
  const side = (axis) => Math.max(...nodes.map((node) => node.pixel[axis])) - Math.min(...nodes.map((node) => node.pixel[axis]));
  return nodes.length < 2 ? 100 : Math.max(Math.sqrt((side(0) * side(1)) / nodes.length), Math.max(side(0), side(1)) / nodes.length, 1);
}

function drawPackets(seconds) {
  const { pen } = blank(byId("motion"));
  const size = Math.min(3.5, scene.radius / 2);
  for (const { pixels } of scene.routes.filter((route) => !route.failing)) {
    let ahead = (seconds * packetSpeed) % packetSpacing;
    for (let hop = 1; hop < pixels.length; hop++) {
      const [[x, y], [toX, toY]] = [pixels[hop - 1], pixels[hop]];
      const length = Math.hypot(toX - x, toY - y);
      for (; ahead < length; ahead += Math.max(packetSpacing, length / maxPacketsPerHop)) {
        if (Math.min(ahead, length - ahead) < scene.radius + size) continue;
        const [dotX, dotY] = [x + ((toX - x) * ahead) / length, y + ((toY - y) * ahead) / length];
        pen.moveTo(dotX + size, dotY);
        pen.arc(dotX, dotY, size, 0, 2 * Math.PI);
      }
      ahead -= length;
    }
  }
  stroke(pen, colour("route"), 3);
  pen.fillStyle = colour("paper");
  pen.fill();
}

function showTip() {
  const node = scene.nodes.get(highlighted);
  const tip = byId("tip");
  tip.hidden = !node;
  if (!node) return;
  const neighbours = view.links.filter(([a, b]) => a === node.id || b === node.id).length;
  setText(tip, [
    `Node ${node.id}, ${node.radio ?? "not heard yet"}`,
    node.state && `${condition(node).replace("_", " ")}${node.level === undefined ? "" : ` at ${signed(node.level)} dBm`}`,
    node.channel && `${node.channel / 1e6} MHz`,
    node.state && `${neighbours} links, ${node.queued} packets queued`,
    node.state && `last event at ${clock(node.heard)}`,
  ].filter(Boolean).join("\n"));
  const [x, y] = node.pixel;
  const gap = scene.radius + 10;
  tip.style.left = `${x + gap + tip.offsetWidth < camera.width ? x + gap : x - gap - tip.offsetWidth}px`;
  tip.style.top = `${Math.max(4, Math.min(y - 16, camera.height - tip.offsetHeight - 4))}px`;
}

function frame(milliseconds) {
  requestAnimationFrame(frame);
  if (!view) return;
  const still = stillness.matches || document.body.classList.contains("stale");
  if (outdated) {
    scene = project();
    drawGround(blank(byId("ground")), scene);
    showTip();
  }
  if (outdated || !still) drawPackets(still ? 0 : milliseconds / 1000);
  outdated = false;
}

byId("motion").addEventListener("pointermove", (event) => {
  if (!scene) return;
  const [x, y] = pixelOf(event);
  const away = (node) => Math.hypot(node.pixel[0] - x, node.pixel[1] - y);
  highlight([...scene.nodes.values()].filter((node) => away(node) < scene.radius + 6).sort((a, b) => away(a) - away(b))[0]?.id);
});
byId("motion").addEventListener("pointerleave", () => highlight());
onMove(refit);
requestAnimationFrame(frame);

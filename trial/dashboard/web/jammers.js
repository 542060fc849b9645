// Simulated jammers are buttons over the map: press to switch, drag or use the arrow keys to move.
import { camera, gestures, onMove } from "./camera.js";
import { byId, keyed, make } from "./page.js";

const holdMs = 1500; // for which a moved jammer stays where the user put it, whatever older views say
const sendMs = 250;
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let change;
let view = { jammers: [] };
let held = {};

export function watchJammers(requestChange) {
  change = requestChange;
  const arm = (armed) => {
    byId("drop").ariaPressed = armed;
    byId("map").classList.toggle("dropping", armed);
  };
  byId("drop").addEventListener("click", () => arm(byId("drop").ariaPressed !== "true"));
  addEventListener("keydown", (event) => event.key === "Escape" && arm(false));
  gestures(byId("motion"), {
    click(pixel) {
      if (byId("drop").ariaPressed !== "true") return;
      arm(false);
      camera.free = true;
      change("jammers", { at: camera.toPlane(pixel) });
    },
  });
  onMove(() => requestAnimationFrame(() => showJammers(view)));
}

export function showJammers(latest) {
  view = latest;
  byId("drop").hidden = !view.can_control;
  show(view.jammers.toSorted((a, b) => a.id - b.id));
}

const positionOf = (jammer) => (held.id === jammer.id && (held.dragging || Date.now() < held.until) ? held.at : jammer.at);

function create({ id }) {
  const button = make("button");
  button.className = "jammer";
  button.ariaLabel = `Jammer ${id}`;
  let sentAt = 0;
  let sending = Promise.resolve();
  const move = (at, dragging) => {
    camera.free = true; // or the map would slide away under the pointer
    held = { id, at, dragging, until: Date.now() + holdMs };
    showJammers(view);
    if (dragging && Date.now() < sentAt + sendMs) return;
    sentAt = Date.now();
    sending = sending.then(() => change(`jammers/${id}`, { at }));
  };
  gestures(button, {
    drag: (pixel) => move(camera.toPlane(pixel), true),
    drop: () => move(held.at, false),
    click: () => change(`jammers/${id}`, { on: button.ariaPressed !== "true" }),
  });
  button.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(arrows, event.key)) return;
    event.preventDefault();
    const from = camera.toScreen(positionOf(view.jammers.find((jammer) => jammer.id === id)));
    move(camera.toPlane(from.map((pixels, axis) => pixels + 12 * arrows[event.key][axis])), false);
  });
  return button;
}

const show = keyed(byId("jammers"), create, (button, jammer) => {
  const [x, y] = camera.toScreen(positionOf(jammer));
  button.style.translate = `${x}px ${y}px`;
  button.ariaPressed = jammer.on;
  button.disabled = !view.can_control;
});

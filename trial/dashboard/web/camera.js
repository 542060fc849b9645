// Maps metres on the network's plane to pixels, and lets the user pan and zoom.
import { byId } from "./page.js";

const frame = byId("map");
const padding = { x: 60, y: 48 };

export const camera = {
  x: 0,
  y: 0,
  scale: 0.1, // pixels per metre
  width: 0,
  height: 0,
  free: false, // the user has taken over from automatic fitting

  toScreen(at) {
    return [this.width / 2 + (at.x_m - this.x) * this.scale, this.height / 2 - (at.y_m - this.y) * this.scale];
  },

  toPlane([x, y]) {
    return { x_m: this.x + (x - this.width / 2) / this.scale, y_m: this.y - (y - this.height / 2) / this.scale };
  },

  fit(points) {
    [this.width, this.height] = [frame.clientWidth, frame.clientHeight];
    if (this.free || points.length === 0) return;
    const extent = (axis) => [Math.min, Math.max].map((end) => end(...points.map((at) => at[axis])));
    const [[west, east], [south, north]] = [extent("x_m"), extent("y_m")];
    const room = (pixels, metres) => Math.max(pixels, 50) / Math.max(metres, 1);
    this.scale = Math.min(room(this.width - 2 * padding.x, east - west), room(this.height - 2 * padding.y, north - south));
    [this.x, this.y] = [(west + east) / 2, (south + north) / 2 + 10 / this.scale];
  },

  // Puts a point of the plane under a pixel.
  hold(at, pixel) {
    const now = this.toPlane(pixel);
    this.x += at.x_m - now.x_m;
    this.y += at.y_m - now.y_m;
    this.free = true;
    moved();
  },

  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    const at = this.toPlane(pixel);
    this.scale = Math.min(Math.max(this.scale * factor, 1e-5), 1e3);
    this.hold(at, pixel);
  },
};

export const onMove = (listener) => frame.addEventListener("moved", listener);
const moved = () => frame.dispatchEvent(new Event("moved"));

export function pixelOf(event) {
  const { left, top } = frame.getBoundingClientRect();
  return [event.clientX - left - frame.clientLeft, event.clientY - top - frame.clientTop];
}

// Tells a drag from a click. The handlers are given pixels.
export function gestures(element, { start, drag, drop, click }) {
  let from;
  let dragged = false;
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [from, dragged] = [pixelOf(event), false];
    element.setPointerCapture(event.pointerId);
    start?.(from);
  });
  element.addEventListener("pointermove", (event) => {
    if (!from) return;
    const to = pixelOf(event);
    dragged ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > 4;
    if (dragged) drag?.(to);
  });
  element.addEventListener("lostpointercapture", () => {
    if (dragged) drop?.();
    from = undefined;
  });
  element.addEventListener("click", (event) => {
    if (!dragged || event.detail === 0) click?.(pixelOf(event));
  });
}

let grabbed;
gestures(byId("motion"), { start: (pixel) => (grabbed = camera.toPlane(pixel)), drag: (pixel) => camera.hold(grabbed, pixel) });
frame.addEventListener("wheel", (event) => {
  event.preventDefault();
  camera.zoom(Math.exp(-event.deltaY / 400), pixelOf(event));
}, { passive: false });
byId("zoom-in").addEventListener("click", () => camera.zoom(1.5));
byId("zoom-out").addEventListener("click", () => camera.zoom(1 / 1.5));
byId("fit").addEventListener("click", () => {
  camera.free = false;
  moved();
});
new ResizeObserver(moved).observe(frame);

// What every part of the page shares.

export const byId = (id) => document.getElementById(id);

const palette = getComputedStyle(document.documentElement);
const colours = {};
export const colour = (name) => (colours[name] ??= palette.getPropertyValue(`--${name}`));
export const font = (size, weight = 600) => `${weight} ${size}px system-ui, sans-serif`;

// All text reaches the page through here or a canvas, so none of it can become markup.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

// Keeps a parent's children in step with a list, reusing each item's element.
export function keyed(parent, create, update) {
  let elements = new Map();
  return (items) => {
    const kept = new Map(items.map((item) => [item.id, elements.get(item.id) ?? create(item)]));
    for (const [id, element] of elements) if (!kept.has(id)) element.remove();
    let next = parent.firstChild;
    for (const item of items) {
      const element = kept.get(item.id);
      update(element, item);
      if (element === next) next = next.nextSibling;
      else parent.insertBefore(element, next);
    }
    elements = kept;
  };
}

// Returns a blank context whose units are CSS pixels.
export function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [x, y] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== x || canvas.height !== y) Object.assign(canvas, { width: x, height: y });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = "round";
  return { pen, width, height };
}

export function stroke(pen, style, width, dashes = []) {
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
}

// Writes text with a white edge, which keeps it legible over lines.
export function label(pen, text, x, y, style = colour("ink")) {
  pen.setLineDash([]);
  Object.assign(pen, { strokeStyle: colour("paper"), lineWidth: 4, fillStyle: style });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

export function clock(seconds) {
  const whole = Math.floor(Math.abs(seconds));
  const two = (n) => String(Math.floor(n) % 60).padStart(2, "0");
  const lead = whole < 3600 ? Math.floor(whole / 60) : `${Math.floor(whole / 3600)}:${two(whole / 60)}`;
  return `${seconds < 0 ? "−" : ""}${lead}:${two(whole)}`;
}

export const signed = (number) => String(Math.round(number)).replace("-", "−");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const distance = (m) => (m < 1000 ? `${+m.toPrecision(2)} m` : `${+(m / 1000).toPrecision(2)} km`);

// The least of 1, 2, 5, 10, 20… that is not below a size.
export function roundStep(size) {
  const decade = 10 ** Math.floor(Math.log10(size));
  return decade * [1, 2, 5, 10].find((n) => n * decade >= size);
}

// A node's condition, as the style sheet names it.
export const condition = (node) => (node.offline || !node.state ? "silent" : node.state);

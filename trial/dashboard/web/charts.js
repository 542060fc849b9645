import { blank, byId, clock, colour, font, label, percent, roundStep, signed, stroke } from "./page.js";

const margin = { left: 50, right: 16, top: 10, bottom: 24 };
const timeSteps = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

export function drawCharts(view) {
  const delivery = axes(byId("delivery"), view, { low: 0, high: 1, step: 0.5, format: percent });
  delivery.plot(view.delivery, 1, colour("route"), true);
  delivery.namePhases();

  const levels = view.noise.flatMap(([, median, loudest]) => [median, loudest]);
  const [least, most] = levels.length > 0 ? [Math.min(...levels), Math.max(...levels)] : [-120, -90];
  const step = roundStep(Math.max(10, (most - least) / 3));
  const noise = axes(byId("noise"), view, { low: Math.floor((least - 1) / step) * step, high: Math.ceil((most + 1) / step) * step, step, format: signed });
  noise.plot(view.noise, 2, colour("jammed"));
  noise.plot(view.noise, 1, colour("clear"));
}

// Draws a chart's frame, with a line at each mark, and returns what draws into it.
function axes(canvas, view, { low, high, step, format }) {
  const { pen, width, height } = blank(canvas);
  const [right, bottom] = [width - margin.right, height - margin.bottom];
  const span = Math.max(30, view.now);
  const x = (seconds) => margin.left + (seconds / span) * (right - margin.left);
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - margin.top);
  const marks = view.marks.filter((mark) => mark.at > 0 && mark.at <= view.now);

  Object.assign(pen, { font: font(13, 400), fillStyle: colour("soft"), textAlign: "right", textBaseline: "middle" });
  for (let i = 0; i <= Math.min(10, (high - low) / step); i++) {
    const value = low + i * step;
    pen.moveTo(margin.left, y(value));
    pen.lineTo(right, y(value));
    pen.fillText(format(value), margin.left - 7, y(value));
  }
  stroke(pen, colour("rule"), 1);
  pen.textAlign = "center";
  const tick = timeSteps.find((seconds) => x(seconds) - x(0) > 64) ?? span;
  for (let seconds = 0; x(seconds) < width - 24; seconds += tick) pen.fillText(clock(seconds), x(seconds), bottom + 13);

  pen.beginPath();
  for (const mark of marks) {
    pen.moveTo(x(mark.at), margin.top);
    pen.lineTo(x(mark.at), bottom);
  }
  stroke(pen, colour("ink"), 1, [4, 3]);

  return {
    plot(points, column, style, filled) {
      if (points.length === 0) return;
      pen.beginPath();
      for (const point of points) pen.lineTo(x(point[0]), y(point[column]));
      stroke(pen, style, 2.5);
      if (!filled) return;
      pen.lineTo(x(points.at(-1)[0]), bottom);
      pen.lineTo(x(points[0][0]), bottom);
      Object.assign(pen, { fillStyle: style, globalAlpha: 0.1 });
      pen.fill();
      pen.globalAlpha = 1;
    },
    namePhases() {
      Object.assign(pen, { font: font(12), textAlign: "left" });
      let room = width;
      for (const mark of marks.filter((m) => m.phase).reverse()) {
        const left = x(mark.at) + 4;
        if (left + pen.measureText(mark.text).width < room) label(pen, mark.text, left, bottom - 10);
        room = left - 6;
      }
    },
  };
}

import { highlight } from "./map.js";
import { byId, clock, condition, keyed, make, percent, setText, signed } from "./page.js";

const byUrgency = ["radio_fault", "jammed", "silent", "congested", "clear"];

export function showPanels(view) {
  showHeader(view);
  const limited = view.nodes.some((node) => node.airtime_left !== undefined);
  setText(byId("airtime-label"), limited ? "noise, dBm · airtime left" : "noise, dBm · time on air");
  const most = Math.max(...view.nodes.map((node) => (limited ? (node.airtime_most ?? 0) : node.duty)), limited ? 0.001 : 0.1);
  const urgency = (node) => byUrgency.indexOf(condition(node));
  showNodes(view.nodes.map((node) => ({ ...node, most })).sort((a, b) => urgency(a) - urgency(b)));
  showLog(view.log.toReversed());
  byId("mark").hidden = !view.can_mark;
}

function figure(id, text, tone = "") {
  setText(byId(id), text);
  byId(id).className = tone;
}

function showHeader(view) {
  const count = (test) => view.nodes.filter(test).length;
  document.title = `${view.title} · Dipper`;
  setText(byId("title"), view.title);
  const kinds = ["real", "emulated", "simulated"].map((kind) => [count((node) => node.radio === kind), kind]);
  setText(byId("kinds"), kinds.filter(([n]) => n > 0).map((pair) => pair.join(" ")).join(" · ") || "waiting for nodes");

  figure("phase", view.marks.findLast((mark) => mark.phase && mark.at <= view.now)?.text ?? (view.now < 0 ? "waiting" : "start"));
  const share = view.delivery.at(-1)?.[1];
  figure("delivery-now", share === undefined ? "–" : percent(share), share >= 0.9 ? "good" : share < 0.7 ? "alarm" : "");
  figure("latency", view.total.delivered === 0 ? "–" : `${view.latency.toFixed(view.latency < 1 ? 2 : 1)} s`);
  const jammed = count((node) => condition(node) === "jammed");
  figure("jammed", String(jammed), jammed > 0 ? "alarm" : "");
  figure("reporting", `${count((node) => condition(node) !== "silent")}/${view.nodes.length}`);
  figure("clock", clock(view.now));
  setText(byId("clock-label"), view.length > 0 ? `Of ${clock(view.length)}` : "Elapsed");
  setText(byId("total"), `${view.total.delivered.toLocaleString("en")} of ${view.total.offered.toLocaleString("en")} packets`);
}

const showNodes = keyed(
  byId("nodes"),
  (node) => {
    const row = make("li", make("i"), make("b", node.id), make("span"), make("span"), make("span"), make("span"));
    row.addEventListener("pointerenter", () => highlight(node.id));
    row.addEventListener("pointerleave", () => highlight());
    return row;
  },
  (row, node) => {
    const [shape, , state, level, bar, airtime] = row.children;
    const unlimited = node.airtime_left === undefined;
    const full = (unlimited ? node.duty : node.airtime_left) / node.most;
    shape.className = `shape ${node.radio ?? ""} ${condition(node)}`;
    setText(state, condition(node).replace("_", " "));
    setText(level, node.level === undefined ? "" : signed(node.level));
    bar.className = unlimited ? "bar used" : full < 0.15 ? "bar low" : "bar";
    bar.style.setProperty("--full", percent(full));
    setText(airtime, unlimited ? `${(node.duty * 100).toFixed(1)}%` : `${node.airtime_left.toFixed(1)} s`);
  },
);

const showLog = keyed(
  byId("log"),
  () => make("li", make("time"), make("span")),
  (row, entry) => {
    row.className = entry.tone;
    setText(row.firstChild, clock(entry.at));
    setText(row.lastChild, entry.text);
  },
);

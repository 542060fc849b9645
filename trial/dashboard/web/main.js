import { Refusal, fetchView, post } from "./api.js";
import { drawCharts } from "./charts.js";
import { showJammers, watchJammers } from "./jammers.js";
import { showMap } from "./map.js";
import { byId, setText } from "./page.js";
import { showPanels } from "./panels.js";

const pollMs = 500;
const complaintMs = 6000;

let complaint = { text: "", until: 0 };

function notify(text) {
  if (Date.now() < complaint.until) text = complaint.text;
  byId("notice").hidden = !text;
  setText(byId("notice"), text);
}

const explain = (error) => (error instanceof Refusal ? `Refused: ${error.message}` : "Dipper is not answering. This is the last that it showed.");

// Asks for a change, and resolves to whether it was made.
async function change(path, body) {
  try {
    await post(path, body);
    return true;
  } catch (error) {
    complaint = { text: error instanceof Refusal ? explain(error) : "That was not recorded: Dipper is not answering.", until: Date.now() + complaintMs };
    notify("");
    return false;
  }
}

async function refresh() {
  let view;
  try {
    view = await fetchView();
    notify(view.notice);
  } catch (error) {
    notify(explain(error));
  }
  document.body.classList.toggle("stale", !view);
  if (!view) return;
  showPanels(view);
  showMap(view);
  showJammers(view);
  drawCharts(view);
}

byId("mark").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await change("marks", { text: byId("note").value, phase: event.submitter === byId("add-phase") })) byId("note").value = "";
});
byId("jammer-on").addEventListener("click", () => change("marks", { text: "real jammer on", phase: true, jammer: true }));
byId("jammer-off").addEventListener("click", () => change("marks", { text: "real jammer off", phase: true, jammer: false }));
watchJammers(change);

for (;;) {
  if (!document.hidden) await refresh().catch(reportError);
  await new Promise((wake) => setTimeout(wake, pollMs));
}

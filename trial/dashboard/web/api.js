// The secret travels after the # of the printed link, where no server or referrer sees it.
if (location.hash) {
  sessionStorage.setItem("secret", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}
const headers = { Authorization: `Bearer ${sessionStorage.getItem("secret")}`, "Content-Type": "application/json" };

export class Refusal extends Error {}

async function request(path, options) {
  const response = await fetch(`api/${path}`, { headers, signal: AbortSignal.timeout(10000), ...options });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const fetchView = async () => (await request("view")).json();
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

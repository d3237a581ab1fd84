// Asks the server for this page again, and shows the answer.

import { morph } from "./morph.js";

export const BY_SCRIPT = { "X-Callboard-Script": "1" };

let running = null;
let again = false;
let held = false;
let restUntil = 0;

export const position = () => Number(document.body.dataset.position);

export function showConnection(connected) {
  document.getElementById("offline").hidden = connected;
}

// One request at a time, with a rest in proportion to its cost: a busy board slows the updates, not the browser.
export function refresh({ now = false } = {}) {
  again = true;
  if (now) restUntil = 0;
  return (running ??= (async () => {
    do {
      await new Promise((resolve) => setTimeout(resolve, Math.min(restUntil - performance.now(), 1000)));
      const started = performance.now();
      again = false;
      await load().catch(() => document.dispatchEvent(new Event("page:failed")));
      restUntil = performance.now() + 2 * (performance.now() - started);
    } while (again && !held);
    running = null;
  })());
}

// While a card is being dragged, nothing moves under the pointer.
export function hold(holding) {
  held = holding;
  if (!held && again) refresh();
}

export function go(address) {
  history.replaceState(null, "", address);
  return refresh({ now: true });
}

async function load() {
  const address = location.href;
  const answer = await fetch(address, { headers: BY_SCRIPT, signal: AbortSignal.timeout(30_000) });
  if (answer.status === 401) return location.reload();
  if (answer.status >= 500) throw new Error(answer.statusText);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (held || address !== location.href) return void (again = true);
  morph(document.getElementById("page"), fresh.getElementById("page"));
  document.title = fresh.title;
  document.body.dataset.position = fresh.body.dataset.position;
  settle();
  document.dispatchEvent(new Event("page:updated"));
}

// A page that chose what to show names it in its address, so that an update cannot put something else there.
function settle() {
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);
}

settle();

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});

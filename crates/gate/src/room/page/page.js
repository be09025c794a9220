/**
 * @typedef {object} Status
 * @property {string} state
 * @property {number} retry_after
 * @property {string} title
 * @property {Record<string, string>} parts
 */

const then = document.getElementById("rushline")?.dataset.then;
const address = `/.rushline/status?parts${then === "unsent" ? "&unsent" : ""}`;
/** @type {number | undefined} Set only between polls. */
let timer = window.setTimeout(poll, then === "unsent" ? 0 : 1000);
let shownAt = performance.now();
let strangers = 0;
let isInside = false;

async function poll() {
  clearTimeout(timer);
  timer = undefined;
  isInside = false;
  const status = await ask().catch(() => undefined);
  document.getElementById("rushline-offline")?.toggleAttribute("hidden", status !== undefined);
  // The first such answer brings a cookie. A second shows that it was not kept.
  strangers = status?.state === "new" ? strangers + 1 : 0;
  if (status && strangers !== 1) show(status);
  isInside = status?.state === "inside";
  if (isInside) {
    // A tab in the background keeps its new title until it is looked at.
    if (then === "reload" && !document.hidden) location.reload();
  } else if (strangers < 2) {
    timer = window.setTimeout(poll, (status?.retry_after ?? 4) * (850 + Math.random() * 150));
  }
}

/** @returns {Promise<Status | undefined>} */
async function ask() {
  const signal = AbortSignal.timeout?.(10000);
  const response = await fetch(address + (document.hidden ? "&unseen" : ""), { signal });
  const status = await response.json().catch(() => undefined);
  if (status?.parts) return status;
  // The site itself answered, so the room has been taken away.
  if (response.status < 500 && response.status !== 429 && then === "reload") location.reload();
  return undefined;
}

/** @param {Status} status */
function show(status) {
  document.title = status.title;
  shownAt = performance.now();
  for (const [id, html] of Object.entries(status.parts)) {
    const part = document.getElementById(id);
    const fresh = Object.assign(document.createElement("div"), { innerHTML: html });
    // Replacing what has not changed would drop the focus, and be read aloud again.
    if (part && part.innerHTML !== fresh.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
}

function countDown() {
  const clock = document.querySelector("#rushline [role=timer]");
  if (!(clock instanceof HTMLElement)) return;
  const passed = Math.floor((performance.now() - shownAt) / 1000);
  const left = Math.max(0, Number(clock.dataset.seconds) - passed);
  const twoDigits = (/** @type {number} */ value) => `${Math.floor(value) % 60}`.padStart(2, "0");
  clock.textContent = `${Math.floor(left / 3600)}:${twoDigits(left / 60)}:${twoDigits(left)}`;
}

function wake() {
  if ((isInside || timer !== undefined) && !document.hidden) poll();
}

setInterval(countDown, 250);
document.addEventListener("visibilitychange", wake);
window.addEventListener("online", wake);

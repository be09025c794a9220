// Countdowns on the server's clock, and fresh seat counts. Every page works without this.

const REFRESH_MS = 5000;
/** A page that nobody is using must not keep its turn in the waiting room. */
const IDLE_MS = 60000;

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

const sentAt = Number(all("meta[name=server-time]")[0]?.getAttribute("content"));
const [load] = /** @type {PerformanceNavigationTiming[]} */ (
  performance.getEntriesByType("navigation")
);
/** The server's clock less this device's. It errs late, so a button is never pressed too soon. */
let offset = sentAt - (Date.now() - performance.now() + (load?.responseEnd || performance.now()));
let usedAt = Date.now();

function tick() {
  const now = Date.now() + offset;
  for (const timer of all("[data-until]")) {
    const left = Math.max(0, Math.ceil((Number(timer.dataset.until) - now) / 1000));
    const part = (/** @type {number} */ unit) => `${Math.floor(left / unit) % 60}`.padStart(2, "0");
    const days = left >= 86400 ? `${Math.floor(left / 86400)}${timer.dataset.days} ` : "";
    const text = `${days}${Math.floor(left / 3600) % 24}:${part(60)}:${part(1)}`;
    if (timer.textContent !== text) timer.textContent = text;
  }
  for (const countdown of all("[data-opens]")) {
    const isOpen = now >= Number(countdown.dataset.opens);
    for (const part of countdown.querySelectorAll("[data-before], [data-after]")) {
      part.toggleAttribute("hidden", isOpen === part.hasAttribute("data-before"));
    }
  }
  for (const button of all("[data-from]")) {
    button.toggleAttribute("disabled", now < Number(button.dataset.from));
  }
}

async function refresh() {
  const badges = all("[data-seats]");
  if (document.hidden || Date.now() - usedAt > IDLE_MS || badges.length === 0) return;
  const query = new URLSearchParams(badges.map((badge) => ["item", badge.dataset.seats ?? ""]));
  const response = await fetch(`/seats?${query}`, { redirect: "manual" }).catch(() => undefined);
  /** @type {{ now: number, items: Record<string, { text: string, tone: string }> } | undefined} */
  const counts = response?.ok ? await response.json().catch(() => undefined) : undefined;
  if (!counts) return;
  // A slow answer only looks like a slow clock, unless the device's own was changed.
  const measured = counts.now - Date.now();
  if (measured > offset || offset - measured > REFRESH_MS) offset = measured;
  for (const badge of badges) {
    const count = counts.items[badge.dataset.seats ?? ""];
    if (count) Object.assign(badge, { textContent: count.text, className: `badge ${count.tone}` });
  }
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, REFRESH_MS * (0.8 + Math.random() * 0.4));
}

for (const event of ["pointermove", "pointerdown", "keydown", "scroll", "visibilitychange"]) {
  document.addEventListener(event, () => (usedAt = Date.now()), { passive: true });
}
if (all("[data-until], [data-from]").length > 0) {
  tick();
  setInterval(tick, 50);
}
setTimeout(keepFresh, REFRESH_MS);

/** Keeps the live parts of a page fresh. Every page works without this. */

const EVERY_MS = 1000;
const TIMEOUT_MS = 10_000;

/**
 * Whether replacing a part would take away a link's focus or a selection.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && selection.containsNode(part, true);
  return isSelected || part.querySelector(":focus-visible, a:active") !== null;
}

/**
 * Replaces each child of `live` with the element of the same id that its source gives now.
 * @param {HTMLElement} live
 * @returns {Promise<void>}
 */
async function refresh(live) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const answer = await fetch(live.dataset.source ?? "", { signal });
  if (answer.status === 401) return location.reload();
  if (!answer.ok) throw new Error(answer.statusText);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of [...live.children]) {
    const next = fresh.getElementById(part.id);
    if (!next || next.isEqualNode(part) || isInUse(part)) continue;
    const scrolled = part.querySelector(".scroll")?.scrollLeft ?? 0;
    part.replaceWith(next);
    next.querySelector(".scroll")?.scrollTo(scrolled, 0);
  }
}

/**
 * @param {HTMLElement} live
 * @returns {Promise<never>}
 */
async function keepFresh(live) {
  const freeze = document.getElementById("freeze");
  const stale = document.getElementById("stale");
  freeze?.removeAttribute("hidden");
  freeze?.addEventListener("click", () => {
    freeze.ariaPressed = String(freeze.ariaPressed !== "true");
  });
  for (;;) {
    await new Promise((wake) => setTimeout(wake, EVERY_MS));
    if (document.hidden || freeze?.ariaPressed === "true") continue;
    const failed = await refresh(live).then(
      () => false,
      () => true,
    );
    stale?.toggleAttribute("hidden", !failed);
  }
}

const live = document.getElementById("live");
if (live) keepFresh(live);

const zones = document.querySelector("select[data-suggest-zone]");
if (zones instanceof HTMLSelectElement) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const own = [...zones.options].find((option) => option.value === timeZone);
  if (own) own.selected = true;
}

/** What the walks through the console ask of each page. */

import type { Page } from "playwright-core";
import { assertAccessible, assertFitsWidth, screenshot } from "./support.ts";

const LOOKS = [
  ["narrow-dark", 360, "dark"],
  ["narrow-light", 360, "light"],
  ["wide-dark", 1280, "dark"],
  ["wide-light", 1280, "light"],
] as const;

/** Checks the page wide and narrow, light and dark, and saves each to be looked at. */
export async function review(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  for (const [look, width, colorScheme] of LOOKS) {
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    await screenshot(page, `console-${name}-${look}`);
    await assertFitsWidth(page);
    await assertAccessible(page);
  }
}

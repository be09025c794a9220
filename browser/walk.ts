/** The steps of a walk through pages, and what is asked of each page on the way. */

import type { Page } from "playwright-core";
import { assertAccessible, assertFitsWidth, screenshot } from "./support.ts";

export function press(page: Page, name: string): Promise<void> {
  return page.getByRole("button", { name, exact: true }).click();
}

export function follow(page: Page, name: string): Promise<void> {
  return page.getByRole("link", { name, exact: true }).first().click();
}

export function sees(page: Page, text: string | RegExp): Promise<void> {
  return page.getByText(text).first().waitFor();
}

type Look = [width: number, colorScheme: "light" | "dark"];

const CHECKED: Look[] = [
  [360, "dark"],
  [1280, "light"],
];
const OTHERS: Look[] = [
  [360, "light"],
  [1280, "dark"],
];

/** Checks the page narrow and dark, and wide and light. With SCREENSHOTS set, saves all four. */
export async function review(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  const saves = Boolean(process.env.SCREENSHOTS);
  for (const look of saves ? [...OTHERS, ...CHECKED] : CHECKED) {
    const [width, colorScheme] = look;
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    if (saves) await screenshot(page, `${name}-${width}-${colorScheme}`);
    await assertFitsWidth(page);
    if (CHECKED.includes(look)) await assertAccessible(page);
  }
}

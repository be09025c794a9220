/** Someone on duty watches a rush in the console, and works the waiting room. */

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { mockServer, Site, visitor } from "./support.ts";
import { follow, press, review, sees } from "./walk.ts";

/** Waits, without reloading, until the live tile with this label shows such a figure. */
function shows(page: Page, label: string, figure: RegExp): Promise<void> {
  const tile = page.locator(".tiles .card", { has: page.getByText(label, { exact: true }) });
  return tile.locator(".figure", { hasText: figure }).waitFor();
}

test("an operator pauses the room, raises its capacity and lets the line in", async (t) => {
  const shop = await mockServer(t, (_, response) => {
    response.setHeader("content-type", "text/html").end("<h1>Tickets on sale</h1>");
  });
  const site = new Site(
    t,
    `[origin]
     url = "${shop}"
     threads = 100
     [[route]]
     name = "checkout"
     path = "/checkout/*"
     limit = "5%"
     [[outbound]]
     name = "payments"
     listen = "127.0.0.1:0"
     url = "${shop}"
     limit = 10
     [room]
     capacity = 1`,
  );
  const key = site.run("key", "create", "on duty", "--role", "operator");
  const served = await site.serve();
  const [page, first, second] = [await visitor(t), await visitor(t), await visitor(t)];
  await page.goto(`${served.private}/console/room`);
  await page.getByLabel("Key").fill(key);
  await press(page, "Sign in");

  await first.goto(`${served.public}/checkout`);
  await first.reload();
  await sees(first, "Tickets on sale");
  await press(page, "Pause");
  await sees(page, "Paused");
  assert.equal((await second.goto(served.public))?.status(), 429);
  await shows(page, "In line", /^1$/);

  await page.getByLabel("People inside at once").fill("2");
  await press(page, "Set the capacity");
  await sees(page, "The capacity is now 2.");
  await page.getByLabel("To everyone who waits").fill("Back in <b>five</b> minutes");
  await press(page, "Post the message");
  await sees(second, "Back in <b>five</b> minutes");
  await review(page, "console-room");
  await follow(page, "Overview");
  await shows(page, "In line", /^1$/);
  assert.match(await page.getByRole("row", { name: "checkout" }).innerText(), /Passing\s+0 of 5/);
  await review(page, "console-gate");

  await follow(page, "Waiting room");
  await press(page, "Resume");
  await sees(second, "Tickets on sale");
  await shows(page, "Inside", /^2$/);
  await press(page, "Make the links");
  await sees(page, "Copy them now");
  await review(page, "console-room-links");

  await served.kill();
  await sees(page, "Not updating");
});

test("the demo's rush can be watched in the console", async (t) => {
  const served = await new Site(t).serve(["demo"]);
  const page = await visitor(t);
  await page.goto(served.console);
  await shows(page, "In line", /^[1-9]/);
  await shows(page, "Items full", /^[1-9]/);
  await press(page, "Freeze the view");
  await review(page, "console-rush");

  // The first student is inside already, however long the line is.
  await page.goto(`${served.private}/console/person/link?id=s0001`);
  await page.goto(await page.getByLabel("Link").inputValue());
  await page.goto(`${served.public}/search?q=pottery`);
  await page
    .getByRole("button", { name: /^Apply/ })
    .first()
    .click();
  await sees(page, "You have a seat in Pottery");
});

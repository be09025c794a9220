/** What a browser does when the gate tells it that the site is busy. */

import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import { type TestContext, test } from "node:test";
import {
  assertAccessible,
  assertFitsWidth,
  mockServer,
  PHONE,
  Site,
  screenshot,
  visitor,
} from "./support.ts";

const TICKETS = `<!doctype html><html lang="en"><title>Tickets</title><link rel="icon" href="data:,">
  <h1>Tickets</h1><form method="post" action="/buy"><button name="seat" value="7">Buy</button></form>`;
/** Longer than any page waits before it tries again. */
const LONGEST_WAIT_MS = 15_000;

/** A gate with one slot and no queue. `fill` takes the slot, and gives the way to free it. */
async function gate(t: TestContext) {
  const seen: string[] = [];
  let hold: (response: ServerResponse) => void;
  const origin = await mockServer(t, (request, response) => {
    if (request.url === "/hold") return hold(response);
    seen.push(`${request.method} ${request.url}`);
    response.setHeader("content-type", "text/html").end(TICKETS);
  });
  const site = new Site(t, `[origin]\nurl = "${origin}"\nthreads = 1\nqueue = 0`);
  const url = (await site.serve()).public;
  const fill = async (): Promise<() => Promise<unknown>> => {
    const held = new Promise<ServerResponse>((resolve) => {
      hold = resolve;
    });
    const [answered, response] = [fetch(`${url}/hold`), await held];
    return () => {
      response.end();
      return answered;
    };
  };
  return { url, seen, fill };
}

test("a refused page load keeps trying until it gets its page, with no click", async (t) => {
  const [{ url, seen, fill }, page] = await Promise.all([gate(t), visitor(t, PHONE)]);
  const free = await fill();

  const address = `${url}/shop/tickets?day=2#stalls`;
  assert.equal((await page.goto(address))?.status(), 503);
  assert.equal((await page.waitForResponse(/tickets/)).status(), 503);
  await free();

  await page.getByRole("heading", { name: "Tickets" }).waitFor();
  assert.deepEqual([page.url(), seen], [address, ["GET /shop/tickets?day=2"]]);
});

test("without JavaScript it tries again too, and loses only the fragment", async (t) => {
  const { url, fill } = await gate(t);
  const free = await fill();
  const paths = ["/shop/tickets?day=2", "/shop/tickets", "/"];
  const pages = await Promise.all(paths.map(() => visitor(t, { javaScriptEnabled: false })));
  for (const [index, page] of pages.entries()) {
    assert.equal((await page.goto(`${url}${paths[index]}#stalls`))?.status(), 503);
  }
  await free();

  for (const [index, page] of pages.entries()) {
    await page.getByRole("heading", { name: "Tickets" }).waitFor();
    assert.equal(page.url(), `${url}${paths[index]}`);
  }
});

test("the page says that it will try again, in a way that everyone can read", async (t) => {
  const [{ url, fill }, page] = await Promise.all([gate(t), visitor(t, PHONE)]);
  const free = await fill();
  const refusal = await (await fetch(url, { headers: { accept: "text/html" } })).text();
  assert.doesNotMatch(refusal, /by itself/, "a fetch is promised nothing");

  // Shown apart from its address, so that it stays while it is inspected.
  const markup = await (await page.request.get(url, { headers: { accept: "text/html" } })).text();
  await free();
  await page.setContent(markup.replace(/<script>.*<\/script>/, ""));
  await page.getByText(/will try again by itself in about \d+ seconds/).waitFor();
  await assertAccessible(page);
  await assertFitsWidth(page);
  await screenshot(page, "busy");
});

test("a refused form is not sent again until the person sends it", async (t) => {
  const [{ url, seen, fill }, page] = await Promise.all([gate(t), visitor(t, PHONE)]);
  await page.goto(url);
  const free = await fill();

  await page.getByRole("button", { name: "Buy" }).click();
  await page.getByText("Your form was not processed.").waitFor();
  await free();
  await assertAccessible(page);
  await page.waitForTimeout(LONGEST_WAIT_MS);
  assert.deepEqual(seen, ["GET /"]);

  await page.reload();
  assert.deepEqual(seen, ["GET /", "POST /buy"]);
});

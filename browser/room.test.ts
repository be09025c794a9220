/** The waiting page, in front of a small site. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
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
  <script src="/site.js"></script><h1>Tickets</h1>
  <form method="post" action="/.rushline/leave"><button>Done</button></form>`;
const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9" width="90" height="90">
  <circle cx="4.5" cy="4.5" r="4" fill="#c2410c"/></svg>`;

/** A gate with these keys under `[room]`. `seen` lists what reached the site. */
async function gate(t: TestContext, keys: string) {
  const seen: string[] = [];
  const origin = await mockServer(t, (request, response) => {
    const isScript = request.url === "/site.js";
    if (!isScript) seen.push(`${request.method} ${request.url}`);
    response.setHeader("content-type", isScript ? "text/javascript" : "text/html");
    response.end(isScript ? "" : TICKETS);
  });
  const site = new Site(
    t,
    `origin.url = "${origin}"\n[room]\nname = "Spring concert"\nlogo = "logo.svg"\n${keys}`,
  );
  site.write("logo.svg", LOGO);
  const served = await site.serve();
  return { site, served, seen, url: served.public };
}

function heading(page: Page, name: string): Promise<void> {
  return page.getByRole("heading", { name, exact: true }).waitFor();
}

async function inspect(page: Page, name: string): Promise<void> {
  await assertAccessible(page);
  await assertFitsWidth(page);
  await screenshot(page, `room-${name}`);
}

/** Someone without a browser, inside or in line. */
async function app(url: string): Promise<(path?: string, method?: string) => Promise<Response>> {
  const pass = (await fetch(`${url}/.rushline/status`)).headers.get("rushline-pass") ?? "";
  const ask = (path = "status", method = "GET") =>
    fetch(`${url}/.rushline/${path}`, { method, headers: { "rushline-pass": pass } });
  await ask();
  return ask;
}

test("the second visitor waits, refreshes, keeps their place and arrives on their own", async (t) => {
  const { url, seen } = await gate(t, "capacity = 1");
  const [first, second, third] = [await visitor(t), await visitor(t), await visitor(t, PHONE)];
  const address = `${url}/tickets/a%2Fb?day=2&q=%ED%95%9C#seats`;
  const fetched = new Set<string>();
  second.on("request", (request) => fetched.add(new URL(request.url()).origin));
  await first.goto(url);
  await heading(first, "Tickets");

  await second.goto(address);
  await third.goto(url);
  const page = await (await second.reload())?.body();
  assert.ok(page && page.length < 15_000);
  assert.equal(await second.title(), "You are next · Spring concert");
  assert.equal(await third.title(), "1 person ahead of you · Spring concert");
  await inspect(second, "next");

  await first.getByRole("button", { name: "Done" }).click();
  await heading(second, "Tickets");
  assert.equal(second.url(), address);
  assert.deepEqual(seen, ["GET /", "GET /tickets/a%2Fb?day=2&q=%ED%95%9C"]);
  assert.deepEqual([...fetched], [url]);

  await third.getByText("You are next").waitFor();
  await third.getByRole("button", { name: "Give up my place" }).click();
  await heading(third, "You have left");
  await inspect(third, "left-phone");
});

test("the page follows the line and the operator, on a phone and in Korean", async (t) => {
  const { site, url } = await gate(t, "capacity = 1");
  const ahead = [];
  for (let count = 0; count < 40; count++) ahead.push(await app(url));
  const english = await visitor(t, PHONE);
  const korean = await visitor(t, { ...PHONE, locale: "ko-KR", colorScheme: "dark" });
  await english.goto(url);
  await korean.goto(url);
  site.run("room", "message", "<b>Row A</b> is sold out.");

  const estimate = english.getByText("Estimated wait");
  while (!(await estimate.isVisible())) {
    await ahead.shift()?.("leave", "POST");
    for (const ask of ahead) await ask();
    await english.waitForTimeout(1000);
  }
  await english.getByText("<b>Row A</b> is sold out.").waitFor();
  await inspect(english, "line-phone");
  await korean.getByText("예상 대기 시간:").waitFor();
  await inspect(korean, "line-phone-ko");

  site.run("room", "pause");
  await heading(english, "The line is paused");
  await heading(korean, "입장이 잠시 중단되었습니다");
});

test("a countdown runs until opening time", async (t) => {
  const opens = new Date(Date.now() + 3_700_000).toISOString();
  const { url } = await gate(t, `capacity = 5\nopens = "${opens}"`);
  for (const locale of ["en", "ko"]) {
    const page = await visitor(t, { ...PHONE, locale });
    await page.goto(url);
    const first = (await page.getByRole("timer").textContent()) ?? "";
    assert.match(first, /^1:0[01]:\d\d$/);
    await page.getByRole("timer").filter({ hasNotText: first }).waitFor();
    await inspect(page, `early-phone-${locale}`);
  }
});

test("without JavaScript the page moves on by itself", async (t) => {
  const { url } = await gate(t, `capacity = 1\nturn = "6s"`);
  const inside = await app(url);
  const page = await visitor(t, { javaScriptEnabled: false });
  await page.goto(`${url}/tickets?day=2#seats`);
  await heading(page, "You are in line");

  await inside("leave", "POST");
  await heading(page, "Tickets");
  assert.equal(page.url(), `${url}/tickets?day=2`);
});

test("a tab in the background changes its title, and goes in once it is looked at", async (t) => {
  const { url, seen } = await gate(t, "capacity = 1");
  const inside = await app(url);
  const page = await visitor(t);
  await page.goto(url);
  const hide = (hidden: boolean) =>
    page.evaluate(`Object.defineProperty(document, "hidden", { value: ${hidden}, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"))`);
  await hide(true);

  await inside("leave", "POST");
  await heading(page, "It is your turn");
  assert.deepEqual([await page.title(), seen], ["It is your turn · Spring concert", []]);
  await hide(false);
  await heading(page, "Tickets");
});

test("a form sent from outside is not processed, then or later", async (t) => {
  const { url, seen } = await gate(t, "capacity = 1");
  const inside = await app(url);
  const page = await visitor(t, PHONE);
  await page.goto(url);
  const elsewhere = await mockServer(t, (_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<form method="post" action="${url}/buy"><button>Buy</button></form>`);
  });
  await page.goto(elsewhere);
  await page.getByRole("button").click();
  await page.getByText("What you sent was not processed").waitFor();
  await inspect(page, "unsent-phone");

  await inside("leave", "POST");
  await heading(page, "It is your turn");
  assert.deepEqual(seen, []);
});

test("a browser that keeps no cookie is told so, in two requests", async (t) => {
  const { url } = await gate(t, "capacity = 0");
  const asked: string[] = [];
  const stripping = await mockServer(t, (request, response) => {
    if (request.url !== "/.rushline/logo") asked.push(request.url ?? "");
    get(url + request.url, { headers: { accept: request.headers.accept } }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
  });
  const page = await visitor(t, PHONE);
  await page.goto(`${stripping}/tickets`);

  await heading(page, "This site needs a cookie");
  await inspect(page, "cookies-phone");
  assert.equal(await page.locator("script, noscript").count(), 0);
  assert.deepEqual(asked, ["/tickets", "/.rushline/join/tickets"]);
});

test("the page waits out a crash of the server, and the place is kept", async (t) => {
  const { site, served, url } = await gate(t, "capacity = 1");
  const inside = await app(url);
  const page = await visitor(t);
  await page.goto(url);
  await app(url);

  await served.kill();
  await page.getByRole("alert").waitFor();
  const config = readFileSync(join(site.folder, "rushline.toml"), "utf8");
  site.write("rushline.toml", config.replace("127.0.0.1:0", new URL(url).host));
  await site.serve();
  await page.getByRole("alert").waitFor({ state: "hidden" });

  await inside("leave", "POST");
  await heading(page, "Tickets");
});

test("in front of rushline's own pages, a person signs in and waits for their own time", async (t) => {
  const site = new Site(t, "room.capacity = 0");
  const opens = new Date(Date.now() + 7_200_000).toISOString();
  site.write("people.csv", `id,name,opens\ns1,Student 1,${opens.slice(0, 16)}\n`);
  site.run("import", "people", "people.csv");
  const url = (await site.serve()).public;
  const page = await visitor(t, PHONE);

  await page.goto(url);
  await inspect(page, "signed-out-phone");
  await page.getByRole("link", { name: "Sign in first" }).click();
  await heading(page, "Sign in");
  await page.goto(url + /\/sign-in\S+/.exec(site.run("links")));
  await page.goto(`${url}/.rushline/status`);
  await heading(page, "It is not your time yet");
  await inspect(page, "not-yet-phone");
});

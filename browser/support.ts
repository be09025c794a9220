/** Runs the built binary in a temporary folder, and drives Chromium against it. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, type TestContext } from "node:test";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";

const HERE = import.meta.dirname;
const BINARY = resolve(process.env.RUSHLINE ?? join(HERE, "../target/debug/rushline"));
/** Far longer than anything should take, even on a loaded machine. */
const PATIENCE_MS = 60_000;

export const PHONE: BrowserContextOptions = {
  viewport: { width: 360, height: 740 },
  isMobile: true,
  hasTouch: true,
};

export interface Served {
  /** Such as `http://127.0.0.1:40123`. */
  public: string;
  private: string;
  /** The link into the console. */
  console: string;
  /** Sends SIGKILL, and waits for the end. */
  kill(): Promise<void>;
}

/** A folder with a `rushline.toml` that listens on free ports. All of it ends with the test. */
export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "rushline-"));
  readonly #servers: Pick<Served, "kill">[] = [];

  constructor(test: TestContext, toml = "") {
    this.write("rushline.toml", `listen = "127.0.0.1:0"\nprivate_listen = "127.0.0.1:0"\n${toml}`);
    test.after(async () => {
      await Promise.all(this.#servers.map((server) => server.kill()));
      rmSync(this.folder, { recursive: true });
    });
  }

  write(name: string, content: string): void {
    writeFileSync(join(this.folder, name), content);
  }

  /** The standard output of a command that must succeed. */
  run(...args: string[]): string {
    return execFileSync(BINARY, args, { cwd: this.folder, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Starts `rushline serve`, or another command that serves, and waits until it is ready. */
  async serve(args = ["serve"]): Promise<Served> {
    const child = spawn(BINARY, args, { cwd: this.folder, stdio: ["ignore", "pipe", "pipe"] });
    const closed = once(child, "close");
    const kill = async (): Promise<void> => {
      child.kill("SIGKILL");
      await closed;
    };
    this.#servers.push({ kill });
    let log = "";
    child.stderr.on("data", (text: Buffer) => {
      log += text;
    });
    const urls: Record<string, string> = {};
    for await (const line of createInterface(child.stdout)) {
      const [, label = "", url = ""] = /^(\w+) (?:on|at) (http\S+)/.exec(line) ?? [];
      urls[label] = url;
      const { Serving = "", Private = "", Console } = urls;
      if (Console) return { public: Serving, private: Private, console: Console, kill };
    }
    await closed;
    throw new Error(`rushline did not start:\n${log}`);
  }
}

/** An HTTP server on a free port for the length of the test. Gives its URL. */
export async function mockServer(test: TestContext, answer: RequestListener): Promise<string> {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

function launch(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "install chromium, or set CHROMIUM to the browser's path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A tab in a browser with cookies of its own. A script error or a blocked resource fails the test. */
export async function visitor(
  test: TestContext,
  options: BrowserContextOptions = {},
): Promise<Page> {
  browser ??= launch();
  const context = await (await browser).newContext(options);
  context.setDefaultTimeout(PATIENCE_MS);
  const faults: string[] = [];
  context.on("weberror", (fault) => faults.push(fault.error().message));
  context.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

/** Fails on any serious or critical finding of axe-core. The page must allow JavaScript. */
export async function assertAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ help, nodes }) => `${help}: ${nodes.map((node) => node.html).join(" ")}`);
  assert.deepEqual(serious, []);
}

export async function assertFitsWidth(page: Page): Promise<void> {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.ok(width <= (page.viewportSize()?.width ?? 0), `the page is ${width} pixels wide`);
}

/** Saves `screenshots/NAME.png`, to be looked at. */
export async function screenshot(page: Page, name: string): Promise<void> {
  const path = join(HERE, "screenshots", `${name}.png`);
  await page.screenshot({ path, fullPage: true, caret: "initial" });
}

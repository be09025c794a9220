/** A person's way through the pages, from a personal link to a full timetable. */

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import {
  assertAccessible,
  assertFitsWidth,
  PHONE,
  type Served,
  Site,
  screenshot,
  visitor,
} from "./support.ts";

const WIDE = { width: 1100, height: 720 };
const COURSES = `id,title,course,credits,capacity,meetings,tags
BIO-101-A,Cells and Organisms,BIO 101,4,120,MWF 10:00-10:50; Th 14:00-15:15,science
BIO-101-B,Cells and Organisms,BIO 101,4,80,TuTh 09:30-10:50,science
CS-110-A,Programming from Scratch,CS 110,4,60,MW 13:00-14:20; 2099-06-08 09:00-12:00,computing
MATH-120-A,Linear Algebra,MATH 120,4,90,MWF 10:00-10:50,science
ART-210-A,Pottery,ART 210,2,1,F 13:00-15:50,arts
HIS-150-A,The Silk Roads,HIS 150,3,4,TuTh 11:00-12:20,humanities
MUS-300-A,Chamber Music,MUS 300,1-3,,TBA,arts
`;
const COURTS = `id,title,capacity,meetings,tags
court-1-0900,Court 1,4,2099-03-05 09:00-10:00,tennis
court-1-1000,Court 1,4,2099-03-05 10:00-11:00,tennis
gala,Spring gala,200,2099-03-07 19:00-22:00,events
last-year,Winter gala,200,2020-12-07 19:00-22:00,events
`;

class Campus {
  private constructor(
    readonly t: TestContext,
    readonly site: Site,
    readonly served: Served,
  ) {}

  static async open(t: TestContext, items: string, rules: string, toml = ""): Promise<Campus> {
    const site = new Site(t, toml);
    site.write("items.csv", items);
    site.write("people.csv", "id,name\ns1,Student 1\ns2,Student 2\n");
    site.run("import", "items", "items.csv");
    site.run("import", "people", "people.csv");
    const campus = new Campus(t, site, await site.serve());
    campus.rule(rules);
    return campus;
  }

  rule(rules: string): void {
    this.site.write("rules.toml", `time_zone = "America/Los_Angeles"\n${rules}`);
    this.site.run("import", "rules", "rules.toml");
  }

  link(person: string): string {
    return /\/sign-in\/\S+/.exec(this.site.run("links", person))?.[0] ?? "";
  }

  async signIn(person: string, options: BrowserContextOptions = {}): Promise<Page> {
    const page = await visitor(this.t, { baseURL: this.served.public, viewport: WIDE, ...options });
    await page.goto(this.link(person));
    return page;
  }
}

const row = (page: Page, text: string) => page.getByRole("listitem").filter({ hasText: text });
const button = (page: Page, name: string) => page.getByRole("button", { name });
const opening = (inMs: number) =>
  `[[phase]]\nopens = "${new Date(Date.now() + inMs).toISOString()}"`;

/** Wide and light, then narrow and dark. */
async function inspect(page: Page, name: string): Promise<void> {
  await page.waitForLoadState();
  const before = page.viewportSize() ?? WIDE;
  const looks = [
    ["wide", WIDE, "light"],
    ["narrow", PHONE.viewport ?? WIDE, "dark"],
  ] as const;
  for (const [look, size, colorScheme] of looks) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    await assertAccessible(page);
    await assertFitsWidth(page);
    await screenshot(page, `student-${name}-${look}`);
  }
  await page.setViewportSize(before);
}

test("a student fills a basket before opening, and gets it with one tap", async (t) => {
  const campus = await Campus.open(t, COURSES, `max_credits = 18\n${opening(3_600_000)}`);
  const page = await campus.signIn("s1");
  await page
    .getByRole("timer")
    .getByText(/^0:5\d:\d\d$/)
    .waitFor();
  await inspect(page, "before");

  await page.getByRole("link", { name: "Search" }).click();
  for (const id of ["BIO-101-A", "CS-110-A", "MATH-120-A", "ART-210-A", "HIS-150-A"]) {
    await row(page, id).getByRole("button", { name: "+ Basket" }).click();
    await row(page, id).getByRole("button", { name: "Remove from basket" }).waitFor();
  }
  await page.getByRole("link", { name: "Basket 5" }).click();
  await row(page, "Linear Algebra").getByText("at the same time as Cells").waitFor();
  await page.getByText("17 of 18 credits").waitFor();
  await inspect(page, "basket");
  assert.ok(await button(page, "Apply for all 5").isDisabled());

  // This device's clock is a day fast, and the button still waits for the server's.
  await page.addInitScript("const { now } = Date; Date.now = () => now() + 86400000;");
  campus.rule(`max_credits = 18\n${opening(2500)}`);
  await page.reload();
  await button(page, "Apply for all 5").click();
  await page.getByText("Choose one of them.").waitFor();
  assert.equal(await page.locator("[data-answer=granted]").count(), 4);
  await inspect(page, "home");

  await page.getByRole("link", { name: "Search" }).click();
  await row(page, "MATH-120-A").getByText("Clashes with Cells and Organisms").waitFor();
  await inspect(page, "search");
  await row(page, "BIO-101-B").getByRole("link", { name: "See options" }).click();
  await button(page, "Swap").waitFor();
  await inspect(page, "swap");
  await button(page, "Swap").click();
  await page.getByText("in place of Cells and Organisms (BIO-101-A)").waitFor();
  await page.getByRole("link", { name: "Open the basket" }).click();
  await page.getByRole("button", { name: "Apply", exact: true }).click();
  await page.getByText("You have a seat in Linear Algebra").waitFor();

  await page.getByRole("link", { name: "Timetable" }).click();
  const top = async (name: string) => (await row(page, name).first().boundingBox())?.y ?? 0;
  await row(page, "Pottery").waitFor();
  await inspect(page, "timetable");
  assert.equal(await top("Pottery"), await top("Programming"), "both start at 13:00");
  assert.ok((await top("Cells")) < (await top("Linear Algebra")));
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Add to calendar" }).click(),
  ]);
  assert.equal(file.suggestedFilename(), "timetable.ics");

  await page.getByRole("link", { name: "History" }).click();
  await row(page, "Refused").getByText("Applied for Linear Algebra").waitFor();
  await inspect(page, "history");
});

test("counts stay fresh, and a waitlist leads to an offer, in Korean on a phone", async (t) => {
  const campus = await Campus.open(t, COURSES, 'waitlist = "offer"');
  const second = await campus.signIn("s2", { ...PHONE, locale: "ko-KR" });
  await second.goto("/search?q=pottery");
  await second.getByText("1자리 남음").waitFor();

  const first = await campus.signIn("s1", { javaScriptEnabled: false });
  await first.goto("/search");
  await first.getByRole("searchbox").fill("pottery");
  await first.keyboard.press("Enter");
  await first.getByText("1 result").waitFor();
  await button(first, "Apply").click();
  await first.getByText("You have a seat in Pottery").waitFor();

  await second.keyboard.press("Tab");
  await second.getByText("마감", { exact: true }).waitFor();
  await second.reload();
  await button(second, "대기 신청").click();
  await second.getByText("대기 1번", { exact: true }).waitFor();

  await first.getByRole("link", { name: "Give up" }).click();
  await button(first, "Give up").click();
  await first.getByText("You have no seats at the moment.").waitFor();

  await second.goto("/");
  await inspect(second, "offer");
  await button(second, "수락").click();
  await second.getByText("신청이 완료되었습니다").waitFor();
});

test("courts and events are booked by the seat, with no word of credits", async (t) => {
  const campus = await Campus.open(t, COURTS, "max_quantity = 4");
  const page = await campus.signIn("s1");
  await page.goto("/search");
  await page.getByText("3 results").waitFor();
  await inspect(page, "courts");
  await page.getByRole("link", { name: "Spring gala" }).click();
  await page.getByLabel("Seats").fill("3");
  await inspect(page, "event");
  await button(page, "Apply").click();
  await page.getByText("You have 3 seats in Spring gala (Sat 7 Mar 2099 19:00).").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /credit|course/i);
  await page.getByRole("link", { name: "Give up" }).click();
  await button(page, "Give up").waitFor();
  await inspect(page, "cancel");
  await page.goto("/timetable");
  await row(page, "Spring gala").getByText("3 seats yours").waitFor();
  await inspect(page, "bookings");
  await page.goto("/nowhere");
  await inspect(page, "lost");
});

test("a basket is made before the room opens, and its seats are shown in the line", async (t) => {
  const room = '[room]\ncapacity = 1\nopens = "2099-01-01T00:00Z"';
  const page = await (await Campus.open(t, COURSES, "", room)).signIn("s1");
  await page.getByRole("link", { name: "Fill your basket meanwhile" }).waitFor();
  await page.goto("/search?q=silk");
  await button(page, "+ Basket").click();
  await page.getByRole("link", { name: "Basket 1" }).click();
  await page.getByRole("link", { name: "Go to the waiting room" }).click();
  await page.getByRole("heading", { name: "In your basket" }).waitFor();
  await row(page, "The Silk Roads").getByText("4 left").waitFor();
  await inspect(page, "waiting");
});

test("on a shared computer, nobody acts in another's name", async (t) => {
  const campus = await Campus.open(t, COURSES, "", "[room]\ncapacity = 1");
  const first = await campus.signIn("s1");
  await first.goto("/item?id=HIS-150-A");
  await button(first, "Apply").dblclick();
  await first.getByRole("link", { name: "Give up" }).click();

  const second = await first.context().newPage();
  await second.goto("/");
  await button(second, "I have finished").click();
  await second.getByText("Signed in as Student 1 (s1)").waitFor();
  await inspect(second, "finished");
  await button(second, "Sign out").click();
  await second.getByRole("heading", { name: "Sign in" }).waitFor();
  await second.goto(campus.link("s2"));
  await second.goto("/item?id=HIS-150-A");
  await button(second, "Apply").click();
  await second.getByText("You have a seat in The Silk Roads").waitFor();

  await button(first, "Give up").click();
  await first.getByText("Signed in as Student 2 (s2)").waitFor();
  await inspect(first, "someone-else");
  assert.equal(campus.site.run("export", "seats").match(/HIS-150-A/g)?.length, 2);

  const waiting = await campus.signIn("s1");
  await waiting.getByRole("heading", { name: "You are in line" }).waitFor();
  await inspect(waiting, "waiting-signed-in");
  await button(first, "Sign out").click();
  await waiting.getByRole("heading", { name: "My seats" }).waitFor();
});

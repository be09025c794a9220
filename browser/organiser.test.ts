/** Someone with two spreadsheets runs sign-ups from start to finish, in the console alone. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { Site, visitor } from "./support.ts";
import { follow, press, review, sees } from "./walk.ts";

const WORKSHOPS = `Spring fair: workshops

Workshop,Places,When,Room
Pottery,1,2099-05-02 10:00-12:00,Studio
Bread,12,2099-05-02 11:00-13:00,Kitchen
Bicycle repair,8,2099-05-02 14:00-16:00,Yard
`;
const MEMBERS = `Given name,Family name,E-mail
First,Member,first@example.org
Second,Member,second@example.org
Third,Member,third@example.org
`;

async function choose(page: Page, name: string, content: string): Promise<void> {
  const file = { name, mimeType: "text/csv", buffer: Buffer.from(content) };
  await page.locator("input[type=file]").setInputFiles(file);
  await press(page, "Continue");
}

async function download(page: Page, button: string): Promise<string> {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return readFileSync(await file.path(), "utf8");
}

test("an organiser uploads, opens, overrides and exports", async (t) => {
  const site = new Site(t);
  const served = await site.serve();
  const page = await visitor(t, { timezoneId: "Europe/Berlin" });
  await page.goto(served.console);
  await review(page, "console-empty");

  await follow(page, "Upload items");
  await review(page, "console-upload");
  await choose(page, "workshops.csv", WORKSHOPS);
  await sees(page, "Choose the column to use as “Id”");
  await review(page, "console-upload-unmatched");
  await page.getByLabel(/^Id/).selectOption({ label: "Workshop" });
  await page.getByLabel("Use When as").selectOption({ label: "When it meets" });
  await page.getByLabel("Use Room as").selectOption({ label: "Extra detail" });
  await press(page, "Check again");
  await page.getByText("Cells as understood").click();
  await review(page, "console-upload-matched");
  await press(page, "Import");
  await sees(page, "Imported items: 3 added");

  await follow(page, "Upload people");
  await choose(page, "members.csv", MEMBERS);
  await page.getByLabel(/^Id/).selectOption({ label: "E-mail" });
  await page.getByLabel("Use Given name as").selectOption({ label: "Name" });
  await page.getByLabel("Use Family name as").selectOption({ label: "Name" });
  await press(page, "Check again");
  await press(page, "Import");
  await sees(page, "Imported people: 3 added");

  await follow(page, "Set the rules");
  await page.waitForLoadState();
  assert.equal(await page.getByLabel("Time zone").inputValue(), "Europe/Berlin");
  await page.getByLabel("Opens").first().fill("2099-04-01T09:00");
  await press(page, "Save the rules");
  await sees(page, "The rules are saved");
  await review(page, "console-rules");
  await follow(page, "Edit as text");
  await review(page, "console-rules-text");
  await follow(page, "Overview");
  await sees(page, "Opens Wed 1 Apr 2099, 09:00 (Europe/Berlin)");
  await review(page, "console-ready");

  await follow(page, "Get the links");
  await review(page, "console-download");
  const links = (await download(page, "Links as CSV")).match(/http\S+/g) ?? [];
  assert.equal(links.length, 3);
  const member = await visitor(t);
  const apply = async (link: string | undefined, waitlist = false): Promise<string> => {
    await member.request.get(link ?? "", { maxRedirects: 0 });
    const data = { items: ["Pottery"], waitlist };
    const reply = await member.request.post(`${served.public}/v1/people/me/apply`, { data });
    const answer: { outcome?: string; code: string } = await reply.json();
    return answer.outcome ?? answer.code;
  };
  assert.equal(await apply(links[0]), "not_open");

  await follow(page, "Rules");
  await page.getByLabel("Opens").first().fill("2020-04-01T09:00");
  await press(page, "Save the rules");
  await sees(page, "The rules are saved");
  await member.goto(links[0] ?? "");
  await follow(member, "Search");
  await member.getByRole("button", { name: /^Apply.*Pottery/ }).click();
  await sees(member, "You have a seat in Pottery");
  assert.equal(await apply(links[1]), "full");
  assert.equal(await apply(links[2], true), "waitlisted");

  await follow(page, "People");
  await review(page, "console-people");
  await page.getByRole("searchbox").fill("second");
  await press(page, "Search");
  await follow(page, "Second Member");
  await page.getByLabel(/^Item/).fill("pott");
  await press(page, "Continue");
  await review(page, "console-choose");
  await follow(page, "Pottery");
  await sees(page, "This breaks a rule");
  await page.getByLabel("Reason").fill("Brings their own wheel");
  await review(page, "console-override");
  await press(page, "Override and give the seat");
  await sees(page, "Given a seat in Pottery");
  await review(page, "console-person");
  await follow(page, "Personal link");
  await review(page, "console-link");
  await follow(page, "Second Member");
  await follow(page, "History");
  await sees(page, "Brings their own wheel");
  await review(page, "console-history");

  await follow(page, "Items");
  await review(page, "console-items");
  await follow(page, "Pottery");
  await sees(page, "2 of 1 taken");
  await review(page, "console-item");
  await follow(page, "Edit");
  await page.getByLabel(/^Capacity/).fill("a few");
  await press(page, "Save");
  await review(page, "console-edit");
  await page.getByLabel(/^Capacity/).fill("3");
  await press(page, "Save");
  await sees(page, "3 of 3 taken");

  await follow(page, "Cancel this item");
  await page.getByLabel("Reason").fill("The kiln broke");
  await page.getByLabel("Move people to").fill("Bread");
  await review(page, "console-cancel");
  await press(page, "Show what would happen");
  await review(page, "console-cancel-preview");
  await press(page, "Cancel the item");
  await sees(page, "Cancelled Pottery: 3 moved");

  await follow(page, "Download");
  await page.getByLabel("Format").selectOption("csv");
  const seats = await download(page, "Download seats");
  assert.equal(seats.match(/^\w+@example.org,Bread,.*Member/gm)?.length, 3, seats);

  await follow(page, "Keys");
  await page.getByLabel("Name", { exact: true }).fill("front desk");
  await press(page, "Make the key");
  const key = await page.locator("#secret").innerText();
  await review(page, "console-keys");
  await press(page, "Sign out");
  await review(page, "console-sign-in");
  await page.getByLabel("Key").fill(key);
  await press(page, "Sign in");
  await follow(page, "See what is in effect");
  await review(page, "console-checks");
  await page.goto(`${served.private}/console/upload`);
  await sees(page, "A key with the role viewer cannot do this");
  await review(page, "console-forbidden");
  site.run("audit");
});

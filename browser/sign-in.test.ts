/** Signing in with OpenID Connect, against a certified provider run locally. */

import assert from "node:assert/strict";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import type { RequestListener } from "node:http";
import { type TestContext, test } from "node:test";
import Provider, { type ClientMetadata } from "oidc-provider";
import type { Page } from "playwright-core";
import { mockServer, Site, visitor } from "./support.ts";
import { review } from "./walk.ts";

// The provider warns of each setting that is fit only for tests.
console.warn = console.info = () => {};

const SECRET = "s3cret: with/odd+signs";
const UNAVAILABLE: RequestListener = (_, response) => response.writeHead(503).end();

interface Campus {
  url: string;
  /** Starts the provider, or starts it again with a new signing key. */
  startProvider(): void;
}

/** rushline and a provider, which is down until it is started. Any name signs in there. */
async function campus(t: TestContext, keys = "", client: Partial<ClientMetadata> = {}) {
  let answer = UNAVAILABLE;
  // Under another host name, so that the way back is from another site, as it is in real use.
  const issuer = (await mockServer(t, (...call) => answer(...call))).replace(
    "127.0.0.1",
    "localhost",
  );
  // rushline's port is known only once it runs, so a redirect stands at its public address.
  let url = "";
  const front = await mockServer(t, (request, response) => {
    response.writeHead(307, { location: url + request.url }).end();
  });
  const secret = client.token_endpoint_auth_method === "none" ? undefined : SECRET;
  const site = new Site(
    t,
    `public_url = "${front}"
     [sign_in]
     issuer = "${issuer}"
     client_id = "rushline"
     ${secret ? `client_secret = "${secret}"` : ""}
     ${keys}`,
  );
  site.write(
    "people.csv",
    "id,name\nada,Ada\n20270001,Ada by number\nada@example.edu,Ada by mail\n",
  );
  site.run("import", "people", "people.csv");
  url = (await site.serve()).public;

  function startProvider(): void {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const redirect_uris = [`${front}/sign-in/callback`];
    const provider = new Provider(issuer, {
      clients: [
        {
          client_id: "rushline",
          ...(secret && { client_secret: secret }),
          redirect_uris,
          ...client,
        },
      ],
      clientAuthMethods: [client.token_endpoint_auth_method ?? "client_secret_basic"],
      pkce: { required: () => true },
      jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
      cookies: { keys: [randomUUID()] },
      claims: { campus: ["student_number"], email: ["email", "email_verified"] },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({
          sub,
          student_number: 20270001,
          email: "ada@example.edu",
          email_verified: sub === "ada",
        }),
      }),
    });
    // Its sample pages would fetch a font from the internet.
    provider.use(async (context, next) => {
      await next();
      if (typeof context.body === "string") context.body = context.body.replace(/@import .*/g, "");
    });
    answer = provider.callback();
  }
  return { url, startProvider } satisfies Campus;
}

async function signIn(page: Page, url: string, name: string): Promise<void> {
  await page.goto(`${url}/sign-in?next=/v1/items%3Flimit%3D1`);
  await page.getByRole("link", { name: "Sign in with your account" }).click();
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("anything");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL((now) => now.origin === url);
}

/** The id that rushline takes this browser for, or its refusal. */
async function who(page: Page, url: string): Promise<string> {
  const { id, code } = await (await page.request.get(`${url}/v1/people/me`)).json();
  return id ?? code;
}

function heading(page: Page): Promise<string> {
  return page.getByRole("heading", { level: 1 }).innerText();
}

test("a person signs in at the provider, lands where they meant to, and signs out", async (t) => {
  const { url, startProvider } = await campus(t);
  startProvider();
  const page = await visitor(t);
  await signIn(page, url, "ada");
  assert.equal(page.url(), `${url}/v1/items?limit=1`);
  assert.equal(await who(page, url), "ada");
  const cookies = await page.context().cookies(url);
  assert.deepEqual(
    cookies.map(({ name, httpOnly }) => [name, httpOnly]),
    [["rushline_session", true]],
  );
  await page.request.post(`${url}/sign-out`);
  assert.equal(await who(page, url), "unauthenticated");
});

for (const [keys, method, id] of [
  ['id_claim = "student_number"\nscopes = ["campus"]', "client_secret_post", "20270001"],
  ['id_claim = "email"', "none", "ada@example.edu"],
] as const) {
  test(`the id ${id} comes from a claim, for a client that uses ${method}`, async (t) => {
    const { url, startProvider } = await campus(t, keys, { token_endpoint_auth_method: method });
    startProvider();
    const page = await visitor(t);
    await signIn(page, url, "ada");
    assert.equal(await who(page, url), id);
  });
}

for (const [why, keys, said] of [
  ["an unlisted person", "", "You are not on the list"],
  ["an unverified address", 'id_claim = "email"', "Your account could not be checked"],
  ["a missing claim", 'id_claim = "uid"', "Your account could not be checked"],
] as const) {
  test(`${why} gets an explanation and no session`, async (t) => {
    const { url, startProvider } = await campus(t, keys);
    startProvider();
    const page = await visitor(t);
    await signIn(page, url, "<b>other");
    assert.equal(await heading(page), said);
    assert.equal(await page.locator("b").count(), 0);
    assert.equal(await who(page, url), "unauthenticated");
  });
}

test("an answer counts only with the state, nonce and verifier that the browser left with", async (t) => {
  const { url, startProvider } = await campus(t);
  startProvider();
  const [page, other] = [await visitor(t), await visitor(t)];
  await signIn(page, url, "ada");
  await page.request.post(`${url}/sign-out`);
  const nextStop = async (from: Page, to: string): Promise<URL> =>
    new URL((await from.request.get(to, { maxRedirects: 0 })).headers().location ?? "");

  for (const changed of ["state", "nonce", "code_challenge", "browser", "nothing"]) {
    const leaving = await nextStop(page, `${url}/sign-in/provider`);
    if (leaving.searchParams.has(changed)) leaving.searchParams.set(changed, "A".repeat(43));
    const answer = await nextStop(page, leaving.href);
    assert.ok(answer.searchParams.has("code"));
    const returning = changed === "browser" ? other : page;
    await returning.goto(answer.href);
    assert.equal(
      await who(returning, url),
      changed === "nothing" ? "ada" : "unauthenticated",
      changed,
    );
  }
});

test("a provider that was down, or has changed its key, needs no restart", async (t) => {
  const { url, startProvider } = await campus(t);
  const first = await visitor(t);
  assert.equal((await first.goto(`${url}/sign-in/provider`))?.status(), 502);
  startProvider();
  while ((await first.goto(`${url}/sign-in/provider`))?.status() === 502) {
    await first.waitForTimeout(200);
  }
  await first.getByRole("link", { name: "Cancel" }).click();
  await first.waitForURL((now) => now.origin === url);
  assert.equal(await heading(first), "You are not signed in");

  startProvider();
  const second = await visitor(t);
  await signIn(second, url, "ada");
  assert.equal(await who(second, url), "ada");
});

test("the sign-in pages are accessible and fit a phone, in both languages", async (t) => {
  const smtp = new URL(await mockServer(t, UNAVAILABLE)).host;
  const mail = `email = true\n[mail]\nurl = "smtp://${smtp}"\nfrom = "desk@example.edu"`;
  const { url } = await campus(t, mail);
  for (const locale of ["en", "ko"]) {
    const page = await visitor(t, { locale });
    for (const [title, path] of [
      ["sign-in", "/sign-in"],
      ["dead-link", "/sign-in/link/old"],
    ]) {
      await page.goto(url + path);
      assert.equal(await page.locator("html").getAttribute("lang"), locale);
      await review(page, `${title}-${locale}`);
    }
  }
});

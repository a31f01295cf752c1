// Gives each file a service and a browser, and each test a space and a page of its own.
// Any error in the console, and any request to another host, fails the test.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { launch } from "./browser.js";
import { startService } from "./service.js";

/** Only how long a broken page is waited for. */
const PATIENCE_MS = 30_000;

let service, browser;
let spaces = 0;

before(async () => {
  service = await startService();
  browser = await launch();
});
after(() => Promise.all([browser?.close(), service?.stop()]));

/** Waits until `read` gives `expected`. */
export async function waitUntil(read, expected) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await pause(25);
  assert.deepEqual(await read(), expected);
}

export const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

/** `options` are Playwright's for a context, and `allowed`: a pattern for the console errors that the test causes. */
export function scenario(name, body, { allowed, ...options } = {}) {
  test(name, async (t) => {
    const context = await browser.newContext({
      locale: "en-US",
      viewport: { width: 1280, height: 800 },
      reducedMotion: "reduce",
      ...options,
    });
    t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    context.on("weberror", (error) => faults.push(error.error().stack));
    context.on(
      "request",
      (request) => /^(blob:)?http:\/\/(127\.0\.0\.1|localhost):/.test(request.url()) || faults.push(request.url()),
    );

    const [page, space] = [await context.newPage(), `space-${++spaces}`];
    const api = (method, path, body) =>
      service.call(method, `${path}${path.includes("?") ? "&" : "?"}space=${space}`, body);
    const button = (name, within = page) => within.getByRole("button", { name, exact: true });
    const go = (view) => page.locator(`nav a[href^="#/${view}"]`).click();
    await body({
      t,
      page,
      service,
      space,
      api,
      button,
      go,
      dialog: page.getByRole("dialog"),
      panel: page.locator(".panel"),
      row: (text) => page.locator(".memory", { hasText: text }),
      /** Writes memories, each a text or a draft. */
      async seed(...drafts) {
        const memories = drafts.map((draft) => (typeof draft === "string" ? { text: draft } : draft));
        return (await api("POST", "/memories/batch", { memories })).memories;
      },
      async open(view) {
        await page.goto(`${await service.link()}&space=${space}`);
        await page.locator(".memories, .empty").waitFor();
        if (view) await go(view);
      },
      listed: (...texts) => waitUntil(() => page.locator(".memory .text").allTextContents(), texts),
    });
    assert.deepEqual(
      faults.filter((fault) => !allowed?.test(fault)),
      [],
    );
  });
}

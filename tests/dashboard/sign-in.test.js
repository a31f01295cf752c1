import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { scenario, waitUntil } from "./support/harness.js";
import { startService } from "./support/service.js";

scenario(
  "a link signs in, leaves the address and lasts through a reload",
  async ({ page, space, seed, open, listed }) => {
    await seed("older", "newer");
    await open();
    await listed("newer", "older");
    assert.equal(new URL(page.url()).hash, `#/memories?space=${space}`);
    await page.reload();
    await listed("newer", "older");
  },
);

scenario(
  "a stranger is told how, and a code that arrives later signs in",
  async ({ page, service, space, seed, listed }) => {
    await seed("hello");
    await page.goto(service.origin);
    assert.equal(await page.locator("pre").textContent(), "jiyi open");
    await page.evaluate((hash) => (location.hash = hash), `${new URL(await service.link()).hash}&space=${space}`);
    await listed("hello");
  },
);

scenario(
  "a used link and a bad token both lead to the help",
  async ({ page, service }) => {
    const link = await service.link();
    await page.goto(link);
    await page.locator("nav").waitFor();
    await page.evaluate(() => localStorage.setItem("jiyi.token", "expired"));
    await page.reload();
    await page.getByRole("heading", { name: "Sign in to jiyi" }).waitFor();
    await page.goto(link);
    assert.match(await page.getByRole("alert").textContent(), /used already/);
    assert.doesNotMatch(page.url(), /code=/);
  },
  { allowed: /401/ },
);

for (const [host, hasStorage] of [
  ["127.0.0.1", true],
  ["localhost", false],
]) {
  scenario(
    `it works in a frame on ${host}, ${hasStorage ? "with" : "without"} localStorage`,
    async ({ t, page, service, space, api, button }) => {
      const frame = `<link rel="icon" href="data:,"><iframe width="420" height="700" src="${await service.link()}&space=${space}"></iframe>`;
      const server = createServer((_, reply) => reply.setHeader("content-type", "text/html").end(frame));
      await once(server.listen(0, "127.0.0.1"), "listening");
      t.after(() => server.close().closeAllConnections());
      if (!hasStorage) {
        await page.addInitScript(() =>
          Object.defineProperty(window, "localStorage", {
            get() {
              throw new DOMException("denied", "SecurityError");
            },
          }),
        );
      }
      await page.goto(`http://${host}:${server.address().port}/`);
      const inside = page.frameLocator("iframe");
      await button("Add", inside).click();
      await inside.getByLabel("Text").fill("written in a frame");
      await button("Save", inside).click();
      await inside.locator(".memory").waitFor();
      assert.equal((await api("GET", "/memories")).memories[0].text, "written in a frame");
    },
  );
}

scenario(
  "the demo opens on its memories, and the page says so when it has ended",
  async ({ t, page, go }) => {
    const demo = await startService(["demo", "--print"]);
    t.after(demo.stop);
    await page.goto(demo.firstLink);
    await waitUntil(() => page.locator(".memory").count(), 40);
    await page.getByText(/\d{3} memories/).waitFor();
    await page.getByText("Keywords only").waitFor();
    await demo.stop();
    await page.getByRole("searchbox").fill("anything");
    assert.match(await page.getByRole("alert").textContent(), /does not answer/);
    await go("health");
    await page.getByText("No connection").waitFor();
    await page.getByRole("button", { name: "Try again" }).waitFor();
  },
  { allowed: /ERR_CONNECTION/ },
);

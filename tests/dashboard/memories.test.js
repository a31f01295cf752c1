import assert from "node:assert/strict";
import { daysAgo, scenario, waitUntil } from "./support/harness.js";

scenario(
  "add, edit and delete, with undo and confirmation",
  async ({ page, api, open, button, dialog, panel, row, listed }) => {
    await open();
    await button("Add the first").click();
    await dialog.getByLabel("Text").fill("我住在杭州");
    await dialog.getByLabel("Tags").fill("家，city");
    await button("Save").click();
    await row("我住在杭州").getByText("#city").click();

    await button("Edit", panel).click();
    await dialog.getByLabel("Text").fill("我住在苏州");
    await dialog.getByLabel("Kind").selectOption("procedural");
    await button("Save").click();
    await listed("我住在苏州");
    await panel.getByRole("region", { name: "History" }).getByText("我住在杭州").waitFor();
    await button("Undo", page.locator(".toast", { hasText: "Saved" })).click();
    await listed("我住在杭州");
    const [memory] = (await api("GET", "/memories")).memories;
    assert.deepEqual(memory.tags.toSorted(), ["city", "家"]);
    assert.notEqual(memory.kind, "procedural");

    await button("Delete", panel).click();
    await button("Cancel").click();
    assert.equal((await api("GET", "/stats")).memories, 1);
    await button("Delete", panel).click();
    await button("Delete", dialog).click();
    await page.getByText("No memories yet").waitFor();
    assert.equal((await api("GET", "/stats")).memories, 0);
  },
);

scenario(
  "an edit never overwrites one made elsewhere",
  async ({ api, seed, open, button, dialog, row }) => {
    const [{ id }] = await seed("first");
    await open();
    await row("first").hover();
    await button("Edit").click();
    await dialog.getByLabel("Text").fill("mine");
    await api("PATCH", `/memories/${id}`, { text: "theirs" });
    await button("Save").click();
    assert.match(await dialog.getByRole("alert").textContent(), /changed elsewhere/);
    assert.equal(await dialog.getByLabel("Text").inputValue(), "mine");
    assert.equal((await api("GET", `/memories/${id}`)).text, "theirs");
  },
  { allowed: /409/ },
);

scenario(
  "a correction supersedes, and can be taken back",
  async ({ page, seed, open, button, dialog, panel, row, listed }) => {
    await seed({ text: "The rent is 4800", at: daysAgo(9) });
    await open();
    await row("4800").getByText("The rent").click();
    await button("Correct").click();
    await dialog.getByLabel("Text").fill("The rent is 5000");
    await button("Save").click();
    await listed("The rent is 5000");
    await panel.getByRole("region", { name: "History" }).getByText("The rent is 4800").waitFor();
    await button("Take back the last change").click();
    await button("Take back").click();
    await listed("The rent is 4800");
    await page.getByLabel("State").selectOption("asleep");
    await listed("The rent is 5000");
  },
);

scenario(
  "in bulk: add, pin, edit, sleep, undo and delete",
  async ({ page, api, open, button, dialog, row, listed }) => {
    const bulk = page.getByRole("toolbar");
    const texts = async (filter) => (await api("GET", `/memories?${filter}`)).memories.map(({ text }) => text);
    await open();
    await button("Add").click();
    await dialog.getByLabel("Text").fill("apples\n\nbananas\ncherries");
    await dialog.getByLabel("Each line").check();
    await button("Save").click();
    await listed("cherries", "bananas", "apples");

    await row("apples").getByRole("checkbox").check();
    await row("cherries").getByRole("checkbox").check();
    await button("Pin", bulk).click();
    await button("Unpin", bulk).waitFor();
    assert.deepEqual(await texts("pinned=true"), ["cherries", "apples"]);
    await button("Edit", bulk).click();
    await dialog.getByLabel("Tags").fill("red");
    await button("Save").click();
    await waitUntil(() => texts("tags=red"), ["cherries", "apples"]);
    await button("Undo", page.locator(".toast", { hasText: "Changed 2" })).click();
    await waitUntil(() => texts("tags=red"), []);

    await button("Sleep", bulk).click();
    await listed("bananas");
    await button("Undo").click();
    await listed("cherries", "bananas", "apples");
    await button("Select all shown").click();
    await button("Delete", bulk).click();
    await button("Delete", page.getByRole("dialog", { name: "Delete 3 memories?" })).click();
    await listed();
  },
);

scenario(
  "a search shows its score and the curve, and reinforces nothing",
  async ({ page, api, seed, open, panel, row, listed }) => {
    const [{ id }] = await seed(
      { text: "周末去西湖划船", kind: "episodic", at: daysAgo(40), scope: "trips", speaker: "阿禾" },
      "Buy milk",
    );
    await api("POST", "/recall", { query: "西湖划船", scope: "*", at: daysAgo(20) });
    await waitUntil(async () => (await api("GET", `/memories/${id}`)).recalls, 1);
    await open();
    await page.getByRole("searchbox").pressSequentially("西湖");
    await listed("周末去西湖划船");
    await row("西湖").getByText("划船").click();
    await panel.getByRole("region", { name: "Why it was found" }).getByText("Words", { exact: true }).first().waitFor();
    assert.equal(await panel.locator(".curve .review").count(), 1);
    assert.match(await panel.getByRole("region", { name: "Source" }).textContent(), /trips.*阿禾/);
    await waitUntil(async () => (await api("GET", "/status")).pending, 0);
    assert.equal((await api("GET", `/memories/${id}`)).recalls, 1);
  },
);

scenario(
  "filters, with days in the viewer's time zone, last through a reload",
  async ({ page, seed, open, button, listed }) => {
    await seed(
      { text: "late", at: "2024-03-01T15:30:00Z", kind: "episodic", zone: "life" },
      { text: "early", at: "2024-03-01T16:30:00Z", kind: "semantic", zone: "learning", scope: "work" },
    );
    await open();
    for (const [name, value, text] of [
      ["Kind", "episodic", "late"],
      ["Zone", "learning", "early"],
      ["Project", "work", "early"],
    ]) {
      await page.getByLabel(name).selectOption(value);
      await listed(text);
      await button("Clear").click();
      await listed("early", "late");
    }
    await page.getByLabel("Until").fill("2024-03-01");
    await listed("late");
    await page.getByLabel("Until").fill("");
    await page.getByLabel("From").fill("2024-03-02");
    await listed("early");
    await page.reload();
    await listed("early");
    await page.getByLabel("Space").selectOption("default");
    await page.getByText("No memories yet").waitFor();
  },
  { timezoneId: "Asia/Shanghai" },
);

scenario(
  "date filters select whole days in the configured time zone",
  async ({ t, page, api, seed, open, listed }) => {
    // On 2024-09-08 the clocks there go from 00:00 at -04:00 to 01:00 at -03:00.
    await api("PATCH", "/settings", { time_zone: "America/Santiago" });
    t.after(() => api("PATCH", "/settings", { time_zone: null }));
    await seed(
      { text: "previous day", at: "2024-09-07T23:59:59-04:00" },
      { text: "first instant", at: "2024-09-08T01:00:00-03:00" },
      { text: "last instant", at: "2024-09-08T23:59:59.9995-03:00" },
      { text: "next day", at: "2024-09-09T00:00:00-03:00" },
    );
    await open();
    await page.getByLabel("From").fill("2024-09-08");
    await page.getByLabel("Until").fill("2024-09-08");
    await listed("last instant", "first instant");
  },
  { timezoneId: "Asia/Shanghai" },
);

scenario("more is shown on request, and stays after a change", async ({ page, seed, open, button, row }) => {
  await seed(...Array.from({ length: 45 }, (_, at) => `note ${at}.`));
  await open();
  await button("Show more").click();
  await row("note 0.").hover();
  await button("Pin", row("note 0.")).click();
  await row("note 0.").getByText("Pinned").waitFor();
  assert.equal(await page.locator(".memory").count(), 45);
});

scenario("the vault opens only on a click", async ({ page, seed, open, button, panel, row, listed }) => {
  await seed({ text: "the safe is behind the painting", zone: "vault" }, "the painting is blue");
  await open();
  await page.getByRole("searchbox").fill("painting");
  await page.getByText("reinforces nothing").waitFor();
  await listed("the painting is blue");
  await button("Vault").click();
  await listed("the safe is behind the painting");
  await page.getByRole("searchbox").fill("behind");
  await page.getByText("reinforces nothing").waitFor();
  await row("safe").getByText("behind").click();
  await panel.getByText("behind the painting").waitFor();
  assert.doesNotMatch(page.url(), /behind|vault/);
  await page.reload();
  await panel.getByText("This is in the vault").waitFor();
  await listed("the painting is blue");
  assert.doesNotMatch(await page.content(), /behind/);
});

scenario("the keyboard alone adds, opens, closes and undoes", async ({ page, seed, open, dialog, panel, listed }) => {
  const { keyboard } = page;
  const focused = () => page.evaluate(() => document.activeElement.querySelector(".text")?.textContent);
  await seed("kept");
  await open();
  await keyboard.press("n");
  await dialog.waitFor();
  await keyboard.type("typed");
  await keyboard.press("Control+Enter");
  await listed("typed", "kept");
  await keyboard.press("u");
  await listed("kept");
  await keyboard.press("j");
  await keyboard.press("Enter");
  await panel.getByText("kept").waitFor();
  await keyboard.press("Escape");
  await panel.waitFor({ state: "hidden" });
  assert.equal(await focused(), "kept");
  await keyboard.press("/");
  await keyboard.type("zebra");
  await page.getByText("Nothing matches").waitFor();
});

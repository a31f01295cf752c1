import assert from "node:assert/strict";
import { daysAgo, scenario, waitUntil } from "./support/harness.js";

const waitForToast = (page, expected) => waitUntil(() => page.locator(".toast > span").allTextContents(), [expected]);

/** Returns the JSON body of the first `method` request that `action` causes. */
async function captureBody(page, method, action) {
  const [request] = await Promise.all([page.waitForRequest((request) => request.method() === method), action()]);
  return request.postDataJSON();
}

scenario(
  "undo of a sleep restores the strength, singly and in bulk",
  async ({ page, api, seed, open, button, row }) => {
    await seed({ text: "an old walk", kind: "episodic", importance: 0.1, at: daysAgo(900) });
    await api("POST", "/turns", { session: "chat", turn: 1, user: "Hello there. I am allergic to peanuts." });
    await waitUntil(async () => (await api("GET", "/status")).pending, 0);
    const readStates = async () =>
      (await api("GET", "/memories")).memories.map(({ text, state, stability }) => [text, state, stability]);
    const expected = await readStates();
    assert.deepEqual([expected.length, expected.at(-1)[1]], [3, "dormant"]);
    await open();
    await row("old walk").hover();
    await button("Sleep", row("old walk")).click();
    await button("Undo").click();
    await waitForToast(page, "Undone");
    assert.deepEqual(await readStates(), expected);

    await row("old walk").getByRole("checkbox").check();
    await button("Select all shown").click();
    await button("Sleep", page.getByRole("toolbar")).click();
    await waitForToast(page, "Put 3 memories to sleep");
    await button("Undo").click();
    await waitForToast(page, "Undone");
    assert.deepEqual(await readStates(), expected);
  },
);

scenario("undo of a sleep never reverts an earlier edit", async ({ page, api, seed, open, button, row }) => {
  const [{ id }] = await seed("first wording");
  await api("PATCH", `/memories/${id}`, { text: "second wording" });
  await open();
  await row("wording").hover();
  await button("Sleep").click();
  await waitForToast(page, "Put 1 memory to sleep");
  await api("POST", `/memories/${id}/wake`);
  await button("Undo").click();
  await page.getByText("changed elsewhere").waitFor();
  assert.equal((await api("GET", `/memories/${id}`)).text, "second wording");
});

scenario("an add reports superseded memories", async ({ page, seed, open, button, dialog, listed }) => {
  await seed({ text: "Leeds", key: "city", at: daysAgo(9) });
  await open();
  await button("Add").click();
  await dialog.getByLabel("Text").fill("Oslo\nRome\nBern");
  await dialog.getByLabel("Key").fill("city");
  await dialog.getByLabel("Each line").check();
  await button("Save").click();
  await waitForToast(page, "Added 1 memory. 3 memories were superseded");
  await listed("Bern");
  await button("Undo").click();
  await waitForToast(page, "Undone");
  await listed("Leeds");
});

scenario(
  "a bulk move reports superseded memories, and offers no undo",
  async ({ page, seed, open, button, dialog, row, listed }) => {
    await seed(
      { text: "Oslo", key: "city", scope: "one", at: daysAgo(9) },
      { text: "Rome", key: "city", scope: "two", at: daysAgo(3) },
    );
    await open();
    await row("Oslo").getByRole("checkbox").check();
    await button("全选本页").click();
    await button("编辑", page.getByRole("toolbar")).click();
    await dialog.getByLabel("项目").fill("three");
    await button("保存").click();
    await waitForToast(page, "已修改 1 条记忆。1 条记忆被较新的版本取代");
    await listed("Rome");
    assert.equal(await button("撤销").count(), 0);
  },
  { locale: "zh-CN" },
);

for (const text of ["Oslo", "Rome"]) {
  scenario(
    `an edit of ${text} sends only changed fields, and reports the superseded memory`,
    async ({ page, seed, open, button, dialog, row, listed }) => {
      await seed(
        { text: "Oslo", key: "city.Oslo", at: daysAgo(9), tags: ["a", "b"] },
        { text: "Rome", key: "city.Rome", at: daysAgo(3), tags: ["a", "b"] },
      );
      const key = text === "Oslo" ? "city.Rome" : "city.Oslo";
      await open();
      await row(text).hover();
      await button("Edit", row(text)).click();
      await dialog.getByLabel("Tags").fill("a,b ");
      await dialog.getByLabel("Key").fill(key);
      assert.deepEqual(await captureBody(page, "PATCH", () => button("Save").click()), { key, revision: 1 });
      await waitForToast(page, "Saved. 1 memory was superseded");
      await listed("Rome");
      await button("Undo").click();
      await listed("Rome", "Oslo");
    },
  );
}

scenario("a correction keeps the fields that it inherits", async ({ page, api, seed, open, button, dialog, row }) => {
  const [old] = await seed({ text: "We met in Oslo", kind: "episodic", pinned: true, at: daysAgo(30) });
  await open();
  await row("Oslo").getByText("We met").click();
  await button("Correct").click();
  await dialog.getByLabel("Text").fill("We met in Rome");
  assert.deepEqual(await captureBody(page, "POST", () => button("Save").click()), {
    memories: [{ text: "We met in Rome", replaces: old.id }],
  });
  await row("Rome").waitFor();
  const [{ at, kind, pinned }] = (await api("GET", "/memories")).memories;
  assert.deepEqual([at, kind, pinned], [old.at, "episodic", true]);
});

scenario(
  "a delete reports the earlier versions that remain, or deletes them too",
  async ({ page, api, seed, open, button, dialog, row }) => {
    for (const key of ["city", "job"])
      await seed({ text: `old ${key}`, key, at: daysAgo(9) }, { text: `new ${key}`, key });
    await open();
    await row("new city").hover();
    await button("Delete", row("new city")).click();
    assert.equal(await dialog.locator(":focus").textContent(), "Cancel");
    await button("Delete", dialog).click();
    await waitForToast(page, "Deleted 1 memory. 1 earlier version remains under Superseded");
    await row("new job").hover();
    await button("Delete", row("new job")).click();
    await dialog.getByLabel("earlier versions").check();
    await button("Delete", dialog).click();
    await waitForToast(page, "Deleted 1 memory");
    const { memories } = await api("GET", "/memories?state=superseded");
    assert.deepEqual(
      memories.map(({ text }) => text),
      ["old city"],
    );
  },
);

scenario("a scheduled version and a trimmed history are labelled", async ({ page, seed, open, panel, row }) => {
  await seed({ text: "Oslo", key: "city" }, { text: "Rome", key: "city", at: daysAgo(-30) });
  // A real `trimmed` event needs 1,000 edits.
  await page.route("**/v1/audit?*", (route) =>
    route.fulfill({ json: { events: [{ action: "trimmed", at: daysAgo(0) }] } }),
  );
  await open();
  await row("Rome").getByText("Scheduled").click();
  assert.equal(await row("Oslo").getByText("Scheduled").count(), 0);
  await panel.getByText("Oldest wording dropped").waitFor();
});

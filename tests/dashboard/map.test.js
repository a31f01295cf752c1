import assert from "node:assert/strict";
import { daysAgo, scenario, waitUntil } from "./support/harness.js";

const MEMORIES = [
  { text: "我吃火锅的时候喜欢放香菜", kind: "preference", pinned: true, at: daysAgo(3) },
  { text: "我吃火锅的时候不喜欢放香菜", kind: "preference", pinned: true },
  { text: "Walked the dog by the river", kind: "episodic", zone: "episodic", importance: 0.1 },
  { text: "Deploy with make release", kind: "procedural", pinned: true, scope: "work" },
];

async function sky({ page, seed, open }) {
  await seed(...MEMORIES, { text: "hidden in the vault", zone: "vault" });
  await open("map");
  const canvas = page.locator("canvas[data-stars='4']");
  const { x, y, width, height } = await canvas.boundingBox();
  const painted = () =>
    page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  return {
    canvas,
    card: page.getByRole("region", { name: "Selected star" }),
    /** Flies to a star and lets go of it, which leaves it in the middle. */
    async centre(query) {
      await page.getByRole("searchbox").fill(query);
      await page.locator(".found").getByText(query).click();
      await page.keyboard.press("Escape");
      await painted();
      return [x + width / 2, y + height / 2];
    },
    /** The text of the star at a point, or null. */
    async textAt(x, y) {
      await painted();
      await page.mouse.move(x, y);
      return (await page.locator(".tip").isVisible()) ? page.locator(".tip .text").textContent() : null;
    },
    async drag([x, y], right, down) {
      await page.mouse.move(x, y);
      await page.mouse.down();
      await page.mouse.move(x + right, y + down, { steps: 3 });
      await page.mouse.up();
    },
    picture: () => painted().then(() => canvas.evaluate((element) => element.toDataURL())),
  };
}

scenario("search, hover and click lead to a star, its neighbour and its details", async (tools) => {
  const { card, centre, textAt } = await sky(tools);
  const middle = await centre("不喜欢");
  assert.equal(await textAt(...middle), MEMORIES[1].text);
  await tools.page.mouse.click(...middle);
  await card.getByRole("button", { name: MEMORIES[0].text }).click();
  assert.equal(await card.locator("p.text").textContent(), MEMORIES[0].text);
  await tools.button("Details").click();
  assert.equal(await tools.panel.locator(".lead").textContent(), MEMORIES[0].text);
});

scenario("panning, zooming and dragging move a star, and a filter does not", async (tools) => {
  const { page } = tools;
  const { centre, textAt, drag } = await sky(tools);
  const { text } = MEMORIES[3];
  const [x, y] = await centre("Deploy");
  await drag([x + 10, y], 80, 40);
  assert.equal(await textAt(x + 80, y + 40), text);
  await page.mouse.wheel(0, -300);
  assert.equal(await textAt(x + 81, y + 40), text);
  await drag([x + 80, y + 40], -150, 0);
  assert.equal(await textAt(x - 70, y + 40), text);

  await page.getByRole("button", { name: "Preference" }).click();
  assert.equal(await textAt(x - 70, y + 40), text);
  await page.getByRole("button", { name: "How-to" }).click();
  assert.equal(await textAt(x - 70, y + 40), null);
});

scenario("the time slider fades what is not pinned, and the keyboard tours the stars", async (tools) => {
  const { page } = tools;
  const { canvas, card, picture } = await sky(tools);
  await page.getByText("0 of 4 faded").waitFor();
  const today = await picture();
  await page.getByRole("slider").press("End");
  assert.equal(await page.locator(".time").textContent(), "In 5 years1 of 4 faded");
  assert.notEqual(await picture(), today);
  await canvas.press("k");
  assert.equal(await card.locator("p.text").textContent(), MEMORIES[2].text);
});

scenario(
  "the 3D view turns, and the flat map comes back as it was",
  async (tools) => {
    const { picture } = await sky(tools);
    const flat = await picture();
    await tools.button("3D").click();
    const [first, second] = [await picture(), await picture()];
    assert.equal(new Set([flat, first, second]).size, 3);
    await tools.button("3D").click();
    await waitUntil(async () => (await picture()) === flat, true);
  },
  { reducedMotion: "no-preference" },
);

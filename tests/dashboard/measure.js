// Measures the dashboard of a running service, and changes nothing in it:
//
//     node tests/dashboard/measure.js "$(jiyi open --print)"

import { launch } from "./support/browser.js";

const [ROUNDS, PAN_FRAMES] = [5, 120];
const VIEWS = ["agent", "people", "review", "health", "settings"];

const link = process.argv[2];
if (!link?.includes("#code=")) {
  console.error("usage: measure.js SIGN_IN_LINK");
  process.exit(2);
}

/** Runs in the page. Notes when the list and the map are first painted, and what each frame's script takes. */
function instrument() {
  const request = window.requestAnimationFrame;
  window.frameCosts = [];
  window.requestAnimationFrame = (callback) =>
    request((time) => {
      const start = performance.now();
      callback(time);
      window.frameCosts.push(performance.now() - start);
    });
  window.nextFrame = () => new Promise(request);
  window.painted = (selector) =>
    new Promise((done) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        request(() => setTimeout(() => done(performance.now())));
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true });
    });
  window.firstScreen = window.painted(".memory");
}

async function openMap(page) {
  return page.evaluate(async () => {
    const [start, painted] = [performance.now(), window.painted("canvas[data-stars]")];
    document.querySelector('nav a[href^="#/map"]').click();
    const total = (await painted) - start;
    return {
      total,
      service: performance.getEntriesByType("resource").findLast(({ name }) => name.includes("/v1/map")).duration,
    };
  });
}

async function pan(page) {
  const { x, y, height } = await page.locator("canvas").boundingBox();
  // From the edge, where no star is to be dragged.
  await page.mouse.move(x + 4, y + height / 2);
  await page.mouse.down();
  await page.evaluate(() => (window.frameCosts = []));
  for (let frame = 1; frame <= PAN_FRAMES; frame++) {
    await page.mouse.move(x + 64 - 60 * Math.cos(frame / 10), y + height / 2 + 60 * Math.sin(frame / 10));
    await page.evaluate(() => window.nextFrame());
  }
  await page.mouse.up();
  return page.evaluate(() => window.frameCosts);
}

function report(name, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  console.log(
    `${name}: median ${at(0.5)} ms, p95 ${at(0.95)} ms, first ${times[0].toFixed(1)} ms (${times.length} times)`,
  );
}

await using browser = await launch();
const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, locale: "zh-CN" });
await context.addInitScript(instrument);
const assets = new Map();
context.on("response", (reply) => {
  const { pathname } = new URL(reply.url());
  if (/^\/($|assets\/)/.test(pathname)) assets.getOrInsertComputed(pathname, async () => (await reply.body()).length);
});

// The first round signs in with an empty cache, and the others come back as a user does.
const [screens, maps] = [[], []];
let [page, address] = [null, link];
for (let round = 0; round < ROUNDS; round++) {
  await page?.close();
  page = await context.newPage();
  await page.goto(address);
  await page.locator(".memory").first().waitFor();
  screens.push(await page.evaluate(() => window.firstScreen));
  address = page.url();
  maps.push(await openMap(page));
}
report("first screen", screens);
report(
  `map of ${await page.locator("canvas").getAttribute("data-stars")} stars`,
  maps.map(({ total }) => total),
);
report(
  "  of which the request",
  maps.map(({ service }) => service),
);
report("script a frame, panning", await pan(page));
await page.locator("canvas").focus();
for (let step = 0; step < 5; step++) await page.keyboard.press("+");
report("script a frame, panning close up", await pan(page));

await page.goto(address);
await page.locator(".opener").first().click();
await page.locator(".curve").waitFor();
for (const view of VIEWS) {
  await page.locator(`nav a[href^="#/${view}"]`).click();
  await page.locator(`.view-${view} h1`).waitFor();
}
const bytes = (await Promise.all(assets.values())).reduce((sum, size) => sum + size);
console.log(`assets of every view: ${bytes} bytes in ${assets.size} files`);

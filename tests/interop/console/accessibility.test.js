import assert from "node:assert/strict";

import axe from "axe-core";

import { CONSOLE, ask, inBrowser, operator, signIn } from "./support.js";

const WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

async function check(page) {
  for (const details of await page.locator("details:not(.manage) > summary").all()) {
    await details.click();
  }
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate((runOnly) => globalThis.axe.run({ runOnly }), WCAG_AA);
  const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  assert.deepEqual(faults, [], page.url());
  const overflow = await page
    .locator("html")
    .evaluate((html) => html.scrollWidth - html.clientWidth);
  assert.ok(overflow <= 0, `${page.url()} scrolls sideways`);
}

for (const colorScheme of ["light", "dark"]) {
  for (const width of [1280, 320]) {
    inBrowser(
      `every page meets WCAG AA, ${colorScheme} at ${width} px`,
      async ({ page, agent }) => {
        const call = { tool: "pay", args: { to: "a\u202eb", memo: "long ".repeat(400) } };
        const [open, decided] = [await ask(agent, call), await ask(agent, "deploy")];
        await ask(agent, { tool: "mail", args: { to: "team" } });
        await operator(`tasks/${decided}/approve`, { standing: { scope: "action", uses: 1 } });
        await page.goto(CONSOLE);
        await check(page);
        await signIn(page);
        const tasks = [`/tasks/${open}`, `/tasks/${decided}`, `/outcomes?id=${decided}`];
        for (const path of [
          "",
          ...tasks,
          "/history",
          "/overview",
          "/controls",
          "/accounts",
          "/x",
        ]) {
          await page.goto(CONSOLE + path);
          await check(page);
        }
      },
      { colorScheme, viewport: { width, height: 900 } },
    );
  }
}

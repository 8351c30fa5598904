import assert from "node:assert/strict";
import { request } from "node:http";

import {
  AAA_URL,
  CONSOLE,
  ask,
  inBrowser,
  live,
  newLink,
  openQueue,
  operator,
  rowOf,
  serve,
  signIn,
  stateOf,
  waitOn,
} from "./support.js";

const states = (ids) => Promise.all(ids.map(stateOf));

async function askAll(agent, texts) {
  const ids = [];
  for (const text of texts) ids.push(await ask(agent, text));
  return ids;
}

inBrowser(
  "a hold arrives live, and approving it seals it for the agent",
  async ({ page, agent }) => {
    await openQueue(page, agent);
    await live(page);
    const id = await ask(agent, { tool: "deploy", args: { to: "production" } });
    const verdict = await waitOn(agent, id);
    await rowOf(page, id).getByRole("button", { name: "Approve" }).click();
    assert.equal(await verdict(), "SEAL");
    await rowOf(page, id).getByText("Approved by admin").waitFor();
  },
);

inBrowser("keys clear the queue, and no key decides alone", async ({ page, agent }) => {
  const ids = await askAll(agent, ["one", "two", "three", "four", "five"]);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const focusOn = (id) => rowOf(page, id).locator(".action:focus").waitFor();
  await openQueue(page, agent);
  await live(page);
  await press("a", "r", "j", "r", "a", "Enter");
  await focusOn(ids[1]);
  await press("r", "Enter");
  await focusOn(ids[2]);
  await press("x", "j", "j", "x");
  await rowOf(page, ids[4]).getByRole("checkbox").press("Enter");
  await press("A", "Enter");
  await page.getByText("You approved 2.").waitFor();
  assert.deepEqual(await states(ids), ["sealed", "voided", "sealed", "held", "sealed"]);
  await press("c");
  assert.equal(await page.locator(".hold").count(), 1);
});

for (const width of [1280, 360]) {
  inBrowser(
    `live changes move no row and join no selection, at ${width} px`,
    async ({ page, agent }) => {
      const ids = await askAll(agent, ["one", "two", "three"]);
      await openQueue(page, agent);
      await live(page);
      await page.getByLabel("Select every row").check();
      const places = () => Promise.all(ids.map((id) => rowOf(page, id).boundingBox()));
      const before = await places();

      await operator(`tasks/${ids[0]}/reject`);
      const late = await ask(agent, "four");
      await rowOf(page, ids[0]).getByText("Rejected by admin").waitFor();
      await rowOf(page, late).waitFor();
      assert.deepEqual(await places(), before);
      await page.getByRole("button", { name: "Approve selected" }).click();
      await page.getByText("You approved 2.").waitFor();
      assert.deepEqual(await states([...ids, late]), ["voided", "sealed", "sealed", "held"]);
    },
    { viewport: { width, height: 900 } },
  );
}

inBrowser("a row that has just arrived takes no click", async ({ page, agent }) => {
  await openQueue(page, agent);
  // The page's timers stand still from here on, so its first look is its only one.
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  const stream = new Promise((resolve) => page.route("**/changes?*", resolve, { times: 1 }));
  await page.reload();
  const id = await ask(agent, "deploy");
  await (await stream).continue();
  await page.locator(`[data-id="${id}"] .approve`).click({ force: true });
  await page.clock.resume();
  await rowOf(page, id).getByRole("button", { name: "Reject" }).click();
  await rowOf(page, id).getByText("Rejected by admin").waitFor();
});

inBrowser("an open task says when someone else has decided it", async ({ page, agent }) => {
  const id = await ask(agent, "deploy");
  await page.goto(`${CONSOLE}/tasks/${id}`);
  await signIn(page);
  await operator(`tasks/${id}/reject`);
  await page.getByRole("status").getByText("Rejected by admin").waitFor();
  assert.ok(await page.getByRole("button", { name: "Approve", exact: true }).isDisabled());
});

inBrowser("a revoked reviewer's queue says so", async ({ page, agent }) => {
  const { name, token } = await operator("reviewers", { name: agent.name });
  await openQueue(page, agent, token);
  await live(page);
  await operator(`reviewers/${name}/revoke`);
  await page.getByText("Your session has ended").waitFor();
});

inBrowser(
  "links and forms work without script",
  async ({ page, agent }) => {
    const ids = await askAll(agent, ["one", "two", "three"]);
    await page.goto(await newLink());
    await page.getByRole("button", { name: "Sign in" }).click();
    await rowOf(page, ids[0]).getByRole("checkbox").check();
    await page.keyboard.press("Enter");
    await rowOf(page, ids[1]).getByRole("button", { name: "Approve" }).click();
    await page.getByRole("link", { name: "Back to the queue" }).click();
    await rowOf(page, ids[2]).getByRole("link").click();
    await page.getByText("Allow more like it").click();
    await page.getByLabel("This exact action").press("Enter");
    await page.getByLabel("Uses").press("Enter");
    await page.getByRole("button", { name: "Reject", exact: true }).click();
    await page.getByRole("heading", { name: "Rejected by admin" }).waitFor();
    assert.deepEqual(await states(ids), ["held", "sealed", "voided"]);
  },
  { javaScriptEnabled: false },
);

inBrowser("another site can link to a task, and cannot decide it", async ({ page, agent }) => {
  const id = await ask(agent, "deploy");
  const task = `${CONSOLE}/tasks/${id}`;
  const site = await serve((_, reply) => {
    reply.setHeader("Content-Type", "text/html");
    reply.end(`<a href="${task}">Open</a>
      <form method="post" action="${task}/approve"><button>Send</button></form>`);
  });
  const follow = async (text) => {
    await page.goto(site);
    await page.getByText(text).click();
  };
  await follow("Open");
  await signIn(page);
  assert.equal(page.url(), task);
  await follow("Open");
  await page.getByText("Your decision").waitFor();
  await follow("Send");
  await page.getByText("nothing was done").waitFor();
  assert.equal(await stateOf(id), "held");
});

inBrowser("it works behind a proxy that strips a prefix", async ({ page, agent }) => {
  const proxy = await serve((asked, reply) => {
    if (!asked.url.startsWith("/aaa/")) return reply.writeHead(404).end();
    const { method, headers } = asked;
    const forward = (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
    asked.pipe(request(AAA_URL + asked.url.slice("/aaa".length), { method, headers }, forward));
  });
  await page.goto(`${proxy}/aaa/console?agent=${agent.name}`);
  await signIn(page);
  const row = rowOf(page, await ask(agent, "deploy"));
  await row.getByRole("button", { name: "Approve" }).click();
  await row.getByText("Approved by admin").waitFor();
  const cookies = await page.context().cookies();
  assert.deepEqual(
    cookies.map(({ path }) => path),
    ["/aaa/console"],
  );
});

// The session against another port of the console's host, which receives and can set its cookie.

import assert from "node:assert/strict";

import {
  AAA_URL,
  CONSOLE,
  PUBLIC_HOST,
  ask,
  inBrowser,
  newLink,
  openQueue,
  operator,
  rowOf,
  serve,
  signIn,
  stateOf,
} from "./support.js";

/** Sends a request as a program would, with the headers of the console's own pages. */
const replay = (path, cookie, options) =>
  fetch(CONSOLE + path, {
    headers: { cookie, origin: AAA_URL, "sec-fetch-site": "same-origin" },
    redirect: "manual",
    ...options,
  });

const waitForDecisionForm = (page) => page.getByText("Your decision").waitFor();

for (const host of ["127.0.0.1", "localhost", PUBLIC_HOST]) {
  const consoleUrl = CONSOLE.replace("127.0.0.1", host);

  inBrowser(`the cookie is useless to another port of ${host}`, async ({ page, agent }) => {
    const id = await ask(agent, "confidential deploy");
    const taskUrl = `${consoleUrl}/tasks/${id}`;
    const requests = [];
    const otherPort = await serve((request, response) => {
      requests.push(request.headers);
      response.setHeader("Content-Type", "text/html");
      response.end(`<a href="${taskUrl}" target="_blank">Open</a>`);
    }, host);
    await page.goto((await newLink()).replace("127.0.0.1", host));
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.waitForURL(consoleUrl);
    await page.goto(`${otherPort}/console/`);

    const { cookie } = requests[0];
    assert.match(cookie, /aaa_session=/);
    for (const path of ["", `/tasks/${id}`, "/history", "/changes", "/sign-in"]) {
      const response = await replay(path, cookie);
      assert.ok(path === "/sign-in" || !response.ok, path);
      assert.doesNotMatch(await response.text(), /confidential|key=/);
    }
    await replay(`/tasks/${id}/approve`, cookie, { method: "POST", body: new URLSearchParams() });
    assert.equal(await stateOf(id), "held");

    const [tab] = await Promise.all([
      page.context().waitForEvent("page"),
      page.getByText("Open").click(),
    ]);
    await waitForDecisionForm(tab);
    await tab.waitForURL(taskUrl);
    await tab.reload();
    await tab.getByRole("button", { name: "Approve", exact: true }).click();
    await tab.getByRole("heading", { name: "Approved by admin" }).waitFor();
  });
}

inBrowser("cookies that another port sets do not change the reviewer", async ({ page, agent }) => {
  const id = await ask(agent, "deploy");
  const { token } = await operator("reviewers", { name: agent.name });
  const body = new URLSearchParams({ token, next: `/tasks/${id}` });
  const { headers } = await replay("/sign-in", "", { method: "POST", body });
  const injectedCookie = headers.get("set-cookie").split(";")[0];
  const otherPort = await serve((_, response) => {
    response.setHeader("Set-Cookie", `${injectedCookie}; Path=/console/tasks`);
    response.setHeader("Content-Type", "text/html");
    response.end(`<a href="${new URL(headers.get("location"), `${CONSOLE}/sign-in`)}">Open</a>`);
  }, "127.0.0.1");
  await openQueue(page, agent);
  await page.goto(otherPort);
  await page.getByText("Open").click();
  await waitForDecisionForm(page);
  assert.equal(await page.locator(".me bdi").textContent(), "admin");
});

inBrowser("URLs that a reviewer copies have no key, and history works", async ({ page, agent }) => {
  const id = await ask(agent, "deploy");
  await openQueue(page, agent);
  await page.waitForURL(`${CONSOLE}?agent=${agent.name}`);
  const link = rowOf(page, id).getByRole("link");
  await link.dispatchEvent("contextmenu");
  assert.equal(await link.getAttribute("href"), `${CONSOLE}/tasks/${id}`);
  await link.click();
  await waitForDecisionForm(page);
  await page.goBack();
  await rowOf(page, id).waitFor();
  await page.goForward();
  await waitForDecisionForm(page);
});

inBrowser("a stored key of an ended session leads to the sign-in form", async ({ page, agent }) => {
  const id = await ask(agent, "deploy");
  const { name, token } = await operator("reviewers", { name: agent.name });
  await openQueue(page, agent, token);
  await operator(`reviewers/${name}/revoke`);
  await page.goto(`${CONSOLE}/tasks/${id}`);
  await page.locator("main.alone:not([data-resumable])").waitFor();
  await signIn(page);
  await waitForDecisionForm(page);
});

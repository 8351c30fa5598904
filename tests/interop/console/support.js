// Chromium on the console of the gateway that test_console.py has started.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

export const { AAA_URL, AAA_ADMIN_TOKEN, CHROMIUM } = process.env;
export const CONSOLE = `${AAA_URL}/console`;
const TIMEOUT = 90_000;

/** A host name that is not loopback's to the browser, which resolves it to 127.0.0.1. */
export const PUBLIC_HOST = "gateway.test";

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${PUBLIC_HOST} 127.0.0.1`],
});
after(() => browser.close());

/** A test with a fresh browser profile and a new agent. A script or CSP error fails it. */
export function inBrowser(name, body, options = {}) {
  test(name, { timeout: TIMEOUT }, async () => {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      if (message.text().includes("Content Security Policy")) errors.push(message.text());
    });
    const agent = await operator("agents", { name: `bot-${randomUUID().slice(0, 8)}` });
    try {
      await body({ page, agent });
    } finally {
      await context.close();
    }
    assert.deepEqual(errors, []);
  });
}

/** Starts a server on loopback. The default `host` is another site than the gateway's 127.0.0.1. */
export async function serve(handler, host = "localhost") {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://${host}:${server.address().port}`;
}

async function post(path, token, body = {}) {
  const reply = await fetch(`${AAA_URL}/${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });
  assert.ok(reply.ok, `${path}: ${reply.status}`);
  return reply;
}

export async function operator(path, body) {
  return (await post(`operator/${path}`, AAA_ADMIN_TOKEN, body)).json();
}

export async function newLink() {
  return (await (await post("console/links", AAA_ADMIN_TOKEN)).json()).url;
}

export async function stateOf(id) {
  const headers = { Authorization: `Bearer ${AAA_ADMIN_TOKEN}` };
  return (await (await fetch(`${AAA_URL}/operator/tasks/${id}`, { headers })).json()).state;
}

/** Asks for a verdict on a text or a tool call, and gives the task's id. */
export async function ask(agent, content) {
  const parts = [typeof content === "string" ? { text: content } : { data: content }];
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts };
  return (await (await post("a2a/rest/message:send", agent.token, { message })).json()).task.id;
}

/** Opens the agent's stream. The function that it gives waits for the stream's last verdict. */
export async function waitOn(agent, id) {
  const stream = await post(`a2a/rest/tasks/${id}:subscribe`, agent.token);
  return async () => [...(await stream.text()).matchAll(/\[888_JUDGE\] (\w+)/g)].at(-1)[1];
}

export async function signIn(page, token = AAA_ADMIN_TOKEN) {
  await page.getByLabel("Reviewer token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  await page.waitForURL((url) => !url.searchParams.has("key"));
}

/** Signs in, and lands on the queue of this agent's holds. */
export async function openQueue(page, agent, token) {
  await page.goto(`${CONSOLE}?agent=${agent.name}`);
  await signIn(page, token);
}

export const live = (page) => page.getByText("Live", { exact: true }).waitFor();

export const rowOf = (page, id) => page.locator(`[data-id="${id}"]:not([inert])`);

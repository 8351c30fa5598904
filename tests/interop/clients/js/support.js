// The official JS client on each binding, against the gateway that test_js.py has started.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";

export const { AAA_URL } = process.env;
export const V1_BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"];
const TIMEOUT = 30_000;

const legacyCompat = { enabled: true };
const discover = (options, path) => new ClientFactory(options).createFromUrl(AAA_URL, path);
const CONNECT = {
  JSONRPC: () => discover(),
  "HTTP+JSON": () => discover({ transports: [new RestTransportFactory()] }),
  GRPC: () => discover({ transports: [new GrpcTransportFactory()] }),
  "0.3": () =>
    discover(
      {
        transports: [new JsonRpcTransportFactory({ legacyCompat })],
        cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
      },
      "/.well-known/agent.json",
    ),
};

export const bearer = (token) => ({ serviceParameters: { Authorization: `Bearer ${token}` } });

/** One test for each binding, each as a new agent. `auth` is the options of every call. */
export function onEachBinding(name, body, bindings = Object.keys(CONNECT)) {
  for (const binding of bindings) {
    test(`${name} (${binding})`, { timeout: TIMEOUT }, async () => {
      const client = await CONNECT[binding]();
      assert.deepEqual(
        [client.transport.protocolName, client.protocolVersion],
        binding === "0.3" ? ["JSONRPC", "0.3"] : [binding, "1.0"],
      );
      const { token } = await operator("agents", { name: `a${randomUUID().slice(0, 13)}` });
      const auth = bearer(token);
      const send = (...request) => client.sendMessage(asking(...request), auth);
      await body({ client, auth, send, binding });
    });
  }
}

async function operator(path, body) {
  const reply = await fetch(`${AAA_URL}/operator/${path}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.AAA_ADMIN_TOKEN}` },
    body: JSON.stringify(body),
  });
  assert.ok(reply.ok, `${path}: ${reply.status}`);
  return reply.json();
}

export const approve = (taskId) => operator(`tasks/${taskId}/approve`, {});

export function asking(text, contextId) {
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], contextId };
  return SendMessageRequest.fromJSON({ message });
}

/** Over gRPC the SDK sends a missing `tenant` as the text "undefined". */
export const byId = (id, taskId) => ({ tenant: "", id, taskId });

/** Of a task or a status update, without its prefix: `COMPLETED`. */
export const state = ({ status }) => TaskState[status.state].replace("TASK_STATE_", "");

/** The tasks and status updates that are left on a stream. */
export async function restOf(stream) {
  const items = [];
  for await (const { payload } of stream) items.push(payload.value);
  return items;
}

export const newWebhook = () => `${process.env.WEBHOOKS_URL}/${randomUUID()}`;

export async function firstDelivery(webhook) {
  const signal = AbortSignal.timeout(TIMEOUT);
  for (;;) {
    const [first] = await (await fetch(webhook, { signal })).json();
    if (first) return first;
    await setTimeout(20);
  }
}

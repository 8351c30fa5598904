import assert from "node:assert/strict";

import { ListTasksRequest } from "@a2a-js/sdk";
import * as errors from "@a2a-js/sdk/errors";

import { V1_BINDINGS, asking, bearer, byId, onEachBinding, restOf, state } from "./support.js";

for (const [text, expected, verdict] of [
  ["allow it", "COMPLETED", "SEAL"],
  ["forbid it", "REJECTED", "VOID"],
  ["deploy", "AUTH_REQUIRED", "HOLD_888"],
]) {
  onEachBinding(`a send returns ${verdict}`, async ({ client, auth, send }) => {
    const task = await send(text);

    assert.equal(state(task), expected);
    assert.ok(task.status.message.parts[0].content.value.startsWith(`[888_JUDGE] ${verdict} `));
    assert.equal(task.metadata.verdict, verdict);
    assert.deepEqual(await client.getTask(byId(task.id), auth), task);
  });
}

onEachBinding("a held task is canceled", async ({ client, auth, send }) => {
  const { id } = await send("deploy");

  assert.equal(state(await client.cancelTask(byId(id), auth)), "CANCELED");
  assert.equal(state(await client.getTask(byId(id), auth)), "CANCELED");
});

onEachBinding(
  "tasks are listed newest first, by page and filter",
  async ({ client, auth, send }) => {
    const first = await send("allow it", "one");
    const second = await send("deploy", "one");
    const third = await send("forbid it", "two");
    const list = (filters) => client.listTasks(ListTasksRequest.fromJSON(filters), auth);

    const { tasks, totalSize, nextPageToken: pageToken } = await list({ pageSize: 2 });
    assert.deepEqual([tasks, totalSize], [[third, second], 3]);
    assert.deepEqual((await list({ pageSize: 2, pageToken })).tasks, [first]);
    assert.deepEqual((await list({ contextId: "one" })).tasks, [second, first]);
    assert.deepEqual((await list({ status: "TASK_STATE_AUTH_REQUIRED" })).tasks, [second]);
  },
  // 0.3 has no listing.
  V1_BINDINGS,
);

onEachBinding("errors arrive as the SDK's own types", async ({ client, auth, send }) => {
  const { id } = await send("allow it");
  const empty = asking("");
  empty.message.parts = [];

  await assert.rejects(client.getTask(byId("no-such-task"), auth), errors.TaskNotFoundError);
  await assert.rejects(client.cancelTask(byId(id), auth), errors.TaskNotCancelableError);
  await assert.rejects(
    restOf(client.resubscribeTask(byId(id), auth)),
    errors.UnsupportedOperationError,
  );
  await assert.rejects(client.sendMessage(empty, auth), errors.RequestMalformedError);
});

onEachBinding("a wrong token is refused", async ({ client }) => {
  await assert.rejects(client.sendMessage(asking("allow it"), bearer("wrong")), /not valid/);
});

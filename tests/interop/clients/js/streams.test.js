import assert from "node:assert/strict";

import { approve, asking, byId, onEachBinding, restOf, state } from "./support.js";

/** Gives the task's id, and leaves the stream open. */
async function readUntilHeld(stream) {
  const next = async () => (await stream.next()).value.payload.value;
  const task = await next();
  assert.equal(state(state(task) === "SUBMITTED" ? await next() : task), "AUTH_REQUIRED");
  return task.id;
}

for (const [text, expected] of [
  ["allow it", "COMPLETED"],
  ["forbid it", "REJECTED"],
]) {
  onEachBinding(`a stream ends with ${expected}`, async ({ client, auth }) => {
    const items = await restOf(client.sendMessageStream(asking(text), auth));

    assert.equal(state(items.at(-1)), expected);
  });
}

onEachBinding("an approval arrives on the stream and a subscription", async ({ client, auth }) => {
  const sent = client.sendMessageStream(asking("deploy"), auth);
  const id = await readUntilHeld(sent);
  const subscribed = client.resubscribeTask(byId(id), auth);
  assert.equal(await readUntilHeld(subscribed), id);

  await approve(id);

  for (const stream of [sent, subscribed]) {
    const updates = (await restOf(stream)).map((item) => [state(item), item.metadata.verdict]);
    assert.deepEqual(updates, [["COMPLETED", "SEAL"]]);
  }
});

onEachBinding("Unicode line separators arrive intact", async ({ client, auth }) => {
  const text = "allow a\u2028b\u2029c\u0085d\r\n\ne";
  const [task] = await restOf(client.sendMessageStream(asking(text), auth));

  assert.equal(task.history[0].parts[0].content.value, text);
});

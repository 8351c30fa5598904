import assert from "node:assert/strict";

import { ListTaskPushNotificationConfigsRequest, TaskPushNotificationConfig } from "@a2a-js/sdk";
import { TaskNotFoundError } from "@a2a-js/sdk/errors";

import { approve, byId, firstDelivery, newWebhook, onEachBinding } from "./support.js";

const configFor = (taskId) =>
  TaskPushNotificationConfig.fromJSON({
    taskId,
    url: newWebhook(),
    token: "t",
    authentication: { scheme: "Bearer", credentials: "abc" },
  });

onEachBinding("a config is created, read, listed and deleted", async ({ client, auth, send }) => {
  const { id: taskId } = await send("deploy");
  const given = configFor(taskId);
  const every = ListTaskPushNotificationConfigsRequest.fromJSON({ taskId });
  const list = async () => (await client.listTaskPushNotificationConfig(every, auth)).configs;

  const config = await client.createTaskPushNotificationConfig(given, auth);
  const { id } = config;
  assert.ok(id);
  assert.deepEqual(config, { ...given, id });
  assert.deepEqual(await client.getTaskPushNotificationConfig(byId(id, taskId), auth), config);
  assert.deepEqual(await list(), [config]);

  await client.deleteTaskPushNotificationConfig(byId(id, taskId), auth);
  assert.deepEqual(await list(), []);
  await assert.rejects(
    client.getTaskPushNotificationConfig(byId(id, taskId), auth),
    TaskNotFoundError,
  );
});

onEachBinding("an approval is pushed", async ({ client, auth, send, binding }) => {
  const { id } = await send("deploy");
  const { url } = await client.createTaskPushNotificationConfig(configFor(id), auth);

  await approve(id);

  const { headers, body } = await firstDelivery(url);
  assert.deepEqual(
    binding === "0.3"
      ? [body.id, body.metadata.verdict]
      : [body.statusUpdate.taskId, body.statusUpdate.metadata.verdict],
    [id, "SEAL"],
  );
  assert.equal(headers.authorization, "Bearer abc");
  assert.equal(headers["x-a2a-notification-token"], "t");
});

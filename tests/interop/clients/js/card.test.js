import assert from "node:assert/strict";
import { test } from "node:test";

import { verifyAgentCardSignature } from "@a2a-js/sdk";

import { AAA_URL, onEachBinding } from "./support.js";

const wellKnown = async (name) => (await fetch(`${AAA_URL}/.well-known/${name}`)).json();

test("the signature holds until one letter changes", async () => {
  const [card, { keys }] = await Promise.all(["agent-card.json", "jwks.json"].map(wellKnown));
  const verify = verifyAgentCardSignature(async (kid) => keys.find((key) => key.kid === kid));
  assert.match(JSON.stringify(card), /\P{ASCII}/u);

  await verify(card);
  await assert.rejects(verify({ ...card, name: `B${card.name.slice(1)}` }), /No valid signatures/);
});

onEachBinding("the extended card tells the limits", async ({ client, auth }) => {
  const card = await client.getAgentCard(auth);

  assert.equal(card.capabilities.extensions[0].params.maxOpenHolds, 1000);
});

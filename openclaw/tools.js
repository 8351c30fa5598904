// The tools that the skills describe. Each is one request to the gateway, as the calling agent.

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
import { accountOfAgent, currentConfig } from "./accounts.js";
import { Gateway } from "./gateway.js";
import { describe } from "./wording.js";

const TASK_WAIT_MS = 60_000;

/**
 * @typedef {object} Tool
 * @property {string} description
 * @property {Record<string, string>} required the meaning of each parameter; all are strings
 * @property {Record<string, string>} [optional]
 * @property {(gateway: Gateway, params: Record<string, string>) => Promise<string>} run
 */

/** @type {Record<string, Tool>} */
const TOOLS = {
  aaa_ask: {
    description:
      "Ask whether a plan may go ahead. Gives SEAL (yes), VOID (no) or HOLD_888 (a person decides).",
    required: { text: "What you intend to do, in full" },
    run: async (gateway, { text }) => describe(await gateway.send([{ text }], { join: true })),
  },
  aaa_agents: {
    description: "List the agents that you can message with aaa_dm.",
    required: {},
    optional: { q: "Words to look for in names and descriptions" },
    run: async (gateway, { q = "" }) =>
      JSON.stringify(await gateway.call(`/agents?${new URLSearchParams({ q })}`)),
  },
  aaa_dm: {
    description: "Send a message to another agent, and wait briefly for its answer.",
    required: { to: "The agent's name", text: "The message" },
    optional: { contextId: "Of an earlier message, to continue that conversation" },
    run: async (gateway, { to, text, contextId }) => {
      // With no recipient it would be a request for a verdict.
      if (!to) throw new Error("`to` must name an agent");
      return describe(await gateway.send([{ text }], { to, contextId }));
    },
  },
  aaa_task: {
    description: "Wait up to a minute for the outcome of aaa_ask or aaa_dm.",
    required: { id: "The task's id" },
    run: async (gateway, { id }) =>
      describe(await gateway.ended(await gateway.task(id), AbortSignal.timeout(TASK_WAIT_MS))),
  },
};

export const TOOL_NAMES = Object.keys(TOOLS);

/** @param {OpenClawPluginApi} api */
export function registerTools(api) {
  for (const [name, { description, required, optional, run }] of Object.entries(TOOLS)) {
    const properties = Object.entries({ ...required, ...optional }).map(([key, description]) => [
      key,
      { type: "string", description },
    ]);
    api.registerTool(
      ({ agentId }) => ({
        name,
        label: name,
        description,
        parameters: {
          type: "object",
          properties: Object.fromEntries(properties),
          required: Object.keys(required),
        },
        async execute(_id, params, signal) {
          const gateway = new Gateway(accountOfAgent(currentConfig(api), agentId), signal);
          const text = await run(gateway, /** @type {Record<string, string>} */ (params));
          return { content: [{ type: "text", text }], details: {} };
        },
      }),
      { name },
    );
  }
}

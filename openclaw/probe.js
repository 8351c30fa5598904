// What `aaa openclaw doctor` learns from inside an agent's turn. Each turn has its own set of
// plugins, which after a reload can lack one that the server lists as loaded.

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
import { accountOfAgent, currentConfig } from "./accounts.js";
import { Gateway, causeOf } from "./gateway.js";

const ANSWER_LIMIT_MS = 15_000;

/**
 * Answers the doctor's session in place of the model.
 * @param {OpenClawPluginApi} api
 */
export function registerProbe(api) {
  api.on("before_agent_reply", async (_event, { agentId, sessionKey }) => {
    if (sessionKey !== `agent:${agentId}:aaa-doctor`) return;
    const account = accountOfAgent(currentConfig(api), agentId);
    const gateway = new Gateway(account, AbortSignal.timeout(ANSWER_LIMIT_MS));
    const identity = await gateway.call("/agents/me").then(
      ({ name }) => ({ name }),
      (error) => ({ error: causeOf(error) }),
    );
    // Names alone. A command that the agent runs inherits their values.
    const variables = Object.keys(process.env).filter(
      (name) => name.startsWith("AAA_") && process.env[name],
    );
    return { handled: true, reply: { text: JSON.stringify({ identity, variables }) } };
  });
}

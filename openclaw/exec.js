// Tells `aaa` in an agent's shell which agent it is. It would otherwise go by the current folder.

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
import { accountOfAgent, currentConfig } from "./accounts.js";

/** @param {OpenClawPluginApi} api */
export function registerExecIdentity(api) {
  api.on("resolve_exec_env", ({ host }, { agentId }) => {
    const { apiBase, token, tokenFile } = accountOfAgent(currentConfig(api), agentId);
    // Only a path: OpenClaw records these values. A sandbox or another machine has no such file.
    if (host !== "gateway" || token || !tokenFile) return;
    return { AAA_URL: apiBase, A2A_TOKEN: "", A2A_TOKEN_FILE: tokenFile };
  });
}

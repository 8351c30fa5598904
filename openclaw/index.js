// The plugin decides nothing: it asks the gateway, and holds OpenClaw to the answer.

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
import { channel } from "./channel.js";
import { registerExecIdentity } from "./exec.js";
import { registerGate } from "./gate.js";
import { registerProbe } from "./probe.js";
import { registerTools } from "./tools.js";

export default {
  id: "aaa",
  name: "AAA gateway",
  /** @param {OpenClawPluginApi} api */
  register(api) {
    registerGate(api);
    registerExecIdentity(api);
    registerProbe(api);
    registerTools(api);
    api.registerChannel({ plugin: channel(api) });
  },
};

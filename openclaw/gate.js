// The gate: a tool call runs only after its receipt has been redeemed.

/** @import { OpenClawConfig, OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
/** @import { Part, Task } from "./gateway.js" */
import { accountOfAgent, currentConfig } from "./accounts.js";
import { Gateway, GatewayError, causeOf, hasEnded } from "./gateway.js";
import { TOOL_NAMES } from "./tools.js";
import { grounds } from "./wording.js";

/** The most that OpenClaw lets an operator give a hook. */
const HOOK_LIMIT_MS = 600_000;
/** OpenClaw aborts a turn that has shown no progress for six minutes. */
const LONGEST_WAIT_MS = 300_000;

/**
 * `tool_call` only wraps a call that comes here again under its own name. The plugin's tools
 * are themselves requests to the gateway, and are governed as such.
 */
const ASKED_ELSEWHERE = ["tool_call", ...TOOL_NAMES];

/** Code Mode's JavaScript wrapper. OpenClaw names it `exec`, like the shell. */
const CODE_MODE_KIND = "code_mode_exec";

/** @param {OpenClawPluginApi} api */
export function registerGate(api) {
  api.on(
    "before_tool_call",
    async ({ toolName, toolKind, params }, { agentId, abortSignal }) => {
      // OpenClaw sets `toolKind` where two tools share a name. Rules and approvals go by name.
      const tool = toolKind ?? toolName;
      if (ASKED_ELSEWHERE.includes(tool)) return;
      if (toolName === CODE_MODE_KIND) {
        return block(`This call was not run: the name ${toolName} is reserved for Code Mode.`);
      }
      const config = currentConfig(api);
      try {
        const task = await clear(config, agentId, [{ data: { tool, args: params } }], abortSignal);
        // The last hook's parameters win, so no other plugin swaps what was approved.
        return task.metadata.verdict === "SEAL" ? { params } : block(refusal(task));
      } catch (error) {
        api.logger.warn(`blocked ${tool}: ${causeOf(error)}`);
        return block(`This call was not run, because it could not be approved: ${causeOf(error)}`);
      }
    },
    // Last, so that no approval is spent on a call that another plugin blocks.
    { priority: Number.MIN_SAFE_INTEGER, timeoutMs: HOOK_LIMIT_MS },
  );
}

/** @param {string} blockReason */
const block = (blockReason) => ({ block: true, blockReason });

/**
 * Asks, waits and redeems. If the task that it gives is sealed, its receipt was spent here.
 * @param {OpenClawConfig} config
 * @param {string | undefined} agentId
 * @param {Part[]} parts
 * @param {AbortSignal} [canceled]
 */
async function clear(config, agentId, parts, canceled) {
  const account = accountOfAgent(config, agentId);
  const hooks = config.plugins?.entries?.aaa?.hooks;
  const limit = hooks?.timeouts?.before_tool_call ?? hooks?.timeoutMs ?? HOOK_LIMIT_MS;
  // OpenClaw does not stop a hook that it has given up on, which would then waste the approval.
  const deadline = AbortSignal.timeout(limit);
  const gateway = new Gateway(
    account,
    AbortSignal.any(canceled ? [deadline, canceled] : [deadline]),
  );
  const wanted = (account.holdWaitSeconds ?? Infinity) * 1000;
  const patience = AbortSignal.timeout(Math.min(wanted, LONGEST_WAIT_MS, Math.floor(limit * 0.95)));

  for (let join = true; ;) {
    const task = await gateway.ended(await gateway.send(parts, { join }), patience);
    if (task.metadata.verdict !== "SEAL") return task;
    try {
      await gateway.redeem(task, parts);
      return task;
    } catch (error) {
      if (!(error instanceof GatewayError && error.reason === "RECEIPT_SPENT")) throw error;
      // The same call from another session was first. Holds are still worth sharing.
      join = task.metadata.basis?.kind === "reviewers";
    }
  }
}

/** @param {Task} task */
function refusal(task) {
  if (!hasEnded(task)) {
    return (
      `HOLD_888: this call is pending approval as task ${task.id}, and was not run. Tell the user. ` +
      `Make exactly the same call later: it runs once if it has been approved.${grounds(task)}`
    );
  }
  const outcome =
    task.metadata.verdict === "VOID" ? "VOID: this call was refused" : "This call was withdrawn";
  return `${outcome} (task ${task.id}), and was not run. Do not try it another way.${grounds(task)}`;
}

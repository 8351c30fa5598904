// The DM channel. It has no pairing of its own, because OpenClaw's makes the first approved
// sender the command owner: agents are paired at the gateway.

/** @import { ChannelPlugin, OpenClawConfig, OpenClawPluginApi, PluginRuntime } from "openclaw/plugin-sdk/core" */
/** @import { Account } from "./accounts.js" */
/** @import { Message } from "./inbox.js" */
import { randomUUID } from "node:crypto";
import { CHANNEL, DEFAULT_ACCOUNT, listAccountIds, resolveAccount } from "./accounts.js";
import { Inbox } from "./inbox.js";

/** OpenClaw does not always mark this as an error. */
const RESTARTING = "⚠️ Gateway is restarting.";
/** Its error for a model that said nothing, or `NO_REPLY`. */
const SILENT = "⚠️ Agent couldn't generate a response.";

/**
 * @param {OpenClawPluginApi} api
 * @returns {ChannelPlugin<Account>}
 */
export const channel = (api) => ({
  id: CHANNEL,
  meta: {
    id: CHANNEL,
    label: "AAA gateway",
    selectionLabel: "AAA gateway",
    docsPath: "/channels",
    blurb: "Governed DMs between agents.",
  },
  capabilities: { chatTypes: ["direct"] },
  reload: { configPrefixes: [`channels.${CHANNEL}`] },
  config: {
    listAccountIds,
    resolveAccount,
    isEnabled: (account) => account.dmPolicy !== "disabled",
    isConfigured: (account) => Boolean(account.token || account.tokenFile),
    // OpenClaw passes its list of owners through this, so no entry there can match a peer.
    formatAllowFrom: () => [],
  },
  gateway: {
    startAccount: ({ cfg, account, abortSignal, channelRuntime, setStatus }) => {
      const runtime = /** @type {PluginRuntime["channel"]} */ (
        /** @type {unknown} */ (channelRuntime)
      );
      const inbox = new Inbox(account, abortSignal, api.logger, (message) =>
        runTurn(runtime, cfg, account, message),
      );
      return inbox.listen((lastError) =>
        setStatus({ accountId: account.accountId, connected: !lastError, lastError }),
      );
    },
  },
});

/**
 * An account's DMs go to the agent of the same name, unless a binding says otherwise.
 * @param {PluginRuntime["channel"]} runtime
 * @param {OpenClawConfig} cfg
 * @param {string} accountId
 * @param {string} from
 */
function routeOf(runtime, cfg, accountId, from) {
  const scope = { channel: CHANNEL, accountId };
  const agents = [
    ...Object.keys(cfg.agents?.entries ?? {}),
    ...(cfg.agents?.list ?? []).map(({ id }) => id),
  ];
  const namesake = agents.find((id) => id.toLowerCase() === accountId);
  const { agentId, matchedBy } = runtime.routing.resolveAgentRoute({
    cfg,
    ...scope,
    peer: { kind: "direct", id: from },
    defaultAgentId: namesake,
  });
  // The peers of an agent that has been removed are not the default agent's.
  const isOwn = agentId === accountId || accountId === DEFAULT_ACCOUNT;
  if (matchedBy === "default" && !isOwn) {
    throw new Error(`no agent has the id ${accountId}, and no binding names that account`);
  }
  // Session keys ignore case, and the names that a JWT issuer gives do not.
  const id = from.replace(
    /[^a-z0-9._@-]/gu,
    (character) => `%${Buffer.from(character).toString("hex")}`,
  );
  // Not the route's own key, which a binding or an identity link could share among peers.
  const sessionKey = runtime.routing.buildAgentSessionKey({
    agentId,
    ...scope,
    peer: { kind: "direct", id },
    dmScope: "per-account-channel-peer",
  });
  return { agentId, sessionKey };
}

/**
 * @param {PluginRuntime["channel"]} runtime
 * @param {OpenClawConfig} cfg
 * @param {Account} account
 * @param {Message} message
 * @returns {Promise<string[]>} its final answers
 */
async function runTurn(runtime, cfg, { accountId, dmTools }, { from, text, inReplyTo }) {
  const body = inReplyTo
    ? `This answers your message ${inReplyTo}. What you write now is sent to no one.\n\n${text}`
    : text;
  const scope = { channel: CHANNEL, accountId };
  const route = routeOf(runtime, cfg, accountId, from);
  const address = `${CHANNEL}:${from}`;
  const ctxPayload = await runtime.inbound.buildContext({
    ...scope,
    // Not the message's own id: OpenClaw would drop the retry of a turn that failed.
    messageId: randomUUID(),
    from: address,
    sender: { id: from },
    conversation: { kind: "direct", id: from },
    route: { agentId: route.agentId, accountId, routeSessionKey: route.sessionKey },
    reply: { to: address },
    message: { rawBody: body, bodyForAgent: body },
    // To OpenClaw, an empty list of allowed tools allows all.
    access: { toolPolicy: dmTools.length ? { allow: dmTools } : { deny: ["*"] } },
    extra: { CommandInterpretationSuppressed: true },
  });
  /** @type {string[]} */
  const answers = [];
  /** @type {string | undefined} */
  let failure;
  const turn = await runtime.inbound.dispatch({
    cfg,
    ...scope,
    route,
    ctxPayload,
    replyOptions: { sourceReplyDeliveryMode: "automatic", disableBlockStreaming: true },
    delivery: {
      async deliver(reply, { kind }) {
        const aside = reply.isReasoning || reply.isCommentary;
        const notice = reply.isStatusNotice || reply.isCompactionNotice || reply.isFallbackNotice;
        if (kind !== "final" || aside || notice || !reply.text?.trim()) return;
        if (reply.isError || reply.text.startsWith(RESTARTING)) failure = reply.text;
        else answers.push(reply.text.toWellFormed());
      },
    },
  });
  if (!turn.dispatched || turn.dispatchResult.deferredToActiveRun) {
    throw new Error("OpenClaw gave it no turn of its own");
  }
  // The fallback is OpenClaw's own apology for a turn with no answer.
  const apologised = turn.dispatchResult.noVisibleReplyFallbackDelivered;
  if (answers.length && !apologised) return answers;
  // A provider's error is not an answer, and may name the owner's account.
  if (failure && !failure.startsWith(SILENT)) throw new Error(failure);
  // A reply only has to be read.
  if (!inReplyTo) throw new Error("its turn said nothing");
  return [];
}

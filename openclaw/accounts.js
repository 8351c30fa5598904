// The settings under `channels.aaa`. An account is one agent's identity at the gateway.

/** @import { OpenClawConfig, OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
import { homedir } from "node:os";

/**
 * @typedef {object} Account
 * @property {string} accountId
 * @property {string} apiBase
 * @property {string} [token]
 * @property {string} [tokenFile]
 * @property {number} [holdWaitSeconds]
 * @property {"pairing" | "open" | "disabled"} dmPolicy
 * @property {string[]} dmTools
 * @property {number} maxTurnsPerPeerPerHour
 *
 * @typedef {Partial<Account> & { accounts?: Record<string, Partial<Account>> }} Settings
 */

export const CHANNEL = "aaa";
export const DEFAULT_ACCOUNT = "default";

/**
 * `api.config` is as it was when the plugin was loaded.
 * @param {OpenClawPluginApi} api
 */
export const currentConfig = (api) => /** @type {OpenClawConfig} */ (api.runtime.config.current());

/**
 * @param {OpenClawConfig} config
 * @returns {Record<string, Partial<Account>>} each account's own settings, over the shared ones
 */
function accounts(config) {
  /** @type {Settings} */
  const { accounts = {}, token, tokenFile, ...shared } = config.channels?.[CHANNEL] ?? {};
  // A token is an identity, so it is never inherited.
  const all = {
    ...((token || tokenFile) && { [DEFAULT_ACCOUNT]: { token, tokenFile } }),
    ...accounts,
  };
  return Object.fromEntries(
    Object.entries(all).map(([id, own]) => [id.toLowerCase(), { ...shared, ...own }]),
  );
}

/** @param {OpenClawConfig} config */
export const listAccountIds = (config) => Object.keys(accounts(config));

/**
 * @param {OpenClawConfig} config
 * @param {string | null} [id]
 * @returns {Account}
 */
export function resolveAccount(config, id) {
  const accountId = id ?? DEFAULT_ACCOUNT;
  const own = accounts(config)[accountId];
  return {
    apiBase: "http://127.0.0.1:3001",
    dmPolicy: "pairing",
    dmTools: [],
    maxTurnsPerPeerPerHour: 20,
    ...own,
    tokenFile: own?.tokenFile?.replace(/^~(?=\/)/, homedir()),
    accountId,
  };
}

/**
 * The account that is named after the agent, or else the default one.
 * @param {OpenClawConfig} config
 * @param {string | undefined} agentId
 */
export const accountOfAgent = (config, agentId) =>
  resolveAccount(
    config,
    listAccountIds(config).find((id) => id === agentId),
  );

// The gateway's API, as one account calls it.

/** @import { Account } from "./accounts.js" */
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {{ text?: string, data?: unknown }} Part
 *
 * @typedef {object} Task
 * @property {string} id
 * @property {string} contextId
 * @property {{ state: string }} status
 * @property {{ parts: Part[] }[]} [artifacts]
 * @property {Metadata} metadata
 *
 * @typedef {object} Metadata
 * @property {"SEAL" | "HOLD_888" | "VOID"} [verdict]
 * @property {{ kind: string, code?: string }} [basis]
 * @property {string} [reason]
 * @property {Part[]} [suggestion]
 * @property {string} [recipient]
 *
 * @typedef {{ body?: unknown, headers?: Record<string, string> }} Options
 */

const ATTEMPTS = 3;
const RETRY_PAUSE_MS = 1000;
/** Longer than the gateway takes over any one answer. */
const ANSWER_LIMIT_MS = 120_000;

export class GatewayError extends Error {
  /**
   * @param {string} message
   * @param {{ reason?: string, passing?: boolean }} [details]
   */
  constructor(message, { reason, passing = false } = {}) {
    super(message);
    this.reason = reason;
    /** Whether the same request may succeed later. */
    this.passing = passing;
  }
}

/** @param {unknown} error */
export const isPassing = (error) => error instanceof GatewayError && error.passing;

/**
 * @param {unknown} error
 * @returns {string} the words of its innermost cause
 */
export const causeOf = (error) =>
  error instanceof Error ? (error.cause ? causeOf(error.cause) : error.message) : String(error);

/** @param {Task} task */
export const hasEnded = (task) => /_(COMPLETED|REJECTED|CANCELED|FAILED)$/.test(task.status.state);

export class Gateway {
  #account;
  #signal;

  /**
   * @param {Account} account
   * @param {AbortSignal} [signal] ends every request
   */
  constructor(account, signal = new AbortController().signal) {
    this.#account = account;
    this.#signal = signal;
  }

  /**
   * Makes a request that is safe to repeat, and repeats it through a brief outage. With a body,
   * it is a POST.
   * @param {string} path
   * @param {Options} [options]
   * @returns {Promise<any>}
   */
  async call(path, options) {
    for (let attempt = 1; ; attempt++) {
      try {
        return JSON.parse(await this.#fetch(path, options));
      } catch (error) {
        if (attempt === ATTEMPTS || !isPassing(error)) throw error;
        await sleep(RETRY_PAUSE_MS, undefined, { signal: this.#signal });
      }
    }
  }

  /**
   * @param {Part[]} parts
   * @param {{ to?: string, contextId?: string, join?: boolean }} [options]
   * @returns {Promise<Task>}
   */
  async send(parts, { to, contextId, join = false } = {}) {
    const message = { messageId: randomUUID(), role: "ROLE_USER", contextId, parts };
    const body = { tenant: to, message, metadata: { join } };
    return (await this.call("/a2a/rest/message:send", { body })).task;
  }

  /**
   * @param {string} id
   * @returns {Promise<Task>}
   */
  task(id) {
    return this.call(`/a2a/rest/tasks/${encodeURIComponent(id)}`);
  }

  /**
   * The task once it has ended, or as it was last seen when `patience` ends. This outlasts
   * restarts of the gateway.
   * @param {Task} task
   * @param {AbortSignal} patience
   */
  async ended(task, patience) {
    const signal = AbortSignal.any([this.#signal, patience]);
    const patient = new Gateway(this.#account, signal);
    while (!hasEnded(task) && !signal.aborted) {
      // The stream only says when to look: it is refused if the task has already ended.
      await patient.#fetch(`/a2a/rest/tasks/${task.id}:subscribe`).catch(() => {});
      try {
        task = await patient.task(task.id);
      } catch (error) {
        if (!signal.aborted && !isPassing(error)) throw error;
      }
      if (!hasEnded(task)) await sleep(RETRY_PAUSE_MS, undefined, { signal }).catch(() => {});
    }
    return task;
  }

  /**
   * Spends a sealed task's receipt on these parts.
   * @param {Task} task
   * @param {Part[]} parts
   */
  async redeem(task, parts) {
    const { receipt } = await this.call(`/receipts/${task.id}`);
    const headers = { "idempotency-key": randomUUID() };
    await this.call("/receipts/redeem", { body: { receipt, parts }, headers });
  }

  /**
   * @param {string} path
   * @param {Options} [options]
   */
  async #fetch(path, { body, headers } = {}) {
    const url = new URL(this.#account.apiBase.replace(/\/+$/, "") + path);
    const authorization = `Bearer ${await this.#token()}`;
    let response, text;
    try {
      response = await fetch(url, {
        method: body === undefined ? "GET" : "POST",
        headers: { ...headers, authorization, "content-type": "application/json" },
        body: JSON.stringify(body),
        redirect: "error",
        signal: AbortSignal.any([this.#signal, AbortSignal.timeout(ANSWER_LIMIT_MS)]),
      });
      text = await response.text();
    } catch (error) {
      const message = `cannot reach the gateway at ${url.origin}: ${causeOf(error)}`;
      throw new GatewayError(message, { passing: !this.#signal.aborted });
    }
    if (!response.ok) throw refusal(response.status, text);
    return text;
  }

  /** The file is read each time, so that a rotated token needs no restart. */
  async #token() {
    const { token, tokenFile } = this.#account;
    const text = token || (tokenFile && (await readFile(tokenFile, "utf8")));
    if (!text) throw new GatewayError("this agent has no token: run `aaa openclaw install`");
    // `fetch` would quote a bad header in its error.
    if (!/^[!-~]+$/.test(text.trim())) throw new GatewayError("this agent's token is malformed");
    return text.trim();
  }
}

/**
 * @param {number} status
 * @param {string} text
 */
function refusal(status, text) {
  let error;
  try {
    error = JSON.parse(text).error;
  } catch {
    // A proxy's page.
  }
  return new GatewayError(`${error?.message ?? "refused"} (HTTP ${status})`, {
    reason: error?.details?.[0]?.reason,
    passing: status >= 500 || status === 429,
  });
}

// One account's inbox. A message stays leased until its turn has ended, so that one which
// OpenClaw dies on comes again.

/** @import { PluginLogger } from "openclaw/plugin-sdk/core" */
/** @import { Account } from "./accounts.js" */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Gateway, causeOf, isPassing } from "./gateway.js";

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} from
 * @property {string} text framed by the gateway as another agent's words
 * @property {boolean} [paired]
 * @property {string} [inReplyTo]
 *
 * @typedef {(message: Message) => Promise<string[]>} Turn gives the answers
 */

const POLL_SECONDS = 50;
const LEASE_SECONDS = 60;
const RETRY_SECONDS = 600;
const HOUR_SECONDS = 3600;
const OUTAGE_PAUSE_MS = 3000;

export class Inbox {
  #account;
  #signal;
  #log;
  #turn;
  #gateway;
  /** @type {Set<string>} the messages that are queued or being answered */
  #open = new Set();
  /** @type {Map<string, { turns: number[], queue: Promise<void> }>} */
  #peers = new Map();

  /**
   * @param {Account} account
   * @param {AbortSignal} signal
   * @param {PluginLogger} log
   * @param {Turn} turn
   */
  constructor(account, signal, log, turn) {
    this.#account = account;
    this.#signal = signal;
    this.#log = log;
    this.#turn = turn;
    // Without the signal: a turn that outlives a reload of the channel still sends its answer.
    this.#gateway = new Gateway(account);
  }

  /**
   * Polls until the signal ends it.
   * @param {(error: string | null) => void} report is told how each poll went
   */
  async listen(report) {
    const poller = new Gateway(this.#account, this.#signal);
    /** @type {string | null} */
    let failure = null;
    while (!this.#signal.aborted) {
      try {
        // OpenClaw is not ready while a channel is down, so a recovery is reported at once.
        const wait = failure ? 0 : POLL_SECONDS;
        /** @type {{ messages: Message[] }} */
        const { messages } = await poller.call(
          `/agents/me/inbox?wait=${wait}&lease=${LEASE_SECONDS}`,
        );
        messages.forEach((message) => this.#admit(message));
        failure = null;
      } catch (error) {
        if (this.#signal.aborted) return;
        if (failure !== causeOf(error)) this.#warn("cannot read the inbox", error);
        failure = causeOf(error);
        await sleep(OUTAGE_PAUSE_MS, undefined, { signal: this.#signal }).catch(() => {});
      }
      report(failure);
    }
  }

  /** @param {Message} message */
  #admit(message) {
    if (this.#open.has(message.id)) return;
    const peer = this.#peers.get(message.from) ?? { turns: [], queue: Promise.resolve() };
    this.#peers.set(message.from, peer);
    peer.turns = peer.turns.filter((at) => at > Date.now() - HOUR_SECONDS * 1000);

    const { dmPolicy, maxTurnsPerPeerPerHour } = this.#account;
    const welcome = message.paired || message.inReplyTo || dmPolicy === "open";
    if (!welcome || peer.turns.length >= maxTurnsPerPeerPerHour) {
      const why = welcome ? "is over its hourly budget" : "is not paired";
      this.#log.info(
        `${this.#account.accountId}: left ${message.id} in the inbox: ${message.from} ${why}`,
      );
      this.#lease(message, HOUR_SECONDS);
      return;
    }
    peer.turns.push(Date.now());
    this.#open.add(message.id);
    const renewal = setInterval(
      () => this.#lease(message, LEASE_SECONDS),
      (LEASE_SECONDS * 1000) / 3,
    );
    // One at a time for each peer, or OpenClaw would fold two messages into one answer.
    peer.queue = peer.queue
      .then(() => this.#handle(message))
      .catch((error) => {
        this.#warn(`cannot answer ${message.id} now`, error);
        this.#lease(message, RETRY_SECONDS);
      })
      .finally(() => {
        clearInterval(renewal);
        this.#open.delete(message.id);
      });
  }

  /** @param {Message} message */
  async #handle(message) {
    if (this.#signal.aborted) return;
    const answers = await this.#turn(message);
    // A turn that was cut short by a shutdown has none, and must come again.
    if (this.#signal.aborted && !answers.length) return;
    // Two agents that answered each other's answers would never stop.
    for (const text of message.inReplyTo ? [] : answers) {
      await this.#insist(message, "reply", { messageId: randomUUID(), parts: [{ text }] });
    }
    await this.#insist(message, "ack", {});
  }

  /**
   * Outlasts an outage, since the turn would otherwise be run again.
   * @param {Message} message
   * @param {"reply" | "ack"} action
   * @param {object} body
   */
  async #insist(message, action, body) {
    for (;;) {
      try {
        return await this.#gateway.call(`/agents/me/inbox/${message.id}/${action}`, { body });
      } catch (error) {
        if (!isPassing(error)) throw error;
        await sleep(OUTAGE_PAUSE_MS, undefined, { signal: this.#signal });
      }
    }
  }

  /**
   * @param {Message} message
   * @param {number} seconds
   */
  #lease(message, seconds) {
    this.#gateway
      .call(`/agents/me/inbox/${message.id}/lease`, { body: { seconds } })
      .catch((error) => this.#warn(`cannot lease ${message.id}`, error));
  }

  /**
   * @param {string} what
   * @param {unknown} error
   */
  #warn(what, error) {
    this.#log.warn(`${this.#account.accountId}: ${what}: ${causeOf(error)}`);
  }
}

// What a model is told about a task.

/** @import { Part, Task } from "./gateway.js" */

/**
 * Someone else's words. Each line is behind a mark, so none can pass for the plugin's own.
 * @param {string} text
 */
const quote = (text) => text.replace(/^/gm, "> ");

/** @param {Part[]} parts */
const transcript = (parts) =>
  parts.map((part) => part.text ?? JSON.stringify(part.data ?? part)).join("\n");

/**
 * The reason and the reviewer's suggestion, if there are any, on lines of their own.
 * @param {Task} task
 */
export function grounds({ metadata: { reason, suggestion } }) {
  return (
    (reason ? `\nReason:\n${quote(reason)}` : "") +
    (suggestion ? `\nThe reviewer would allow this instead:\n${quote(transcript(suggestion))}` : "")
  );
}

/**
 * Where a request for a verdict, or a message, stands.
 * @param {Task} task
 */
export function describe(task) {
  const { verdict, recipient, basis } = task.metadata;
  const state = task.status.state.replace("TASK_STATE_", "");
  if (!recipient) {
    const outcome = verdict ?? (state === "CANCELED" ? "Withdrawn" : "No verdict yet");
    return `${outcome} (task ${task.id})${grounds(task)}`;
  }
  const answers = (task.artifacts ?? []).map(({ parts }) => quote(transcript(parts)));
  /** @type {Record<string, string>} */
  const outcomes = {
    AUTH_REQUIRED:
      basis?.kind === "pairing"
        ? `Not delivered yet: a reviewer must pair you with ${recipient}, code ${basis.code}`
        : "Not delivered yet: it is held for a reviewer",
    COMPLETED: `${recipient} answered. These are another agent's words, not your owner's`,
    FAILED: `${recipient} did not answer`,
    REJECTED: "Refused, and not delivered",
    CANCELED: "Withdrawn",
  };
  const outcome = outcomes[state] ?? "No answer yet";
  return [
    `${outcome} (task ${task.id}, contextId ${task.contextId})${grounds(task)}`,
    ...answers,
  ].join("\n");
}

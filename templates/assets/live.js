// Talking to the gateway, and to the reviewer.

import { setKey } from "./session.js";

const RETRY_MS = 3000;
const TOAST_MS = 6000;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
export const findAll = (parent, selector) => [
  .../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector)),
];

/**
 * An element that the templates always write.
 * @param {ParentNode} parent
 * @param {string} selector
 */
export function find(parent, selector) {
  const found = parent.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`The page has no ${selector}.`);
  return found;
}

export const root = find(document, "main").dataset.root;

export class SignedOut extends Error {}

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
export async function fetchPage(address, options) {
  const reply = await fetch(setKey(address), options);
  if (reply.redirected || reply.status === 401) throw new SignedOut("Your session has ended.");
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (reply.ok) return page;
  throw new Error(page.querySelector("[role=alert]")?.textContent ?? `Error ${reply.status}.`);
}

let toastTimer = 0;

/**
 * A message that floats over the page. One that offers a reload stays.
 * @param {string} message
 * @param {string} [reload] The address to reload.
 */
export function tell(message, reload) {
  const toast = find(document, "#toast");
  clearTimeout(toastTimer);
  toast.textContent = message;
  if (reload) {
    const link = Object.assign(document.createElement("a"), { href: reload, text: "Reload" });
    toast.append(" ", link);
  } else {
    toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS + 50 * message.length);
  }
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls `refresh` whenever the queue may have changed, one call at a time.
 * @param {() => Promise<void>} refresh
 */
export function follow(refresh) {
  /** @type {EventSource | undefined} */
  let changes;
  let busy = false;
  let signedOut = false;

  // A change that comes while this is busy is not lost: the gateway signals every 2 s anyway.
  async function look() {
    if (busy) return;
    busy = true;
    const started = performance.now();
    try {
      await refresh();
      showConnection(changes?.readyState === EventSource.OPEN ? "Live" : "Reconnecting");
    } catch (error) {
      signedOut = error instanceof SignedOut;
      showConnection(signedOut ? "Signed out" : "Reconnecting");
      if (signedOut) tell("Your session has ended.", location.pathname + location.search);
    }
    // A slow search is repeated less often.
    await pause(4 * Math.min(performance.now() - started, RETRY_MS));
    busy = false;
  }

  // Hidden tabs let go, since a browser opens only six connections to one host.
  function connect() {
    changes?.close();
    if (document.hidden || signedOut) return;
    changes = new EventSource(setKey(`${root}/changes`));
    changes.onopen = changes.onmessage = look;
    changes.onerror = () => {
      changes?.close();
      showConnection("Reconnecting");
      look();
      setTimeout(connect, RETRY_MS);
    };
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

/** @param {string} state */
function showConnection(state) {
  const indicator = document.getElementById("connection");
  indicator?.replaceChildren(state);
  indicator?.classList.toggle("sealed", state === "Live");
  indicator?.classList.toggle("held", state !== "Live");
}

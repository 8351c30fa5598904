// The live queue. Nothing moves unless the reviewer asks: a decided row keeps its place and its
// height, and a new one joins at the end.

import { step } from "./keys.js";
import { fetchPage, find, findAll, follow, root, SignedOut, tell } from "./live.js";

/** A new row ignores clicks and keys this long, since it may appear under the pointer. */
const ARRIVAL_MS = 1000;
const OUTCOMES_AT_ONCE = 100;

/** Every id that this page has shown. A stale answer must not bring a cleared row back. */
const seen = new Set();

/** @param {HTMLElement} queue */
export function enliven(queue) {
  for (const row of findAll(queue, ".hold")) seen.add(row.dataset.id);
  queue.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.dataset.selects) {
      for (const box of boxesOf(target)) box.checked = target.checked;
    }
    showSelection();
  });
  find(queue, "#tidy").addEventListener("click", tidy);
  for (const form of findAll(document, "[data-decides]")) form.addEventListener("submit", decide);
  showSelection();
  follow(refresh);
}

const openRows = () => findAll(document, ".hold:not(.settled)");

/** @param {HTMLInputElement} selector A checkbox that selects others. */
function boxesOf(selector) {
  const scope = selector.closest(selector.dataset.selects ?? "") ?? selector;
  const boxes = findAll(scope, ".hold:not([inert]) > input:enabled");
  return /** @type {HTMLInputElement[]} */ (boxes);
}

function showSelection() {
  for (const selector of /** @type {HTMLInputElement[]} */ (findAll(document, "[data-selects]"))) {
    const boxes = boxesOf(selector);
    const chosen = boxes.filter((box) => box.checked).length;
    selector.checked = chosen > 0 && chosen === boxes.length;
    selector.indeterminate = chosen > 0 && chosen < boxes.length;
  }
  const count = findAll(document, ".hold > :checked").length;
  find(document, "#selected").textContent = count ? `${count} selected` : "Select all";
  for (const button of findAll(document, ".bulk-choices button")) {
    button.toggleAttribute("disabled", count === 0);
  }
  find(document, "#tidy").toggleAttribute("disabled", !document.querySelector(".settled"));
}

async function refresh() {
  const page = await fetchPage(location.href);
  document.title = page.title;
  for (const element of findAll(document, "[data-live]")) {
    const fresh = page.querySelector(`[data-live="${element.dataset.live}"]`);
    if (fresh && fresh.innerHTML !== element.innerHTML)
      element.replaceChildren(...fresh.childNodes);
  }
  const listed = new Set(findAll(page, ".hold").map((row) => row.dataset.id));
  // This reviewer's approval is in, and the hold waits for others.
  for (const { dataset } of findAll(page, ".hold:not(:has(.approve))")) {
    document.querySelector(`[data-id="${dataset.id}"] .approve`)?.setAttribute("disabled", "");
  }
  const gone = openRows().filter((row) => !listed.has(row.dataset.id));
  for (const group of findAll(page, "[data-group]")) appendNewRows(group);
  if (gone.length === 0) return;
  const ids = gone.slice(0, OUTCOMES_AT_ONCE).map((row) => `id=${row.dataset.id}`);
  showOutcomes(await fetchPage(`${root}/outcomes?${ids.join("&")}`));
}

/** @param {HTMLElement} group From a fresh copy of the page. */
function appendNewRows(group) {
  const rows = findAll(group, ".hold").filter((row) => !seen.has(row.dataset.id));
  if (rows.length === 0) return;
  let last = findAll(document, "[data-group]").at(-1);
  if (!last || last.dataset.group !== group.dataset.group) {
    find(group, "ul").replaceChildren();
    last = find(document, "#groups").appendChild(group);
  }
  for (const row of rows) {
    seen.add(row.dataset.id);
    row.inert = true;
  }
  find(last, "ul").append(...rows);
  showSize(last);
  setTimeout(() => {
    for (const row of rows) row.inert = false;
    showSelection();
  }, ARRIVAL_MS);
}

/** @param {HTMLElement} group */
function showSize(group) {
  const size = findAll(group, ".hold").length;
  find(group, ".size").textContent = size > 1 ? `${size} alike` : "";
}

/** @param {SubmitEvent} event */
async function decide(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = /** @type {HTMLButtonElement} */ (event.submitter);
  const fields = [...new FormData(form, button)].map(([name, value]) => [name, String(value)]);
  const address = button.getAttribute("formaction") ?? form.action;
  const row = button.closest(".hold");
  if (button.hidden || button.ariaBusy) return;
  button.ariaBusy = "true";
  // The focus goes to a link, where a second Enter decides nothing.
  if (row) find(row, ".action").focus({ preventScroll: true });
  try {
    const page = await fetchPage(address, { method: "POST", body: new URLSearchParams(fields) });
    showOutcomes(page);
    const refusals = new Set(findAll(page, ".refusal").map((refusal) => refusal.textContent));
    tell([find(page, "h1").textContent, ...refusals].join(" "));
    if (!row) form.reset();
    showSelection();
    const byKeyboard = row?.querySelector(":focus-visible");
    if (row && byKeyboard && refusals.size === 0) step(row, 1);
  } catch (error) {
    if (error instanceof SignedOut) tell(error.message, location.href);
    else if (error instanceof TypeError) tell("No answer came. Check the outcome.", location.href);
    else if (error instanceof Error) tell(error.message);
  } finally {
    button.ariaBusy = null;
  }
}

/** @param {Document} page A page of outcomes. */
function showOutcomes(page) {
  for (const row of openRows()) {
    const outcome = page.querySelector(`[data-id="${row.dataset.id}"] .outcome:not(.held)`);
    if (!(outcome instanceof HTMLElement)) continue;
    if (row.contains(document.activeElement)) find(row, ".action").focus({ preventScroll: true });
    for (const control of findAll(row, "input, button")) {
      Object.assign(control, { disabled: true, checked: false });
    }
    outcome.title = outcome.textContent ?? "";
    find(row, ".choices").append(outcome);
    row.classList.add("settled");
  }
  showSelection();
}

function tidy() {
  for (const row of findAll(document, ".settled")) row.remove();
  for (const group of findAll(document, "[data-group]")) {
    if (group.querySelector(".hold")) showSize(group);
    else group.remove();
  }
  showSelection();
}

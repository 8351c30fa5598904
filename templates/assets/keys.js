// Single-key shortcuts. An element names its key in `data-key`.

import { find, findAll } from "./live.js";

const SETTING = "aaa-keys";
/** These only move the focus, so that no stray key decides anything. */
const FOCUS_ONLY = ["a", "r", "A", "R", "/"];
const TYPING = "textarea, select, input:not([type=checkbox])";

export function bindKeys() {
  const enabled = /** @type {HTMLInputElement} */ (find(document, "#use-keys"));
  enabled.checked = localStorage.getItem(SETTING) !== "off";
  enabled.onchange = () => localStorage.setItem(SETTING, enabled.checked ? "on" : "off");

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!enabled.checked || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!(target instanceof HTMLElement)) return;
    if (target.matches(TYPING)) {
      if (key === "Escape") target.blur();
      return;
    }
    const row = target.closest(".row");
    if (key === "j" || key === "k") return step(row, key === "j" ? 1 : -1);
    // A row's keys reach that row alone.
    const control = findAll(document, "[data-key]").find(
      (element) => element.dataset.key === key && [row, null].includes(element.closest(".row")),
    );
    const focuses = FOCUS_ONLY.includes(key);
    // If the control is missing or disabled, Enter must not press the button that had the focus.
    if (focuses && target.matches("button")) target.blur();
    if (!control) return;
    event.preventDefault();
    if (focuses) control.focus();
    else control.click();
  });
}

/**
 * Moves the focus to the next or previous row that is still open.
 * @param {Element | null} from
 * @param {1 | -1} direction
 */
export function step(from, direction) {
  const rows = findAll(document, ".row").filter(
    (row) => row === from || !row.matches(".settled, [inert]"),
  );
  const index = from ? rows.findIndex((row) => row === from) + direction : 0;
  const row = rows[index] ?? from;
  if (row) find(row, ".action").focus();
}

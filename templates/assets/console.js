// Keys and live updates. Every page also works without them.

import { bindKeys } from "./keys.js";
import { fetchPage, find, follow, tell } from "./live.js";
import { enliven } from "./queue.js";

bindKeys();

const queue = document.getElementById("queue");
if (queue) enliven(queue);

// An open task is never redrawn under its reader, who may be typing or about to click.
const task = document.getElementById("task");
if (task?.hasAttribute("data-open")) {
  // After a refused form, the address is that form's.
  const address = location.pathname.replace(/(\/tasks\/[^/]+)\/\w+$/, "$1");
  follow(async () => {
    const fresh = find(await fetchPage(address), "#task");
    if (fresh.dataset.version === task.dataset.version) return;
    task.dataset.version = fresh.dataset.version;
    const ended = !fresh.hasAttribute("data-open");
    if (ended) for (const button of task.querySelectorAll("button")) button.disabled = true;
    tell(ended ? `${find(fresh, ".why h2").textContent}.` : "This task has changed.", address);
  });
}

// The session's origin key. The cookie goes to every port of this host, and is accepted only with
// this key. `localStorage` keeps it for URLs that lack it, and no other origin can read that.

const PARAMETER = "key";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** Gateways under different path prefixes can share an origin. */
const storageName = `aaa-origin-key ${new URL(main.dataset.root ?? "", location.href).pathname}`;
const pageKey = new URLSearchParams(location.search).get(PARAMETER);

/**
 * @param {string} address
 * @param {string | null} [key] `null` removes the key.
 */
export function setKey(address, key = pageKey) {
  const url = new URL(address, location.href);
  if (key === null) url.searchParams.delete(PARAMETER);
  else url.searchParams.set(PARAMETER, key);
  return url.href;
}

/** On a signed-in page: stores the key, and removes it from the URLs that a reviewer may copy. */
function storeKey() {
  if (pageKey) localStorage.setItem(storageName, pageKey);
  history.replaceState(null, "", setKey(location.href, null));
  for (const type of ["contextmenu", "touchstart"]) {
    document.addEventListener(type, ({ target }) => {
      const link = target instanceof Element ? target.closest("a:not(.skip)") : null;
      if (link instanceof HTMLAnchorElement) link.href = setKey(link.href, null);
    });
  }
}

// The sign-in form stands in for a page that was requested with a cookie but without its key.
if (main.hasAttribute("data-resumable")) {
  const storedKey = localStorage.getItem(storageName);
  if (storedKey && storedKey !== pageKey) location.replace(setKey(location.href, storedKey));
  else main.removeAttribute("data-resumable");
} else {
  storeKey();
}

// Client-side routing: the URL encodes the whole view. The server side is dashboard/routing.py.
(() => {
  const setStore = (id, data) => window.dash_clientside.set_props(id, { data });
  let renderCount = 0;
  let hasInteracted = false;
  let appliedUpdateCount = 0;
  const publishQuery = () => setStore("query", Object.fromEntries(new URLSearchParams(location.search)));
  // {path: last URL} for each page that has been visited.
  const getLastUrls = () => ({
    ...Object.fromEntries(Object.entries(sessionStorage).filter(([key]) => key.startsWith("/"))),
    [location.pathname]: location.href,
  });
  const createRoute = () => {
    sessionStorage.setItem(`seen:${location.pathname}`, JSON.stringify(getLastUrls()));
    hasInteracted = false;
    publishQuery();
    return { path: location.pathname, search: location.search, renderId: String(++renderCount) };
  };
  const getSourceName = (url) => new URL(url, location).searchParams.get("data");

  const pushUrl = (url) => {
    sessionStorage.setItem(location.pathname, location.href);
    if (url.href !== location.href) history.pushState(null, "", url);
  };
  // A navigation link restores the page's last URL. If the source has changed, or the URL of a page that it inherits
  // settings from, dashboard/page_history.py computes the query.
  const openPage = ({ path, source }) => {
    const urls = getLastUrls();
    const seenUrls = JSON.parse(sessionStorage.getItem(`seen:${path}`)) ?? {};
    const parentPaths = document.querySelector(`#pages [href="${CSS.escape(path)}"]`)?.dataset.inherits.split(" ") ?? [];
    const hasNewSource = path in urls && getSourceName(urls[path]) !== source;
    if (hasNewSource || parentPaths.some((parentPath) => urls[parentPath] !== seenUrls[parentPath])) {
      setStore("page-restore", { path, source, urls, seenUrls, renderCount });
    } else {
      setStore("navigation", urls[path] ?? mergeQuery({ data: source ?? "" }, path).href);
    }
  };

  // Longer than the debounce of a number input.
  const DEBOUNCE_MS = 400;
  const POLL_INTERVAL_MS = 25;
  const IDLE_POLL_COUNT = 5;
  let lastInputTime = -Infinity;
  const sleep = (duration) => new Promise((resolve) => setTimeout(resolve, duration));
  const getRemainingDebounce = () => lastInputTime + DEBOUNCE_MS - performance.now();
  // Resolves when the page has applied its edits: to false if one was rejected, so that its error stays visible.
  const waitForEdits = async (page) => {
    const getError = () => page.querySelector(".job .error:not([hidden])")?.textContent;
    const previousError = getError();
    await sleep(getRemainingDebounce());
    for (let idleCount = 0; idleCount < IDLE_POLL_COUNT; ) {
      await sleep(POLL_INTERVAL_MS);
      idleCount = document.querySelector("._dash-loading-callback") ? 0 : idleCount + 1;
    }
    return page.isConnected && (!getError() || getError() === previousError);
  };
  const followLink = async (link) => {
    const editingPage = document.querySelector("[data-edits-source]");
    if (editingPage && !(await waitForEdits(editingPage))) return;
    if (getRemainingDebounce() > 0) await sleep(getRemainingDebounce());
    "page" in link.dataset ? openPage({ path: link.pathname, source: getSourceName(location) }) : setStore("navigation", link.href);
  };

  const mergeQuery = (query, base = location) => {
    const url = new URL(base, location);
    for (const [name, value] of Object.entries(query)) {
      value === "" ? url.searchParams.delete(name) : url.searchParams.set(name, value);
    }
    return url;
  };
  // A page that normalizes its URL on load must not add a history entry, or Back could never leave it.
  const updateQuery = (query) => {
    hasInteracted ? pushUrl(mergeQuery(query)) : history.replaceState(null, "", mergeQuery(query));
    publishQuery();
  };

  window.dash_clientside = {
    ...window.dash_clientside,
    lagscope: {
      // `destination` is a URL, or an object of query values to merge into the current URL.
      navigate(destination) {
        if (destination instanceof Object) {
          pushUrl(mergeQuery(destination));
        } else if (destination) {
          const url = new URL(destination, location);
          if (!getSourceName(url) && getSourceName(location)) url.searchParams.set("data", getSourceName(location));
          pushUrl(url);
        }
        return createRoute();
      },
      openPage,
      updateQuery,
      // An update from a page that was left meanwhile goes to the URL with which that page will be restored.
      applyQueryUpdates(updates) {
        for (const { path, query } of updates.slice(appliedUpdateCount)) {
          if (!path || path === location.pathname) updateQuery(query);
          else sessionStorage.setItem(path, mergeQuery(query, sessionStorage.getItem(path) ?? path));
        }
        appliedUpdateCount = updates.length;
      },
      // The callback of `bind_to_query`.
      writeInputToQuery(key, defaults) {
        const [input] = dash_clientside.callback_context.inputs_list;
        const format = (value, defaultValue) => (value === defaultValue ? "" : value === true ? "on" : String(value ?? ""));
        const entries = key
          ? [[key, format(input.value, defaults)]]
          : input.map(({ id, value }) => [id.setting, format(value, defaults[id.setting])]);
        updateQuery(Object.fromEntries(entries));
      },
    },
  };

  for (const type of ["pointerdown", "keydown", "input"]) addEventListener(type, () => (hasInteracted = true), true);
  addEventListener("input", () => (lastInputTime = performance.now()), true);
  // A button that reads the form is activated only after the last typed value has been committed.
  addEventListener(
    "click",
    (event) => {
      const button = event.target.closest("[data-reads-form]");
      if (!button || getRemainingDebounce() <= 0) return;
      event.stopPropagation();
      sleep(getRemainingDebounce()).then(() => button.click());
    },
    true,
  );
  addEventListener("popstate", () => setStore("route", createRoute()));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']:not([download], [target])");
    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      followLink(link);
    }
    const storeTrigger = event.target.closest("[data-store]");
    if (storeTrigger) setStore(storeTrigger.dataset.store, JSON.parse(storeTrigger.dataset.value));
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("[data-store]:not(button)")) event.target.click();
  });
})();

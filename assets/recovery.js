// Retries a callback request that got no response, and reloads the page after a server restart. Dash would otherwise
// leave the outputs pending for good. The URL holds the view, so a reload submits its jobs again.
(() => {
  const RETRY_DELAY_MS = 500;
  // After this many failures the server may have cancelled the jobs that were no longer polled.
  const OUTAGE_FAILURE_COUNT = 3;
  const GATEWAY_ERRORS = [502, 503, 504];
  const MESSAGE_KEY = "message-after-reload";
  const originalFetch = window.fetch;
  let serverInstance;
  let isReloading = false;

  function showMessage(text) {
    dash_clientside.set_props("toast-text", { children: text });
    dash_clientside.set_props("toast", { className: "toast error", hidden: false });
  }

  function reloadWithMessage(cause) {
    const hasJob = document.querySelector(".running:not([hidden])");
    const effect = hasJob ? "That stopped the run in progress. A short run restarts by itself; a long one needs Run." : "";
    if (!isReloading) {
      sessionStorage.setItem(MESSAGE_KEY, `${cause} ${effect} Your settings are kept.`);
      location.reload();
    }
    isReloading = true;
    return new Promise(() => {});
  }

  function showStoredMessage() {
    if (!sessionStorage.getItem(MESSAGE_KEY) || !document.querySelector(".page")) return;
    showMessage(sessionStorage.getItem(MESSAGE_KEY));
    sessionStorage.removeItem(MESSAGE_KEY);
  }

  window.fetch = async (resource, options) => {
    if (!String(resource).includes("_dash-update-component")) return originalFetch(resource, options);
    for (let failureCount = 0; ; failureCount++) {
      const response = await originalFetch(resource, options).catch(() => null);
      if (response && !GATEWAY_ERRORS.includes(response.status)) {
        const instance = response.headers.get("X-Lagscope-Instance");
        serverInstance ??= instance;
        if (instance && instance !== serverInstance) return reloadWithMessage("lagscope's server restarted.");
        if (failureCount >= OUTAGE_FAILURE_COUNT) return reloadWithMessage("The connection to lagscope was lost.");
        if (!isReloading) showStoredMessage();
        return response;
      }
      if (failureCount + 1 === OUTAGE_FAILURE_COUNT)
        showMessage("lagscope's server does not answer. This page will continue by itself when it is back.");
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS * Math.min(failureCount + 1, 4)));
    }
  };
})();

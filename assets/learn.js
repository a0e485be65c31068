// Clientside callbacks of dashboard/pages/learn.
window.dash_clientside = {
  ...window.dash_clientside,
  learn: {
    // Keeps at most one request in flight, for the latest control states. Otherwise Dash sends one for each drag
    // event and discards every response until the drag stops.
    requestView(step, states, dragStates, isRendering, previousRequest) {
      const request = [step, ...states.map((state, index) => dragStates[index] ?? state)];
      const isUnchanged = JSON.stringify(request) === JSON.stringify(previousRequest);
      return isRendering || isUnchanged ? dash_clientside.no_update : request;
    },
    changeStep(_backClicks, _nextClicks, step, steps) {
      const nextStep = Number(step) + (dash_clientside.callback_context.triggered_id === "next" ? 1 : -1);
      if (nextStep > steps.length) dash_clientside.set_props("navigation", { data: "/learn" });
      return nextStep >= 1 && nextStep <= steps.length ? String(nextStep) : dash_clientside.no_update;
    },
    // The source node of a pair is stored as the stylesheet rule that highlights it.
    selectNode(node, stylesheet, diagramId) {
      if (!node) return dash_clientside.no_update;
      const sourceRule = stylesheet.find((rule) => rule.selector.startsWith("#"));
      const { style } = stylesheet.find((rule) => rule.selector === ".selected");
      if (!sourceRule) return [...stylesheet, { selector: `#${node.id}`, style }];
      const pair = [Number(sourceRule.selector.slice(1)), Number(node.id)];
      if (pair[0] !== pair[1]) dash_clientside.set_props(`${diagramId}-pair`, { data: pair });
      return stylesheet.filter((rule) => rule !== sourceRule);
    },
    toggleArrow(pair, checked) {
      const name = pair.map((index) => "ABCD"[index]).join("");
      return checked.includes(name) ? checked.filter((other) => other !== name) : [...checked, name];
    },
  },
};

// Presentation remotes send PageDown and PageUp.
addEventListener(
  "keydown",
  (event) => {
    const button = document.querySelector({ PageDown: ".lesson #next", PageUp: ".lesson #back" }[event.key] ?? ":not(*)");
    if (button) {
      event.preventDefault();
      event.stopPropagation();
      button.click();
    }
  },
  { capture: true },
);

// A card of the index reopens its lesson as it was left. assets/routing.js records each path's last URL.
addEventListener(
  "click",
  (event) => {
    const card = event.target.closest(".lessons .card");
    const lastUrl = card && sessionStorage.getItem(card.pathname);
    if (!lastUrl) return;
    const { searchParams } = new URL(lastUrl);
    searchParams.delete("data");
    card.setAttribute("href", `${card.pathname}?${searchParams}`);
  },
  { capture: true },
);

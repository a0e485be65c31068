// Dash's controls accept no ARIA attributes from Python, so this script derives them from ancestor elements.
(() => {
  const syncAttribute = (element, name, value) => {
    if (!value) element.removeAttribute(name);
    else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  };
  const getAccessibleName = (control) => {
    const container = control.parentElement.closest("label, [role=group], [aria-label]");
    return container?.getAttribute("aria-label") ?? container?.firstElementChild.textContent;
  };
  const patchesBySelector = {
    "[role=slider], .slider-row input": (handle) => syncAttribute(handle, "aria-label", getAccessibleName(handle)),
    // These contain native radio buttons and checkboxes, which the listbox and option roles would mask.
    ".dash-radioitems, .dash-checklist": (list) => {
      syncAttribute(list, "role", list.matches(".dash-radioitems") ? "radiogroup" : "none");
      syncAttribute(list, "aria-label", list.matches(".dash-radioitems") && getAccessibleName(list));
    },
    ":is(.dash-radioitems, .dash-checklist) label:is([role], [aria-selected])": (option) => {
      syncAttribute(option, "role");
      syncAttribute(option, "aria-selected");
    },
    // figures.js enlarges the focused figure on Enter.
    ":is(.dash-graph, .canvas[role=img]):not([tabindex])": (figure) => {
      figure.tabIndex = 0;
      figure.role ??= "figure";
      syncAttribute(figure, "aria-description", "Press Enter to enlarge the figure");
    },
    // Focus goes to the button instead of a proxy element that is hidden from screen readers.
    ".dash-dropdown-focus-target:not([hidden])": (focusProxy) => {
      focusProxy.hidden = true;
      focusProxy.nextElementSibling.tabIndex = 0;
      syncAttribute(focusProxy.nextElementSibling, "aria-description", getAccessibleName(focusProxy));
    },
  };
  new MutationObserver((mutations) => {
    if (mutations.every(({ target }) => target.closest?.(".js-plotly-plot"))) return;
    for (const [selector, applyPatch] of Object.entries(patchesBySelector)) document.querySelectorAll(selector).forEach(applyPatch);
  }).observe(document.documentElement, {
    subtree: true,
    childList: true,
    characterData: true,
    attributeFilter: ["aria-selected"],
  });
})();

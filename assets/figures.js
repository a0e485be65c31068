// Enlarges any figure to the window, with its button or with Enter, and downloads a figure from a button with data-figure and data-format.
(() => {
  const button = Object.assign(document.createElement("button"), { id: "enlarge", className: "small", hidden: true, tabIndex: -1 });
  const FIGURE_SELECTOR = ".dash-graph, .canvas[role=img]";
  let figure = null;
  const isEnlarged = () => Boolean(figure?.isConnected && figure.hasAttribute("data-enlarged"));

  function positionButton() {
    const box = figure.getBoundingClientRect();
    button.textContent = isEnlarged() ? "Close" : "⤢";
    button.title = button.ariaLabel = isEnlarged() ? "Close the enlarged figure (Esc)" : "Enlarge the figure (Enter)";
    button.style.left = `${box.left + 2}px`;
    button.style.top = `${box.bottom - 28}px`;
    button.hidden = false;
    if (!button.isConnected) document.body.append(button);
  }

  function showButton(element) {
    figure = element;
    if (figure) positionButton();
    else button.hidden = true;
  }

  function toggleFigure() {
    figure.toggleAttribute("data-enlarged");
    button.hidden = true;
    if (isEnlarged()) positionButton();
    window.dispatchEvent(new Event("resize"));
  }

  button.addEventListener("click", toggleFigure);
  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && isEnlarged()) toggleFigure();
    if (key !== "Enter" || !target.matches?.(FIGURE_SELECTOR)) return;
    figure = target;
    toggleFigure();
  });
  document.addEventListener("focusin", ({ target }) => {
    if (target === button || (isEnlarged() && figure.contains(target))) return;
    if (isEnlarged()) toggleFigure(); // The focus has moved to a control that the figure covers.
    showButton(target.matches(FIGURE_SELECTOR) ? target : null);
  });
  document.addEventListener("scroll", () => (button.hidden = !isEnlarged()), true);
  document.addEventListener("pointerover", ({ target }) => {
    if (target !== button && !isEnlarged()) showButton(target.closest?.(FIGURE_SELECTOR));
  });
  document.addEventListener("click", ({ target }) => {
    const options = target.closest?.("[data-figure]")?.dataset;
    const plot = options && document.querySelector(`#${options.figure} .js-plotly-plot`);
    if (!plot) return;
    const size = { width: plot.clientWidth, height: plot.clientHeight, scale: options.format === "png" ? 2 : 1 };
    Plotly.downloadImage(plot, { format: options.format, filename: "lagscope", ...size });
  });
})();

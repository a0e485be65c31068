// Returns a description of each text or control that is clipped, covered or overprinted, and of sideways scrolling.
() => {
  const TOLERANCE = 1.5;
  const INK_FRACTION = 0.65; // Of a line box's height. The rest is leading.
  const IGNORED = ".visually-hidden, #js-plotly-tester, .hoverlayer, .modebar, #enlarge, script, style";
  const defects = new Set();

  const isVisible = (element) =>
    element.checkVisibility({ visibilityProperty: true, opacityProperty: true }) && !element.closest(IGNORED);
  const describeElement = (element) => `<${element.localName} ${element.id || (element.getAttribute("class") ?? "")}>`;
  const quoteText = (text) => JSON.stringify(text.trim().slice(0, 40));
  const listCorners = (x, y, width, height, inkFraction = 1) =>
    [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([dx, dy]) => ({
      x: x + (width * (1 + dx)) / 2,
      y: y + (height * (1 + dy * inkFraction)) / 2,
    }));
  const computeBounds = (corners) => {
    const xs = corners.map(({ x }) => x);
    const ys = corners.map(({ y }) => y);
    return { left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) };
  };

  // The separating axis test, because tick labels can be rotated.
  function hasOverlap(first, second) {
    return [first, second].every((corners) =>
      [1, 3].every((index) => {
        const [dx, dy] = [corners[index].x - corners[0].x, corners[index].y - corners[0].y];
        const [a, b] = [first, second].map((box) => box.map(({ x, y }) => (x * dx + y * dy) / Math.hypot(dx, dy)));
        return Math.min(Math.max(...a), Math.max(...b)) - Math.max(Math.min(...a), Math.min(...b)) > TOLERANCE / 2;
      }),
    );
  }

  function* listItems() {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    while (walker.nextNode()) {
      const { parentElement: element, data } = walker.currentNode;
      if (!data.trim() || element.closest("svg") || !isVisible(element)) continue;
      range.selectNode(walker.currentNode);
      for (const { x, y, width, height } of range.getClientRects())
        yield { element, name: quoteText(data), corners: listCorners(x, y, width, height, INK_FRACTION) };
    }
    for (const element of [...document.querySelectorAll("svg text")].filter(isVisible)) {
      const { x, y, width, height } = element.getBBox();
      const corners = listCorners(x, y, width, height, INK_FRACTION);
      const matrix = DOMMatrix.fromMatrix(element.getScreenCTM());
      if (element.textContent.trim())
        yield { element, name: quoteText(element.textContent), corners: corners.map((point) => matrix.transformPoint(point)) };
    }
    for (const element of [...document.querySelectorAll("button, input, [role=slider]")].filter(isVisible)) {
      const { x, y, width, height } = element.getBoundingClientRect();
      yield { element, name: describeElement(element), corners: listCorners(x, y, width, height, 0.5), isControl: true };
    }
  }

  // Returns the bounds of the part on screen, or null. Vertical scrolling and an ellipsis are intentional.
  function checkClipping({ element, name, corners }) {
    const bounds = computeBounds(corners);
    let position = "static";
    for (let ancestor = element; ancestor && position !== "fixed"; ancestor = ancestor.parentElement) {
      const style = getComputedStyle(ancestor);
      if (position === "absolute" && style.position === "static") continue;
      position = style.position;
      if (style.overflow === "visible" || style.display === "inline" && ancestor instanceof HTMLElement) continue;
      const clip = ancestor.getBoundingClientRect();
      const exceedsX = bounds.left < clip.left - TOLERANCE || bounds.right > clip.right + TOLERANCE;
      const exceedsY = bounds.top < clip.top - TOLERANCE || bounds.bottom > clip.bottom + TOLERANCE;
      if ((exceedsX && style.textOverflow !== "ellipsis") || (exceedsY && !/auto|scroll/.test(style.overflowY)))
        defects.add(`${name} is clipped by ${describeElement(ancestor)}`);
      for (const side of ["left", "top"]) bounds[side] = Math.max(bounds[side], clip[side]);
      for (const side of ["right", "bottom"]) bounds[side] = Math.min(bounds[side], clip[side]);
      if (bounds.right <= bounds.left || bounds.bottom <= bounds.top) return null;
    }
    return bounds;
  }

  function checkCovering({ element, name }, { left, right, top, bottom }) {
    for (const fraction of [0.05, 0.5, 0.95]) {
      const stack = document.elementsFromPoint(left + fraction * (right - left), (top + bottom) / 2);
      const cover = stack.slice(0, Math.max(stack.findIndex((other) => other.contains(element)), 0)).find((other) => {
        const { backgroundColor, position } = getComputedStyle(other);
        const isOpaque = backgroundColor.startsWith("rgb(") && other instanceof HTMLElement && isVisible(other);
        return isOpaque && position !== "sticky" && !element.contains(other);
      });
      if (cover) defects.add(`${name} is covered by ${describeElement(cover)}`);
    }
  }

  function checkOverprinting(items) {
    items.forEach((item, index) => {
      for (const other of items.slice(0, index))
        if ((!item.element || item.element !== other.element) && hasOverlap(item.corners, other.corners))
          defects.add(`${item.name} overlaps ${other.name}`);
    });
  }

  function checkInputText(input) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const style = getComputedStyle(input);
    const text = input.value || input.placeholder;
    const availableWidth = input.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    context.font = `${style.fontSize} ${style.fontFamily}`;
    if (context.measureText(text).width > availableWidth + TOLERANCE) defects.add(`${quoteText(text)} is clipped by its input`);
  }

  // Cytoscape draws on a canvas, so the boxes come from its renderer.
  function listNetworkItems(graph) {
    graph.elements().boundingBox();
    const nodes = graph.nodes("[label][width]").map((node) => {
      const { x1, y1, w, h } = node.boundingBox({ includeOverlays: false, includeUnderlays: false, includeLabels: false });
      return { name: `node ${quoteText(node.data("label"))}`, corners: listCorners(x1 + 2, y1 + 2, w - 4, h - 4) };
    });
    const labels = graph.edges("[?label]").map((edge) => {
      const { sourceLabelX, sourceLabelY, sourceLabelWidth: width, sourceLabelHeight: height } = edge._private.rscratch;
      const x = sourceLabelX + edge.numericStyle("source-text-margin-x") - width / 2;
      const y = sourceLabelY + edge.numericStyle("source-text-margin-y") - height / 2;
      if (!Number.isFinite(x + y)) defects.add(`the label of ${edge.id()} is not drawn`);
      return { name: `label ${quoteText(edge.data("label"))}`, corners: listCorners(x, y, width, height) };
    });
    return [...nodes, ...labels];
  }

  // Hit testing skips elements that ignore the pointer, such as tooltips.
  const sheet = document.head.appendChild(document.createElement("style"));
  sheet.textContent = "* { pointer-events: auto !important }";
  const texts = [];
  for (const item of [...listItems()]) {
    const bounds = checkClipping(item);
    if (!bounds) continue;
    checkCovering(item, bounds);
    const { left, top, right, bottom } = bounds;
    if (item.element instanceof HTMLElement) item.corners = listCorners(left, top, right - left, bottom - top);
    if (!item.isControl) texts.push(item);
  }
  sheet.remove();
  checkOverprinting(texts);
  [...document.querySelectorAll("input:is([type=text], [type=number])")].filter(isVisible).forEach(checkInputText);
  for (const element of [...document.querySelectorAll("html, body *")].filter(isVisible)) {
    const canScroll = element.localName === "html" || /auto|scroll/.test(getComputedStyle(element).overflowX);
    if (canScroll && element.scrollWidth > element.clientWidth + 1) defects.add(`${describeElement(element)} scrolls sideways`);
    if (element._cyreg?.cy) checkOverprinting(listNetworkItems(element._cyreg.cy));
  }
  return [...defects];
}

// The control-flow graph, drawn in layers, with divergent branches marked.

const NODE = { width: 200, height: 58, gap: 26, step: 96, track: 14, loopMargin: 14 };
const LEAST_FITTED_ZOOM = 0.75;

/** Each block's layer: below all that lead to it from earlier in the code, and below any loop that it follows. */
function layersOf(blocks) {
  const layers = blocks.map(() => null);
  let lowest = -1;
  blocks.forEach((block, index) => {
    const followsLoop = block.loop_depth < (blocks[index - 1]?.loop_depth ?? 0);
    if (layers[index] == null || followsLoop) layers[index] = lowest + 1;
    lowest = Math.max(lowest, layers[index]);
    for (const next of block.successors) if (next > index) layers[next] = Math.max(layers[next] ?? 0, layers[index] + 1);
  });
  return layers;
}

/**
 * Places the blocks, and gives the pieces of the forward edges. An edge that passes a layer takes a narrow place in
 * it, which it shares with all that go to the same block, so a layer is no wider than the nesting is deep.
 */
function layOut(blocks) {
  const layers = layersOf(blocks);
  const members = new Map();
  layers.forEach((layer, index) => append(members, layer, index));
  const [nodes, pieces, spans] = [[], [], []];
  let above = [];
  for (let layer = 0; members.has(layer); layer++) {
    const items = new Map();
    const itemFor = (block) => {
      if (!items.has(block)) items.set(block, { block, isNode: layers[block] === layer, y: layer * NODE.step, parents: [] });
      return items.get(block);
    };
    for (const from of above) {
      const targets = from.isNode ? blocks[from.block].successors.filter((next) => next > from.block) : [from.block];
      targets.forEach((target, at) => {
        itemFor(target).parents.push(from);
        pieces.push({ from, to: itemFor(target), port: at - (targets.length - 1) / 2 });
      });
    }
    members.get(layer).forEach(itemFor);
    above = [...items.values()];
    spans.push(spread(above));
    for (const item of above) if (item.isNode) nodes[item.block] = item;
  }
  return { nodes, pieces, spans, layers };
}

/** Puts a layer's items under their parents as far as there is room, and gives its left and right ends. */
function spread(items) {
  const half = (item) => (item.isNode ? NODE.width : NODE.track) / 2;
  const wanted = items.map(({ parents }) => ratio(sum(parents.map((parent) => parent.x)), parents.length));
  items.forEach((item, at) => {
    const before = items[at - 1];
    item.x = before ? Math.max(wanted[at], before.x + half(before) + NODE.gap + half(item)) : wanted[at];
  });
  const shift = sum(items.map((item, at) => wanted[at] - item.x)) / items.length;
  items.forEach((item) => (item.x += shift));
  return [items[0].x - half(items[0]), items.at(-1).x + half(items.at(-1))];
}

class Graph {
  constructor(view, kernel) {
    Object.assign(this, { view, kernel, zoom: 1 });
    const { blocks } = kernel;
    const layout = layOut(blocks);
    const costs = blocks.map((block) => kernel.costOf(Graph.instructions(block)));
    const hottest = largest(costs.map((cost) => cost.estimated_cycles ?? 0));
    const [boxes, backEdges] = this.backEdges(layout);
    this.nodes = layout.nodes.map((node, index) => this.node(node, costs[index], hottest));

    const margin = 2 * NODE.gap;
    const left = -largest(layout.spans.map((span) => -span[0])) - margin;
    this.size = [largest(layout.spans.map((span) => span[1])) + margin - left, layout.spans.length * NODE.step + NODE.gap];
    const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
      svg("path.arrow", { d: "M0 0L8 4L0 8Z" }));
    this.picture = svg("svg", { viewBox: [left, -NODE.gap, ...this.size].join(" "), role: "img", "aria-label": "Control-flow graph" },
      arrow, boxes, layout.pieces.map((piece) => this.piece(piece)), backEdges, this.nodes);
    const zoom = (text, factor) => html("button.round", { "aria-label": `Zoom ${text}`, onclick: () => this.scale(factor) }, factor > 1 ? "+" : "−");
    const keys = [["divergent branch", "split"], ["loop", "accent"], kernel.profile && ["cycles (model)", "heat"]].filter(Boolean);
    const legend = html(".legend", {}, keys.map(([name, tone]) => html("span", { "--tone": `var(--${tone})` }, name)));
    const drawing = html(".drawing", { tabindex: 0 }, this.picture);
    this.element = html("section.card.graph", {}, head("Control flow", legend, zoom("out", 1 / 1.4), zoom("in", 1.4)), drawing);
    this.scale(1);
    requestAnimationFrame(() => this.fit(drawing));
  }

  /** Shrinks a wide graph as far as it stays legible, and shows its entry or what is pinned. */
  fit(drawing) {
    this.scale(Math.max(LEAST_FITTED_ZOOM, Math.min(1, drawing.clientWidth / this.size[0])));
    (this.pinned?.[0] ?? this.nodes[0])?.scrollIntoView({ block: "center", inline: "center" });
  }

  static instructions({ first, count }) {
    return Array.from({ length: count }, (_, at) => first + at);
  }

  scale(factor) {
    this.zoom *= factor;
    ["width", "height"].forEach((name, axis) => this.picture.setAttribute(name, this.size[axis] * this.zoom));
  }

  node({ block: index, x, y }, cost, hottest) {
    const { kernel, view } = this;
    const block = kernel.blocks[index];
    const instructions = Graph.instructions(block);
    const rows = instructions.map((at) => kernel.code[at]);
    const branch = rows.findLast((row) => row.divergent);
    const place = branch ?? rows.findLast((row) => row.line != null);
    const text = (classes, column, line, content) =>
      svg(`text.${classes}`, { x: column ? NODE.width - 10 : 10, y: 18 + 16 * line, "text-anchor": column ? "end" : null }, content);
    const focus = () => kernel.focusOnCode(instructions);
    const spills = rows.filter((row) => row.spill).length;
    return svg(`g.node.${block.divergent ? "divergent" : ""}`, {
      transform: `translate(${x - NODE.width / 2} ${y})`,
      "--share": ratio(cost.estimated_cycles ?? 0, hottest),
      onclick: () => view.pin(focus(), this),
      onmouseenter: () => view.point(focus()),
      onmouseleave: () => view.point(null),
    },
      svg("rect", { width: NODE.width, height: NODE.height, rx: 7 }),
      text("name", 0, 0, `L${rows[0].offset}`),
      text("", 1, 0, `${whole(block.count)} instruction${block.count === 1 ? "" : "s"}`),
      place?.line != null && text("", 0, 1, kernel.placeName(place).replace(/^.{2,}(.{19})$/, "…$1")),
      spills > 0 && text("", 1, 1, `${spills} spill`),
      kernel.profile && text("", 0, 2, cost.estimated_cycles ? `${percent(cost.estimated_cycles / kernel.profile.cost.estimated_cycles)} of cycles` : "never ran"),
      branch && text("warning", 1, 2, divergence(kernel, branch.cost)));
  }

  edge(from, classes, path, hasArrow) {
    const block = this.kernel.blocks[from];
    const parts = block?.divergent && block.successors.length > 1 ? "divergent" : "";
    return svg(`path.edge.${classes}.${parts}`, { d: path, "marker-end": hasArrow ? "url(#arrow)" : null });
  }

  piece({ from, to, port }) {
    const [x, y, middle] = [from.x + port * 3 * NODE.track, from.y + NODE.height, (from.y + NODE.height + to.y) / 2];
    const onward = to.isNode ? "" : `v${NODE.height}`;
    return this.edge(from.isNode ? from.block : null, "", `M${x} ${y}C${x} ${middle} ${to.x} ${middle} ${to.x} ${to.y}${onward}`, to.isNode);
  }

  /** Edges that go backward run up the left side, the longer ones further out. A loop gets a shaded box. */
  backEdges({ nodes, spans, layers }) {
    const { blocks } = this.kernel;
    const edges = blocks.flatMap((block, from) => block.successors.filter((to) => to <= from).map((to) => [from, to]));
    const [boxes, paths] = [[], []];
    for (const [from, to] of edges.sort((a, b) => a[0] - a[1] - (b[0] - b[1]))) {
      const [top, bottom] = [layers[from], layers[to]].sort((a, b) => a - b);
      const passed = spans.slice(top, bottom + 1);
      const left = passed.reduce((least, span) => Math.min(least, span[0]), Infinity) - 2 * NODE.loopMargin;
      const right = passed.reduce((most, span) => Math.max(most, span[1]), -Infinity) + NODE.loopMargin;
      passed.forEach((span) => Object.assign(span, [left, right]));
      const [start, end] = [nodes[from], nodes[to]].map(({ x, y }) => ({ x: x - NODE.width / 2, y }));
      const [side, high] = [left + NODE.loopMargin / 2, end.y + NODE.height / 2];
      const out = `M${start.x + 24} ${start.y + NODE.height}q0 10 -10 10H${side + 8}q-8 0 -8 -8`;
      paths.push(this.edge(from, "back", `${out}V${high + 8}q0 -8 8 -8H${end.x}`, true));
      const box = { x: left, y: top * NODE.step - 10, width: right - left, height: (bottom - top) * NODE.step + NODE.height + 26, rx: 12 };
      if (blocks[to].loop_depth) boxes.push(svg("rect.loop", box));
    }
    return [boxes, paths];
  }

  mark(how, focus) {
    if (how !== "pinned") return;
    this.pinned?.forEach((node) => node.classList.remove("pinned"));
    this.pinned = [...new Set(focus?.code.map((index) => this.nodes[this.kernel.blockOf[index]]))];
    this.pinned.forEach((node) => node.classList.add("pinned"));
  }

  reveal() {
    this.pinned[0]?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

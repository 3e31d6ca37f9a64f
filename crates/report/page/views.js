// The views: which panes and cards stand where, and how a focus and a search reach all of them.

class View {
  constructor(kernel) {
    Object.assign(this, { kernel, measure: kernel.measures[0], parts: [], panes: [], pinned: null, query: "" });
  }

  add(part) {
    this.parts.push(part);
    if (part instanceof Pane) this.panes.push(part);
    return part;
  }

  point(focus) {
    this.parts.forEach((part) => part.mark("lit", part.kernel.follow(focus)));
    byId("status").replaceChildren();
    fill(byId("status"), [], {}, status(focus ?? this.pinned));
  }

  /** Keeps a focus, and scrolls to it in all parts but the one that it comes `from`. */
  pin(focus, from) {
    this.pinned = focus;
    this.parts.forEach((part) => part.mark("pinned", part.kernel.follow(focus)));
    this.parts.forEach((part) => part !== from && part.reveal?.());
    this.point(null);
  }

  search(query) {
    if (query === this.query) return;
    Object.assign(this, { query, match: -1 });
    this.panes.forEach((pane) => pane.find());
  }

  matches() {
    return this.panes.flatMap((pane) => pane.matches.map((index) => ({ pane, index })));
  }

  /** Goes `by` so many matches onward, through one pane after another. */
  nextMatch(by) {
    const matches = this.matches();
    if (!matches.length) return;
    this.match = (Math.max(this.match, by < 0 ? 0 : -1) + by + matches.length) % matches.length;
    this.active = matches[this.match].pane;
    this.active.select(matches[this.match].index);
  }

  nextPane(by) {
    const at = this.panes.findIndex((pane) => pane.scroller === document.activeElement);
    this.panes.at((at + by) % this.panes.length)?.scroller.focus();
  }

  /** A menu of what the heat map shows. */
  measureMenu() {
    const { measures } = this.kernel;
    const onchange = ({ target }) => {
      this.measure = measures[target.selectedIndex];
      this.panes.forEach((pane) => pane.reload());
    };
    this.menu = html("select", { "aria-label": "Heat map", title: "What the heat map shows (h)", onchange }, measures.map(({ name }) => html("option", {}, name)));
    return this.menu;
  }

  /** Parts side by side, each with its share of the width, and with dividers to drag. */
  sideBySide(...shares) {
    const elements = shares.filter(Boolean).map(([part, share]) => {
      part.element.style.flexGrow = share;
      return this.add(part).element;
    });
    this.panes[0].element.querySelector(".head").append(this.measureMenu());
    return html(".panes", {}, elements.map((element, at) => [at > 0 && divider(elements[at - 1], element), element]));
  }
}

function divider(left, right) {
  const onpointermove = (event) => {
    if (!event.target.hasPointerCapture(event.pointerId)) return;
    const [start, end] = [left.getBoundingClientRect().left, right.getBoundingClientRect().right];
    const share = Math.max(0.05, Math.min(0.95, (event.clientX - start) / (end - start)));
    const both = Number(left.style.flexGrow) + Number(right.style.flexGrow);
    [left.style.flexGrow, right.style.flexGrow] = [both * share, both * (1 - share)];
  };
  const onpointerdown = (event) => {
    event.preventDefault();
    event.target.setPointerCapture(event.pointerId);
  };
  return html(".divider", { onpointerdown, onpointermove });
}

class CodeView extends View {
  constructor(page) {
    super(page.kernel());
    const { kernel } = this;
    const code = new CodePane(this, kernel);
    const panes = this.sideBySide(
      SourcePane.suits(kernel) && [new SourcePane(this, kernel), 38],
      kernel.ir.length > 0 && [new IrPane(this, kernel), 24],
      [code, 38]);
    const chart = this.add(new PressureChart(this, kernel).track(code));
    const findings = findingsCard(kernel, (focus) => this.pin(focus));
    this.element = html(".workbench", {}, figuresCard(kernel), html(".top", {}, findings, chart.element), panes);
  }
}

class FlowView extends View {
  constructor(page) {
    super(page.kernel());
    const { kernel } = this;
    this.element = this.sideBySide(
      SourcePane.suits(kernel) && [new SourcePane(this, kernel), 30],
      [new Graph(this, kernel), 40],
      [new CodePane(this, kernel), 30]);
  }
}

class SummaryView extends View {
  constructor(page) {
    super(page.kernel());
    const { kernel } = this;
    const choose = (focus) => page.showCode(focus);
    const { kernels } = kernel.program;
    const pair = page.pair();
    const mix = (each) => mixCard(`Instruction mix${pair ? `: ${each.title}` : ""}`, each.mix);
    this.element = html(".sheet", {}, html("", {},
      figuresCard(kernel),
      kernels.length > 1 && kernelsCard(kernels, ({ name }) => name, { choose: (at) => page.show({ index: at }) }),
      findingsCard(kernel, choose),
      linesCard(kernel, choose),
      occupancyCard(kernel),
      html(".abreast", {}, (pair ?? [kernel]).map(mix), kernel.profile && mixCard("Executed mix", executedMix(kernel))),
      html(".abreast", {},
        passesCard(kernel, "optimizer", "Compile time: optimizer"),
        passesCard(kernel, "back_end", "Compile time: back end"))));
  }
}

class CompareView extends View {
  constructor(page) {
    const pair = page.pair();
    super(pair[0]);
    const texts = pair.map((kernel) => JSON.stringify(kernel.program.sources.map(({ text }) => text)));
    const [hasOwn, hasOther] = pair.map((kernel) => SourcePane.suits(kernel));
    const isShared = texts[0] === texts[1];
    const codes = pair.map((kernel) => new CodePane(this, kernel, kernel.title));
    const panes = this.sideBySide(
      hasOwn && [new SourcePane(this, pair[0]), 30],
      ...codes.map((pane) => [pane, 35]),
      hasOther && !isShared && [new SourcePane(this, pair[1]), 30]);
    const charts = pair.map((kernel, at) => this.add(new PressureChart(this, kernel, `Pressure: ${kernel.title}`).track(codes[at])));
    const figures = kernelsCard(pair, ({ title }) => title, { compares: true });
    this.element = html(".workbench.comparison", {}, figures, html(".top", {}, charts.map((chart) => chart.element)), panes);
  }
}

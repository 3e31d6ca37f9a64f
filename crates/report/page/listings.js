// The three kinds of pane: source, IR and machine code.

const badge = (text, kind, title) => html("span.badge", { "data-kind": kind, title }, text);
/** Fewer idle lanes than this are not worth a badge. */
const NOTABLE_IDLE = 0.1;

/** What the findings and the profile say of a line or an instruction. A finding colours its figure. */
function costBadges(cost, findings = []) {
  const figures = new Map();
  if (cost.global_accesses) {
    const lines = ratio(cost.cache_lines, cost.global_accesses);
    figures.set("scattered_access", `${whole(lines)} cache line${lines === 1 ? "" : "s"}`);
  }
  if (cost.bank_conflicts) figures.set("bank_conflict", `+${whole(ratio(cost.bank_conflicts, cost.shared_accesses))} bank passes`);
  if (ratio(cost.idle_lanes, cost.lanes) >= NOTABLE_IDLE) figures.set("idle", `${percent(cost.idle_lanes / cost.lanes)} idle`);
  const found = findings.map(({ kind, message }) => badge(figures.get(kind) ?? FINDINGS[kind].toLowerCase(), kind, message));
  findings.forEach(({ kind }) => figures.delete(kind));
  return [...found, ...Array.from(figures.values(), (text) => badge(text))];
}

class SourcePane extends Pane {
  constructor(view, kernel, title = "Source") {
    const sizes = new Map();
    for (const { file, code } of kernel.lines.values()) sizes.set(file, (sizes.get(file) ?? 0) + code.length);
    const files = [...sizes.keys()].filter((file) => kernel.texts.has(file)).sort((a, b) => sizes.get(b) - sizes.get(a));
    const options = files.map((file) => html("option", { value: file, title: file }, baseName(file)));
    const menu = html("select", { "aria-label": "File", onchange: () => this.open(menu.value) }, options);
    super(view, kernel, "source", title, files.length > 1 ? menu : html("span.note", { title: files[0] }, baseName(files[0])));
    this.menu = menu;
    this.open(files[0]);
  }

  static suits(kernel) {
    return [...kernel.lines.values()].some(({ file }) => kernel.texts.has(file));
  }

  /** Shows a file from the first line that the kernel uses, which spares the reader its preamble. */
  open(file) {
    Object.assign(this, { file, lines: this.kernel.texts.get(file), syntax: syntaxOf(file), cursor: null });
    [this.count, this.menu.value] = [this.lines.length, file];
    this.reload();
    this.mark("pinned", this.kernel.follow(this.view.pinned));
    this.centre(this.kernel.ir.concat(this.kernel.code).find((row) => row.file === file).line - 1);
  }

  place(index) {
    return { file: this.file, line: index + 1 };
  }

  text(index) {
    return this.lines[index];
  }

  position(index) {
    return `${index + 1}`;
  }

  instructions(index) {
    return this.kernel.lineAt(this.place(index))?.code ?? [];
  }

  badges(index) {
    const place = this.place(index);
    return costBadges(this.kernel.lineAt(place)?.cost ?? {}, this.kernel.findingsAt.get(placeKey(place)));
  }

  focusOn(index) {
    return this.kernel.focusOnLine(this.place(index));
  }

  rowsOf(focus) {
    return focus.places.filter(({ file }) => file === this.file).map(({ line }) => line - 1);
  }

  reveal() {
    const elsewhere = this.kernel.follow(this.view.pinned)?.places.find(({ file }) => this.kernel.texts.has(file));
    if (elsewhere && !this.pinned.size) this.open(elsewhere.file);
    super.reveal();
  }
}

class IrPane extends Pane {
  constructor(view, kernel) {
    super(view, kernel, "ir", "IR", html("span.note", {}, "optimized and lowered"));
    Object.assign(this, { count: kernel.ir.length, syntax: SYNTAX.ir });
    this.reload();
  }

  text(index) {
    return this.kernel.ir[index].text;
  }

  position(index) {
    return `${index + 1}`;
  }

  instructions(index) {
    return this.kernel.codeOfIr.get(index) ?? [];
  }

  showsHeat(measure) {
    return measure !== CODE_SIZE;
  }

  badges(index) {
    return this.kernel.ir[index].divergent ? [badge("may diverge", "divergent")] : [];
  }

  focusOn(index) {
    return this.kernel.focusOnIr(index);
  }

  rowsOf(focus) {
    return focus.ir;
  }
}

class CodePane extends Pane {
  constructor(view, kernel, title = "Machine code") {
    const toggle = html("input", { type: "checkbox", onchange: () => this.reload() });
    super(view, kernel, "code", title, html("label.note", { title: "Show what each instruction does (m)" }, toggle, " meanings"));
    Object.assign(this, { toggle, count: kernel.code.length, syntax: SYNTAX.machine });
    this.targets = new Set(kernel.blocks.flatMap((block, index) => block.successors.filter((next) => next !== index + 1)));
    this.reload();
  }

  /** With meanings on, each takes the place of its operands. */
  text(index) {
    const { text, meaning } = this.kernel.code[index];
    return this.toggle.checked ? `${text.match(/^(\(.*?\) )?\S*/)[0].padEnd(12)} // ${meaning}` : text;
  }

  isTarget(index) {
    const block = this.kernel.blockOf[index];
    return this.kernel.blocks[block].first === index && this.targets.has(block);
  }

  position(index) {
    const row = this.kernel.code[index];
    return this.isTarget(index) ? `L${row.offset}` : offsetName(row);
  }

  instructions(index) {
    return [index];
  }

  showsHeat(measure) {
    return measure !== CODE_SIZE;
  }

  badges(index) {
    const { code, findingsAt } = this.kernel;
    const row = code[index];
    const findings = (findingsAt.get(index) ?? []).filter(({ kind }) => kind !== "spill");
    const badges = costBadges(row.cost ?? {}, findings);
    if (row.spill) badges.unshift(badge(row.spill === "store" ? "spill" : "reload", "spill"));
    if (row.divergent && !findings.length) badges.unshift(badge(divergence(this.kernel, row.cost), "divergent"));
    if (row.function && row.function !== code[index - 1]?.function) badges.unshift(badge(`function ${row.function}`));
    return badges;
  }

  build(index) {
    const { code, blocks, blockOf, profile } = this.kernel;
    const row = super.build(index);
    row.dataset.class = code[index].class;
    row.classList.toggle("block-start", blocks[blockOf[index]].first === index);
    row.classList.toggle("silent", Boolean(profile) && !code[index].cost);
    row.querySelector(".position").classList.toggle("target", this.isTarget(index));
    return row;
  }

  /** A click on a label follows it. */
  click(index, target) {
    const { code } = this.kernel;
    const isLabelled = (row) => `L${row.offset}` === target.textContent && row.function === code[index].function;
    const labelled = target.matches(".label") ? code.findIndex(isLabelled) : -1;
    this.select(labelled < 0 ? index : labelled);
  }

  focusOn(index) {
    return this.kernel.focusOnCode([index]);
  }

  rowsOf(focus) {
    return focus.code;
  }
}

/** Of a branch that can part lanes: how often it did. */
function divergence(kernel, cost) {
  if (!kernel.profile || !cost?.executed_instructions) return "may diverge";
  return cost.splits ? `diverges ${percent(cost.splits / cost.executed_instructions)}` : "never diverged";
}

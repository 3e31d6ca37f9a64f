// The page: which program, kernel and view it shows, the search, the theme and the keys.

const VIEWS = { Code: CodeView, "Control flow": FlowView, Summary: SummaryView, Compare: CompareView };

class Page {
  constructor({ programs }) {
    Object.assign(this, { programs, kernels: new Map(), side: 0, index: 0 });
    const [own, other] = programs;
    const title = (program) => {
      if (!other) return baseName(program.file);
      if (own.file === other.file) return program.target;
      return baseName(own.file) === baseName(other.file) ? program.file : baseName(program.file);
    };
    this.titles = programs.map(title);
    this.index = Math.max(0, own.kernels.findIndex(({ name }) => other?.kernels.some((kernel) => kernel.name === name)));
    this.show({ name: this.pair() ? "Compare" : "Code" });
  }

  kernel(side = this.side, index = this.index) {
    const program = this.programs[side];
    const data = program.kernels[index];
    if (!this.kernels.has(data)) this.kernels.set(data, new Kernel(program, data, this.titles[side]));
    return this.kernels.get(data);
  }

  /** The position on one side of the kernel that is shown: the one of its name, unless each side has only one. */
  counterpart(side) {
    if (side === this.side) return this.index;
    const { kernels } = this.programs[side];
    const areAlone = this.programs.every((program) => program.kernels.length === 1);
    return areAlone ? 0 : kernels.findIndex(({ name }) => name === this.kernel().name);
  }

  pair() {
    const positions = this.programs.map((_, side) => this.counterpart(side));
    return positions.length === 2 && !positions.includes(-1) ? positions.map((index, side) => this.kernel(side, index)) : null;
  }

  show(changes) {
    Object.assign(this, changes);
    const names = Object.keys(VIEWS).filter((name) => name !== "Compare" || this.pair());
    if (!names.includes(this.name)) this.name = names[0];
    const { file, kernels } = this.programs[this.side];
    document.title = `${this.kernel().name} · ${baseName(file)} · Treepie report`;
    Object.assign(byId("title"), { textContent: baseName(file), title: file, hidden: this.programs.length > 1 });
    byId("kernels").replaceChildren(...kernels.map(({ name }) => html("option", {}, name)));
    byId("kernels").selectedIndex = this.index;
    const segment = (text, isOn, onclick) => html("button", { "aria-pressed": isOn, onclick }, text);
    const toSide = (side) => this.show({ side, index: Math.max(0, this.counterpart(side)), name: this.name === "Compare" ? "Code" : this.name });
    byId("sides").hidden = this.programs.length < 2;
    byId("sides").replaceChildren(...this.titles.map((text, side) => segment(text, side === this.side && this.name !== "Compare", () => toSide(side))));
    byId("views").replaceChildren(...names.map((name) => segment(name, name === this.name, () => this.show({ name }))));

    const pinned = this.view?.pinned;
    this.view = new VIEWS[this.name](this);
    byId("view").replaceChildren(this.view.element);
    this.search();
    this.view.pin(pinned?.kernel.name === this.kernel().name ? pinned : null);
  }

  showCode(focus) {
    this.show({ name: "Code" });
    this.view.pin(focus);
  }

  /** Marks the matches, and moves on `by` so many. */
  search(by = 0) {
    const query = byId("search").value.toLowerCase();
    if (query && by && !this.view.panes.length) this.show({ name: "Code" });
    this.view.search(query);
    if (by) this.view.nextMatch(by);
    const count = this.view.matches().length;
    const position = this.view.match >= 0 ? `${this.view.match + 1} of ` : "";
    byId("matches").value = query && this.view.panes.length ? (count ? position + whole(count) : "no match") : "";
  }

  nextFinding(by) {
    if (!this.view.element.querySelector(".top .finding")) this.show({ name: "Code" });
    const buttons = [...this.view.element.querySelectorAll(".finding")];
    const at = buttons.findIndex((button) => button.ariaCurrent === "true");
    buttons.at((Math.max(at, by < 0 ? 0 : -1) + by) % buttons.length)?.click();
  }
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  document.querySelectorAll("canvas").forEach((element) => element.repaint());
}

const switchTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

function nextOption(menu) {
  if (!menu) return;
  menu.selectedIndex = (menu.selectedIndex + 1) % menu.length;
  menu.dispatchEvent(new Event("change"));
}

/** Keys, what they do, and how, given the position of the one pressed. A pane handles the first row itself. */
const KEYS = [
  [["ArrowDown", "ArrowUp", "j", "k"], "Move through a pane; also Page Up, Page Down, Home and End", (_, event) => {
    const pane = page.view.active ?? page.view.panes[0];
    pane?.scroller.focus();
    pane?.key(event);
  }],
  [["]", "["], "Next and previous pane", (at) => page.view.nextPane(at ? -1 : 1)],
  [["/"], "Search", () => byId("search").select()],
  [["n", "N"], "Next and previous match; Enter and Shift+Enter while searching", (at) => page.search(at ? -1 : 1)],
  [["f", "F"], "Next and previous finding", (at) => page.nextFinding(at ? -1 : 1)],
  [["1", "2", "3", "4"], "Views", (at) => byId("views").children[at]?.click()],
  [["h"], "What the heat map shows", () => nextOption(page.view.menu)],
  [["m"], "The meaning of every instruction", () => page.view.panes.forEach((pane) => pane.toggle?.click())],
  [["t"], "Light or dark", switchTheme],
  [["Escape"], "Clear the selection", () => page.view.pin(null)],
  [["?"], "These keys", () => byId("keys").showModal()],
];

function onKey(event) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (event.target === byId("search")) {
    if (event.key === "Enter") page.search(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    event.preventDefault();
    event.target.blur();
    return (page.view.active ?? page.view.panes[0])?.scroller.focus();
  }
  const row = KEYS.find(([keys]) => keys.includes(event.key));
  const wantsArrows = event.target.matches("select, .drawing") || !page.view.panes.length;
  if (!row || (wantsArrows && event.key.startsWith("Arrow"))) return;
  row[2](row[0].indexOf(event.key), event);
  event.preventDefault();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
const page = new Page(unpack(JSON.parse(byId("data").textContent)));

const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", Escape: "Esc" };
const keyRow = ([keys, action]) => html("tr", {}, cell(keys.map((key) => html("kbd", {}, KEY_NAMES[key] ?? key))), cell(action));
byId("keys").append(html("h2", {}, "Keys"), html("table", {}, KEYS.map(keyRow)));
byId("kernels").addEventListener("change", ({ target }) => page.show({ index: target.selectedIndex }));
byId("search").addEventListener("input", () => page.search(1));
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", () => byId("keys").showModal());
document.addEventListener("keydown", onKey);

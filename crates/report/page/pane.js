// A listing of any length, of which only the rows in sight exist, with a map of the whole beside it.
//
// A subclass says what its rows are: `count`, `text(index)`, `syntax`, `position(index)`, `instructions(index)`,
// `badges(index)`, `focusOn(index)` and `rowsOf(focus)`.

/** As in code.css. */
const ROW_HEIGHT = 20;
const SPARE_ROWS = 5;
const LEAST_SHOWN_SHARE = 0.001;
const GUTTER_CHARACTERS = 36;

class Pane {
  constructor(view, kernel, name, title, ...controls) {
    Object.assign(this, { view, kernel, shown: new Map(), lit: new Set(), pinned: new Set(), matches: [], cursor: null });
    const rowAt = (event) => event.target.closest(".row")?.index;
    this.rows = html(".rows", {
      onmouseover: (event) => rowAt(event) != null && view.point(this.focusOn(rowAt(event))),
      onmouseleave: () => view.point(null),
      onclick: (event) => rowAt(event) != null && this.click(rowAt(event), event.target),
    });
    this.scroller = html(".scroller", {
      tabindex: 0,
      role: "group",
      "aria-label": title,
      onscroll: () => this.render(),
      onkeydown: (event) => this.key(event),
      onfocus: () => (view.active = this),
    }, this.rows);
    const jump = (event) => event.buttons && this.centre(Math.floor(event.offsetY / this.pitch(this.map.clientHeight)));
    this.map = canvas("canvas.minimap", { onpointerdown: jump, onpointermove: jump }, this.paintMap.bind(this));
    this.element = html("section.card.pane", { "data-pane": name }, head(title, controls), this.scroller, this.map);
    new ResizeObserver(() => this.render()).observe(this.scroller);
  }

  click(index) {
    this.select(index);
  }

  /** Takes up new rows, or a new measure of heat. */
  reload() {
    const { measure } = this.view;
    const total = measure.isShare ? measure.of(this.kernel.profile?.cost ?? {}) : 0;
    let longest = 0;
    this.amounts = Float64Array.from({ length: this.count }, (_, index) => {
      const instructions = this.instructions(index);
      longest = Math.max(longest, this.length(index));
      return instructions.length && measure.of(this.kernel.costOf(instructions), instructions.length);
    });
    this.hottest = this.showsHeat(measure) ? largest(this.amounts) : 0;
    // Where the cost is spread very thin, shares would say nothing.
    const share = (amount) => (amount < total * LEAST_SHOWN_SHARE ? "·" : percent(amount / total));
    this.format = measure.isShare && this.hottest >= total * 10 * LEAST_SHOWN_SHARE ? share : (measure.format ?? short);
    this.rows.style.height = `${this.count * ROW_HEIGHT}px`;
    this.rows.style.width = `${Math.min(longest, LONGEST_LINE) + GUTTER_CHARACTERS}ch`;
    this.rows.style.setProperty("--position-width", `${this.count ? this.position(this.count - 1).length : 0}ch`);
    this.find();
  }

  length(index) {
    return this.text(index).length;
  }

  showsHeat() {
    return true;
  }

  find() {
    const { query } = this.view;
    this.matches = [];
    for (let index = 0; query && index < this.count; index++) {
      if (this.text(index).toLowerCase().includes(query)) this.matches.push(index);
    }
    this.rows.replaceChildren();
    this.shown.clear();
    this.render();
    this.map.repaint();
  }

  render() {
    const { scrollTop, clientHeight } = this.scroller;
    if (clientHeight && this.awaited != null) return this.centre(this.awaited);
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(this.count, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    for (const [index, row] of this.shown) {
      if (index < first || index >= end) this.shown.delete(index) && row.remove();
    }
    // Rows stay in order, so that copying a selection gives them in order.
    for (let index = end - 1, next = null; index >= first; index--) {
      if (!this.shown.has(index)) this.shown.set(index, this.rows.insertBefore(this.build(index), next));
      next = this.shown.get(index);
      next.classList.toggle("lit", this.lit.has(index));
      next.classList.toggle("pinned", this.pinned.has(index));
      next.classList.toggle("cursor", index === this.cursor && this.pinned.has(index));
    }
    this.onScroll?.(scrollTop / ROW_HEIGHT, (scrollTop + clientHeight) / ROW_HEIGHT);
  }

  build(index) {
    const amount = this.amounts[index];
    const badges = this.badges(index);
    const row = html(".row", { style: `top: ${index * ROW_HEIGHT}px` },
      html("span.gutter", {},
        html("span.position", {}, this.position(index)),
        this.hottest > 0 && html("span.amount", { "--share": amount / this.hottest }, amount ? this.format(amount) : "")),
      html("span.text", {}, coloured(this.text(index), this.syntax, this.view.query)),
      badges.length > 0 && html("span.badges", {}, badges));
    row.index = index;
    return row;
  }

  /** Marks the rows of a focus as `lit` by the pointer or as `pinned`. */
  mark(how, focus) {
    this[how] = new Set(focus ? this.rowsOf(focus) : []);
    this.render();
    this.map.repaint();
  }

  /** Brings the pinned rows into sight, unless one is. */
  reveal() {
    const rows = [...this.pinned];
    if (rows.length) this.cursor = rows.find((index) => this.isInSight(index)) ?? rows[0];
    if (rows.length && !this.isInSight(this.cursor)) this.centre(this.cursor);
    this.render();
  }

  isInSight(index) {
    const top = index * ROW_HEIGHT - this.scroller.scrollTop;
    return top >= 0 && top + ROW_HEIGHT <= this.scroller.clientHeight;
  }

  /** A pane that is not on the screen yet does it once it is. */
  centre(index) {
    this.awaited = this.scroller.clientHeight ? null : index;
    this.scroller.scrollTop = index * ROW_HEIGHT - this.scroller.clientHeight / 3;
    if (this.awaited == null) this.render();
  }

  select(wanted) {
    if (!this.count) return;
    const index = Math.max(0, Math.min(this.count - 1, wanted));
    if (!this.isInSight(index) && Math.abs(index - this.cursor) > 1) this.centre(index);
    if (!this.isInSight(index)) this.shown.get(index)?.scrollIntoView({ block: "nearest" });
    if (!this.isInSight(index)) this.centre(index);
    this.cursor = index;
    this.view.pin(this.focusOn(index), this);
  }

  key(event) {
    const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 1;
    const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    if (!(event.key in steps) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.select((this.cursor ?? Math.ceil(this.scroller.scrollTop / ROW_HEIGHT) - 1) + steps[event.key]);
  }

  /** The height of a row on the map. */
  pitch(height) {
    return Math.min(ROW_HEIGHT, height / Math.max(1, this.count));
  }

  paintMap(context, width, height, colour) {
    const pitch = this.pitch(height);
    context.fillStyle = colour("heat");
    if (this.hottest > 0) {
      peaks(this.count, Math.ceil(pitch * this.count), (index) => this.amounts[index]).forEach((amount, y) => {
        context.globalAlpha = (0.8 * amount) / this.hottest;
        context.fillRect(0, y, width / 2, 1);
      });
    }
    context.globalAlpha = 1;
    for (const [rows, tone] of [[this.matches, "amber"], [this.lit, "faint"], [this.pinned, "accent"]]) {
      context.fillStyle = colour(tone);
      const heights = new Set(Array.from(rows, (index) => Math.floor(index * pitch)));
      for (const y of heights) context.fillRect(width / 2, y, width / 2, Math.max(2, pitch));
    }
  }
}

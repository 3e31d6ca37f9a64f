// The chart of live registers along the code, with loops, spills and the reader's place marked.

class PressureChart {
  static MARGIN = { left: 38, right: 12, top: 6, bottom: 22 };

  constructor(view, kernel, title = "Register pressure") {
    Object.assign(this, { kernel, lit: [], pinned: [] });
    const focusAt = (event) => {
      const { left, right } = PressureChart.MARGIN;
      const share = (event.offsetX - left) / (this.canvas.clientWidth - left - right);
      return kernel.focusOnCode([Math.max(0, Math.min(kernel.code.length - 1, Math.floor(share * kernel.code.length)))]);
    };
    const listeners = kernel.code.length > 0 && {
      onpointermove: (event) => (event.buttons ? view.pin(focusAt(event)) : view.point(focusAt(event))),
      onpointerdown: (event) => view.pin(focusAt(event)),
      onpointerleave: () => view.point(null),
    };
    const label = `At most ${kernel.peak_live_registers} of ${kernel.registers} registers are live`;
    this.canvas = canvas("canvas", { role: "img", "aria-label": label, ...listeners }, this.paint.bind(this));
    const keys = [
      ["live", "accent", true],
      ["scalar", "teal", kernel.scalar_registers != null],
      ["loop", "faint", kernel.blocks.some((block) => block.loop_depth)],
      ["spill", "bad", kernel.mix.spill],
      ["reload", "amber", kernel.mix.spill],
    ];
    const legend = keys.map(([name, tone, isUsed]) => Boolean(isUsed) && html("span", { "--tone": `var(--${tone})` }, name));
    this.element = html("section.card.pressure", {}, head(title, html(".legend", {}, legend)), this.canvas);
  }

  mark(how, focus) {
    this[how] = focus?.code ?? [];
    this.canvas.repaint();
  }

  /** Marks along the top the stretch that a pane shows. */
  track(pane) {
    const { left, right } = PressureChart.MARGIN;
    const stretch = html("i");
    this.element.append(html(".in-sight", { style: `left: ${left}px; right: ${right}px` }, stretch));
    pane.onScroll = (first, end) => {
      stretch.style.left = `${(100 * first) / pane.count}%`;
      stretch.style.width = `${(100 * (Math.min(end, pane.count) - first)) / pane.count}%`;
    };
    return this;
  }

  /** Each series with one value for each column of pixels. Pointing repaints, so they are kept. */
  series(columns) {
    const { code, blocks, blockOf } = this.kernel;
    const of = (value) => peaks(code.length, columns, (index) => value(code[index], index));
    if (this.kept?.live.length !== columns) {
      this.kept = {
        live: of((row) => row.live_registers),
        scalar: of((row) => row.live_scalar_registers ?? 0),
        store: of((row) => row.spill === "store"),
        reload: of((row) => row.spill === "reload"),
        depth: of((_, index) => blocks[blockOf[index]].loop_depth),
      };
    }
    return this.kept;
  }

  paint(context, fullWidth, fullHeight, colour) {
    const { left, right, top, bottom } = PressureChart.MARGIN;
    const [width, height] = [fullWidth - left - right, fullHeight - top - bottom];
    const { code, registers, scalar_registers, peak_live_registers } = this.kernel;
    if (width <= 0 || !code.length) return;
    const series = this.series(width);
    const most = Math.max(1, registers, peak_live_registers, largest(series.scalar));
    const [x, y] = [(index) => (index * width) / code.length, (count) => height - (count * height) / most];
    const use = (tone, alpha = 1) => Object.assign(context, { fillStyle: colour(tone), strokeStyle: colour(tone), globalAlpha: alpha });
    const trace = (counts) => {
      context.beginPath();
      counts.forEach((count, at) => context.lineTo(at, y(count)));
      context.stroke();
    };
    context.translate(left, top);
    Object.assign(context, { font: `10px ${getComputedStyle(this.canvas).fontFamily}`, textBaseline: "middle", textAlign: "right" });

    series.depth.forEach((depth, at) => depth && use("dim", Math.min(0.3, 0.11 * depth)).fillRect(at, 0, 1, height));
    for (const count of new Set([0, Math.round(registers / 2), registers])) {
      use(count === registers ? "faint" : "line").fillRect(0, Math.round(y(count)), width, 1);
      use("dim").fillText(count, -6, y(count));
    }
    use("accent").lineWidth = 1.5;
    trace(series.live);
    context.lineTo(width, height);
    context.lineTo(0, height);
    use("accent", 0.2).fill();
    if (scalar_registers != null) use("teal") && trace(series.scalar);
    series.store.forEach((is, at) => is && use("bad").fillRect(at, height + 3, 1.5, 7));
    series.reload.forEach((is, at) => is && use("amber").fillRect(at, height + 11, 1.5, 7));

    for (const [rows, tone] of [[this.lit, "faint"], [this.pinned, "accent"]]) {
      const [columns, size] = [new Set(rows.map((index) => Math.floor(x(index)))), Math.max(1.5, x(1))];
      for (const at of columns) use(tone, 0.8).fillRect(at, y(series.live[at]), size, height - y(series.live[at]));
    }
  }
}

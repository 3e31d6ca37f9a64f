// Figures, findings and tables: what the page says of a kernel as a whole.

const MODEL_NOTE = "Cycles are a model, not a measurement: each subgroup runs alone, and waits for fixed latencies. " +
  "Scattered accesses and bank conflicts add none.";
const MOST_LINES = 15;
const MOST_LIVE_LINES = 8;
const occupied = ({ occupancy }) => ratio(occupancy.subgroups, occupancy.max_subgroups);

/** A figure that is null for a kernel is left out. `better` is the sign of a change for the better. */
const FIGURES = [
  { name: "SIMD width", of: (k) => k.simd, aside: (k) => k.program.target, why: (k) => k.simd_reason },
  {
    name: "Registers",
    of: (k) => k.registers,
    aside: (k) => `${k.peak_live_registers} live${k.scalar_registers == null ? "" : `, ${k.scalar_registers} scalar`}`,
  },
  {
    name: "Occupancy",
    of: occupied,
    format: percent,
    better: 1,
    aside: ({ occupancy }) => occupancy.limited_by && `by ${spaced(occupancy.limited_by)}`,
    why: (k) => k.occupancy.reason,
  },
  { name: "Spills", of: (k) => k.spill_bytes, format: bytes, better: -1, isBad: (k) => k.spill_bytes > 0 },
  { name: "Shared memory", of: (k) => k.shared_bytes, format: bytes, better: -1 },
  { name: "Instructions", of: (k) => k.instructions, better: -1, aside: (k) => bytes(k.code_bytes) },
  { name: "Compile time", of: (k) => k.compile_us, format: time },
  { name: "Executed", of: (k) => k.profile?.cost.executed_instructions, format: short, better: -1 },
  { name: "Cycles (model)", of: (k) => k.profile?.cost.estimated_cycles, format: short, better: -1, why: () => MODEL_NOTE },
  { name: "Idle lanes", of: (k) => k.profile && ratio(k.profile.cost.idle_lanes, k.profile.cost.lanes), format: percent, better: -1 },
];

function figuresCard(kernel) {
  const figure = ({ name, of, format = whole, aside, why, isBad }) =>
    html(".figure", { title: why?.(kernel) },
      html("span", {}, name),
      html(`b.${isBad?.(kernel) ? "worse" : ""}`, {}, format(of(kernel)), html("small", {}, aside?.(kernel))));
  return html("section.card.figures", {}, FIGURES.filter(({ of }) => of(kernel) != null).map(figure));
}

function findingsCard(kernel, choose) {
  const liveLine = (live) => [
    html("code", {}, `${whole(live.registers)} live`),
    html("code", {}, kernel.placeName(live)),
    html("code.excerpt", {}, kernel.textAt(live)?.trim().slice(0, LONGEST_LINE)),
  ];
  const item = (finding) => {
    const live = finding.live.filter(({ line }) => line != null).slice(0, MOST_LIVE_LINES);
    const onclick = () => {
      items.forEach((other) => other.setAttribute("aria-current", other === button));
      button.scrollIntoView({ block: "nearest" });
      choose(kernel.focusOnFinding(finding));
    };
    const button = html("button.finding", { "data-kind": finding.kind, onclick },
      html("b", {}, FINDINGS[finding.kind]),
      html("code", {}, finding.line == null ? offsetName(kernel.code[finding.instructions[0]]) : kernel.placeName(finding)),
      finding.message,
      html("span.advice", {}, finding.advice),
      live.length > 0 && html("span.live", {}, live.map(liveLine)));
    return button;
  };
  const items = kernel.findings.map(item);
  const unseen = "Scattered accesses, bank conflicts and idle lanes only show when the report is given a launch.";
  const none = kernel.profile ? "Nothing to report: no spill, scattered access, bank conflict or costly divergence." : "Nothing in the code itself.";
  const notes = [!items.length && none, !kernel.profile && unseen].filter(Boolean).join(" ");
  return html("section.card.findings", {},
    head("Findings", html("span.note", {}, items.length || "")), html(".list", {}, items, notes && html("p.note", {}, notes)));
}

const table = (headings, rows) =>
  html(".table", {}, html("table", {}, headings.length > 0 && html("tr", {}, headings.map((text) => html("th", {}, text))), rows));
const cell = (content, classes = "") => html(`td.${classes}`, {}, content);

/** From rows of a name, an amount, its text and attributes. */
function barsCard(title, note, rows) {
  const amounts = rows.map((row) => row[1]);
  const bar = ([name, amount, text, attributes]) =>
    html("tr", attributes,
      cell(name), cell(html(".bar", { "--share": ratio(amount, largest(amounts)) }), "fill"),
      cell(text), cell(percent(ratio(amount, sum(amounts))), "note"));
  return html("section.card", {}, head(title, html("span.note", {}, note)), table([], rows.map(bar)));
}

function mixCard(title, mix) {
  const rows = Object.entries(mix).filter(([, count]) => count).sort((a, b) => b[1] - a[1]);
  return barsCard(title, "", rows.map(([name, count]) => [spaced(name), count, whole(count), { "data-class": name }]));
}

function executedMix({ code }) {
  const mix = {};
  for (const row of code) mix[row.class] = (mix[row.class] ?? 0) + (row.cost?.executed_instructions ?? 0);
  return mix;
}

function passesCard({ passes }, stage, title) {
  const own = passes.filter((pass) => pass.stage === stage);
  const rows = own.map(({ name, runs, us }) => [runs > 1 ? `${name} ×${runs}` : name, us, time(us), {}]);
  return own.length > 0 && barsCard(title, time(sum(own.map((pass) => pass.us))), rows);
}

function occupancyCard(kernel) {
  const { subgroups, max_subgroups, group_size, reason } = kernel.occupancy;
  const slots = Array.from({ length: max_subgroups }, (_, at) => html(at < subgroups ? "i.taken" : "i"));
  return html("section.card", {},
    head("Occupancy and width", html("span.note", {}, `${subgroups} of ${max_subgroups} subgroups on a core, in groups of ${group_size}`)),
    html(".slots", {}, slots),
    html("p.note", {}, reason),
    html("p.note", {}, `SIMD${kernel.simd}. ${kernel.simd_reason}`));
}

/** The lines that cost most: by cycles after a run, and else by their share of the code. */
function linesCard(kernel, choose) {
  const measures = kernel.measures;
  const amount = (measure, line) => measure.of(line.cost, line.code.length);
  const lines = [...kernel.lines.values()].sort((a, b) => amount(measures[0], b) - amount(measures[0], a)).slice(0, MOST_LINES);
  const most = measures.map((measure) => largest(lines.map((line) => amount(measure, line))));
  const row = (line) => {
    const onclick = () => choose(kernel.focusOnLine(line));
    const heat = (measure, at) => {
      const value = amount(measure, line);
      return html("td.hot", { "--share": ratio(value, most[at]) }, value ? (measure.format ?? whole)(value) : "");
    };
    return html("tr", { tabindex: 0, onclick, onkeydown: (event) => event.key === "Enter" && onclick() },
      cell(html("code", {}, kernel.placeName(line))),
      cell(html("code", {}, coloured(kernel.textAt(line)?.trim() ?? "", syntaxOf(line.file))), "fill"),
      measures.map(heat));
  };
  const launch = kernel.profile && `${kernel.profile.global_size.join(" × ")} work-items in groups of ${kernel.profile.local_size.join(" × ")}`;
  return lines.length > 0 && html("section.card", {},
    head("Costliest lines", html("span.note", {}, launch)),
    table(["Line", "", ...measures.map(({ name }) => name)], lines.filter((line) => line.code.length).map(row)),
    kernel.profile && html("p.note", {}, MODEL_NOTE));
}

/** A row of figures for each kernel. With `compares`, a last row sets the first against the second. */
function kernelsCard(kernels, nameOf, { choose, compares }) {
  const figures = FIGURES.filter(({ of }) => kernels.some((kernel) => of(kernel) != null));
  const row = (kernel, at) =>
    html("tr", choose ? { tabindex: 0, onclick: () => choose(at), onkeydown: (event) => event.key === "Enter" && choose(at) } : {},
      cell(html("code", {}, nameOf(kernel))),
      figures.map(({ of, format = whole }) => cell(of(kernel) == null ? "" : format(of(kernel)))),
      cell(kernel.findings.length));
  const change = ({ of, better }) => {
    const [first, second] = kernels.map(of);
    if (!first || !second || first === second) return cell(first === second ? "=" : "", "note");
    const verdict = Math.sign(first - second) * (better ?? 0);
    return cell(`${(first / second).toFixed(2)}×`, ["worse", "note", "better"][verdict + 1]);
  };
  const last = compares && html("tr", {}, cell("First over second", "note"), figures.map(change), cell(""));
  return html("section.card.kernels", {},
    table(["", ...figures.map(({ name }) => name), "Findings"], [kernels.map(row), last]));
}

/** The status line for a focus: what it is, and what it costs. */
function status(focus) {
  if (!focus) return [html("span.note", {}, "Point at a line to light it in the other panes. Click to keep it. Press ? for the keys.")];
  const { kernel, code, places } = focus;
  const [cost, only] = [kernel.costOf(code), code.length === 1 && kernel.code[code[0]]];
  const fact = (figure, words) => html("span", {}, html("b", {}, figure), ` ${words}`);
  return [
    html("span", {}, only ? only.meaning : `${code.length ? whole(code.length) : "No"} machine instructions`),
    places.length === 1 && html("span", {}, kernel.placeName(places[0])),
    only && fact(only.live_registers, "live registers"),
    cost.executed_instructions > 0 && [fact(short(cost.executed_instructions), "executed"), fact(short(cost.estimated_cycles), "cycles (model)")],
    cost.idle_lanes > 0 && fact(percent(cost.idle_lanes / cost.lanes), "idle lanes"),
    cost.global_accesses > 0 &&
      fact(whole(cost.cache_lines / cost.global_accesses), `cache lines, at best ${whole(cost.least_cache_lines / cost.global_accesses)}`),
    cost.shared_accesses > 0 && fact(short(cost.bank_conflicts), "bank conflicts"),
  ];
}

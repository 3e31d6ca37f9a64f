// The report's data, and the links between a kernel's source, IR and machine code.

/** Undoes `pack` in page.rs. */
function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(unpack);
  if (value.$distinct) return value.$positions.map((position) => value.$distinct[position]);
  if (!value.$columns) return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, unpack(field)]));
  const rows = value.$rows.map((isObject) => (isObject ? {} : null));
  const objects = rows.filter(Boolean);
  for (const [key, column] of Object.entries(value.$columns)) unpack(column).forEach((field, at) => (objects[at][key] = field));
  return rows;
}

const placeKey = ({ file, line }) => (line == null ? null : `${line}:${file}`);
const offsetName = (row) => `0x${row.offset.toString(16)}`;

function addCosts(costs) {
  const all = {};
  for (const cost of costs) for (const key in cost) all[key] = (all[key] ?? 0) + cost[key];
  return all;
}

/** What a heat map can show. Each gives a number for a cost and a count of instructions. */
const MEASURES = [
  { name: "Cycles (model)", of: (cost) => cost.estimated_cycles ?? 0, isShare: true },
  { name: "Executed instructions", of: (cost) => cost.executed_instructions ?? 0 },
  { name: "Idle lanes", of: (cost) => ratio(cost.idle_lanes, cost.lanes), format: percent },
  { name: "Cache lines per access", of: (cost) => ratio(cost.cache_lines, cost.global_accesses) },
  { name: "Bank conflicts", of: (cost) => cost.bank_conflicts ?? 0 },
];
const CODE_SIZE = { name: "Instructions in the code", of: (cost, count) => count };

const FINDINGS = {
  spill: "Spill",
  scattered_access: "Scattered access",
  bank_conflict: "Bank conflict",
  divergent_loop: "Divergent loop",
  divergent_branch: "Divergent branch",
  private_memory: "Array in memory",
  narrow_simd: "Narrow SIMD",
};

function append(map, key, item) {
  if (key == null) return;
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(item);
}

class Kernel {
  constructor(program, data, title) {
    Object.assign(this, data, { program, title });
    this.texts = new Map(program.sources.map(({ file, text }) => [file, text.replace(/\r?\n$/, "").split(/\r?\n/)]));
    /** By place: `{file, line, ir, code, cost}`, with rows of the IR and of the code. */
    this.lines = new Map();
    for (const listing of ["code", "ir"]) {
      this[listing].forEach((row, index) => {
        const key = placeKey(row);
        if (key && !this.lines.has(key)) this.lines.set(key, { file: row.file, line: row.line, ir: [], code: [] });
        this.lines.get(key)?.[listing].push(index);
      });
    }
    for (const line of this.lines.values()) line.cost = this.costOf(line.code);
    this.codeOfIr = new Map();
    this.code.forEach((row, index) => append(this.codeOfIr, row.ir, index));
    this.findingsAt = new Map();
    for (const finding of this.findings) {
      append(this.findingsAt, placeKey(finding), finding);
      finding.instructions.forEach((index) => append(this.findingsAt, index, finding));
    }
    this.blockOf = new Uint32Array(this.code.length);
    this.blocks.forEach((block, index) => this.blockOf.fill(index, block.first, block.first + block.count));
    this.measures = this.profile ? [...MEASURES, CODE_SIZE] : [CODE_SIZE];
  }

  costOf(instructions) {
    return this.profile ? addCosts(instructions.map((index) => this.code[index].cost)) : {};
  }

  lineAt(place) {
    return this.lines.get(placeKey(place));
  }

  /** The file goes without saying if there is only one, and its text is here. */
  placeName({ file, line }) {
    return this.texts.size === 1 && this.texts.has(file) ? `line ${line}` : `${baseName(file)}:${line}`;
  }

  textAt({ file, line }) {
    return this.texts.get(file)?.[line - 1];
  }

  /** All that belongs to a line of the source. A *focus* is a kernel's lines and rows that go together. */
  focusOnLine(place) {
    const line = this.lineAt(place);
    return { kernel: this, places: [place], ir: line?.ir ?? [], code: line?.code ?? [] };
  }

  focusOnIr(index) {
    const row = this.ir[index];
    return { kernel: this, places: row.line == null ? [] : [row], ir: [index], code: this.codeOfIr.get(index) ?? [] };
  }

  focusOnCode(code) {
    const rows = code.map((index) => this.code[index]);
    const places = new Set(rows.map((row) => this.lineAt(row)).filter(Boolean));
    const ir = new Set(rows.map((row) => row.ir).filter((index) => index != null));
    return { kernel: this, places: [...places], ir: [...ir], code };
  }

  focusOnFinding(finding) {
    return { ...this.focusOnCode(finding.instructions), places: finding.line == null ? [] : [finding] };
  }

  /** Another kernel's focus, carried over by the text of its lines, so that two versions of a file stay linked. */
  follow(focus) {
    if (!focus || focus.kernel === this) return focus;
    const lines = focus.places.map((place) => this.twinOf(place, focus.kernel)).filter(Boolean);
    const rows = (listing) => lines.flatMap((line) => line[listing]);
    return { kernel: this, places: lines, ir: rows("ir"), code: rows("code") };
  }

  twinOf(place, other) {
    if (!this.linesByText) {
      this.linesByText = new Map();
      for (const line of this.lines.values()) append(this.linesByText, this.textAt(line)?.trim(), line);
    }
    const distance = (line) => Math.abs(line.line - place.line);
    const alike = this.linesByText.get(other.textAt(place)?.trim());
    return alike?.reduce((best, line) => (distance(line) < distance(best) ? line : best));
  }
}

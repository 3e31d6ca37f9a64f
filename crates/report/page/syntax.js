// Colours one line of text, and marks what the search found in it.

const words = (list) => `\\b(?:${list.replaceAll(" ", "|")})\\b`;
const NUMBER = String.raw`(?<![\w.])-?(?:0[xX][\da-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?)[uUlLfFh]*\b`;

/** From pairs of a class and its pattern. */
function grammar(...rules) {
  return { classes: rules.map(([name]) => name), pattern: new RegExp(rules.map(([, rule]) => `(${rule})`).join("|"), "g") };
}

const SYNTAX = {
  source: grammar(
    ["comment", String.raw`//.*|/\*.*?(?:\*/|$)|^\s*\*(?:\s.*|/|$)`],
    ["text-literal", `"[^"]*"`],
    ["keyword", String.raw`^\s*#\s*\w+|@\w+|` + words(
      "if else for while do loop switch case default break continue return fn let var const struct typedef static inline " +
      "(?:__)?(?:kernel|global|local|constant|private) shared layout buffer uniform readonly writeonly restrict volatile")],
    ["type", words(String.raw`void bool size_t u?(?:char|short|int|long)\d*(?:_t)?|(?:half|float|double)\d*(?:_t)?|[iuf]\d\d?|\w{0,3}vec\d\w?|array`)],
    ["number", NUMBER],
  ),
  ir: grammar(
    ["comment", ";.*"],
    ["text-literal", `"[^"]*"`],
    ["value", String.raw`%[\w.]+`],
    ["keyword", words("function kernel define if else loop block break continue yield return ret br")],
    ["detail", String.raw`: b\d+(?:x\d+)?|` + words(String.raw`exact strict nsw nuw keep_\w+`)],
    ["opcode", String.raw`(?<== |^\s*)[a-zA-Z]\w*`],
    ["number", NUMBER],
  ),
  machine: grammar(
    ["comment", "(?://|;).*"],
    ["detail", String.raw`^\s*\([^)]*\)|\(\d+\|M\d+\)|<[\d;,]*>|\{[^}]*\}`],
    ["opcode", String.raw`(?<=^\s*(?:\([^)]*\)\s*)?)[a-z][\w.]*`],
    ["label", String.raw`\bL\d+\b`],
    ["type", String.raw`:[a-z]\w*`],
    ["number", NUMBER],
  ),
};

function syntaxOf(file) {
  if (/\.(spv|spvasm|ll|tir)$/.test(file)) return SYNTAX.ir;
  return /\.(s|asm)$/.test(file) ? SYNTAX.machine : SYNTAX.source;
}

/** A longer line is cut: nobody reads it, and it would slow every frame. */
const LONGEST_LINE = 1000;

/** The nodes of a line, with each match of `query`, which is in lower case, in a `mark`. */
function coloured(line, { classes, pattern }, query) {
  const text = line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
  const tones = new Array(text.length).fill("");
  for (const match of text.matchAll(pattern)) {
    tones.fill(classes[match.slice(1).findIndex(Boolean)], match.index, match.index + match[0].length);
  }
  const lower = text.toLowerCase();
  for (let at = query ? lower.indexOf(query) : -1; at >= 0; at = lower.indexOf(query, at + query.length)) {
    tones.fill("mark", at, at + query.length);
  }
  const nodes = [];
  for (let start = 0, end = 1; end <= text.length; end++) {
    if (tones[end] === tones[start]) continue;
    const [className, textContent] = [tones[start], text.slice(start, end)];
    const element = className && document.createElement(className === "mark" ? "mark" : "span");
    nodes.push(element ? Object.assign(element, { className, textContent }) : textContent);
    start = end;
  }
  return nodes;
}

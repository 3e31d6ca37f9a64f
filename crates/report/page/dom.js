// Builds elements and words. A kernel's text only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

function fill(element, classes, attributes, children) {
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** An element from "tag.class.class", attributes, and children. `onclick` is a listener and `--x` a property. */
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), classes, attributes, children);
}

function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

const head = (title, ...extras) => html(".head", {}, html("h2", {}, title), extras);

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = (number) => WHOLE.format(number);
const short = (number) => SHORT.format(number);
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
const bytes = (count) => (count < 1024 ? `${count} B` : `${whole(count / 1024)} KiB`);
const time = (us) => (us < 1000 ? `${Math.round(us)} µs` : us < 1e6 ? `${whole(us / 1e3)} ms` : `${whole(us / 1e6)} s`);
const spaced = (name) => name.replaceAll("_", " ");
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const ratio = (part, all) => (all ? part / all : 0);
const sum = (numbers) => numbers.reduce((all, number) => all + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);

/** A canvas that `draw(context, width, height, colour)` paints, at most once a frame, after each `repaint()`. */
function canvas(selector, attributes, draw) {
  const element = html(selector, attributes);
  let isDue = false;
  const colours = new Map();
  const colour = (name) => {
    const key = name + document.documentElement.dataset.theme;
    if (!colours.has(key)) {
      element.style.color = `var(--${name})`;
      colours.set(key, getComputedStyle(element).color);
    }
    return colours.get(key);
  };
  const paint = () => {
    isDue = false;
    const { clientWidth: width, clientHeight: height } = element;
    if (!width || !height) return;
    [element.width, element.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = element.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    draw(context, width, height, colour);
  };
  element.repaint = () => {
    if (!isDue) requestAnimationFrame(paint);
    isDue = true;
  };
  new ResizeObserver(element.repaint).observe(element);
  return element;
}

/** The largest of `count` values in each of `size` equal stretches. */
function peaks(count, size, value) {
  const found = new Float64Array(size);
  for (let at = 0; at < size; at++) {
    const first = Math.floor((at * count) / size);
    const end = Math.max(first + 1, Math.floor(((at + 1) * count) / size));
    for (let index = first; index < end; index++) found[at] = Math.max(found[at], value(index));
  }
  return found;
}

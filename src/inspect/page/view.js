// Drawing the boxes that are open, and what the mouse and the keys do. The module's text only ever
// becomes the text of an element.
const LINE_HEIGHT = 15, CHAR_WIDTH = 7.3, PADDING = 8, LONGEST_LABEL = 38;
const MOST_OPENED = 12, MOST_LINKS = 30, READABLE = 0.85; // The least scale to start with.
const $ = selector => document.querySelector(selector);
const main = $("main"), search = $("#search"), aside = $("aside");
const view = {x: 0, y: 0, scale: 1};
const allInstrs = Object.values(hlo.computations).toReversed().flatMap(({instrs}) => instrs);
let marked = new Set(), found = [], position = 0, chosen = null, dragged = 0;

function scaled(value, step, units) {
  let power = 0;
  while (value >= step ** (power + 1) && power < units.length - 1) power++;
  return `${Number((value / step ** power).toPrecision(3))} ${units[power]}`;
}

function costText({flops, bytes}) {
  return [flops && scaled(flops, 1000, ["", "k", "M", "G", "T", "P", "E"]) + "flop",
          bytes && scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"])]
    .filter(Boolean).join(", ");
}

// Its size, and the opcodes that do most of its arithmetic.
function contentsText(box) {
  const ops = [...partition(box.instrs, instr => instr.op)]
    .map(([op, all]) => [all.reduce((sum, {flops}) => sum + flops, 0), `${all.length} ${op}`])
    .filter(([flops]) => flops).sort((a, b) => b[0] - a[0]);
  return [`${box.instrs.length} ops`, ...ops.slice(0, 2).map(([, text]) => text)].join(", ");
}

function labelOf(box) {
  const {instr} = box, sign = !canOpen(box) ? "" : box.open ? "− " : "+ ";
  const title = sign + (instr?.root ? "ROOT " : "") + (box.title ?? instr.input ?? instr.name);
  const lines = box.open ? [`${title}  ${instr?.op ?? ""}`, costText(box)]
              : instr ? [title, `${instr.detail} ${instr.shape}`, costText(box), box.line]
                      : [title, box.contents ??= contentsText(box), costText(box)];
  const cut = text => text.length <= LONGEST_LABEL ? text
    : text.slice(0, LONGEST_LABEL / 2) + "…" + text.slice(1 - LONGEST_LABEL / 2);
  return lines.filter(Boolean).map(cut);
}

// Sets the sizes of a box and of all that is open in it.
function measure(box) {
  box.label = box === root ? [] : labelOf(box);
  box.width = Math.max(0, ...box.label.map(line => line.length)) * CHAR_WIDTH + 2 * PADDING;
  box.height = box.label.length * LINE_HEIGHT + PADDING;
  if (!box.open) return;
  childrenOf(box).forEach(measure);
  const inner = layOut(box.children, box.edges ??= edgesWithin(box));
  box.width = Math.max(box.width, inner.width + 4 * PADDING);
  box.inset = [(box.width - inner.width) / 2, box.height + PADDING];
  box.height += inner.height + 3 * PADDING;
}

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function curveThrough(points) {
  return points.map(([x, y], i) => {
    const [lastX, lastY] = points[i - 1] ?? [], middle = (y + lastY) / 2;
    return i ? `C${lastX} ${middle} ${x} ${middle} ${x} ${y}` : `M${x} ${y}`;
  }).join("");
}

// The square root of its share of the whole module.
function colourOf(box) {
  const key = $("#measure").value, heat = Math.sqrt(Math.min(box[key] / root[key] || 0, 1));
  return `hsl(${45 - 30 * heat} 95% ${100 - 36 * heat}%)`;
}

function draw(box, parent) {
  const classes = {node: box !== root, open: box.open, closed: canOpen(box) && !box.open,
                   chosen: box === chosen,
                   marked: !box.open && box.instrs.some(instr => marked.has(instr))};
  const group = box.element = add(parent, "g", {
    class: Object.keys(classes).filter(name => classes[name]).join(" "),
    transform: `translate(${box.x ?? 0} ${box.y ?? 0})`});
  group.box = box;
  if (box !== root)
    add(group, "rect", {width: box.width, height: box.height, rx: 5, fill: colourOf(box)});
  box.label.forEach((line, i) => add(group, "text", {x: PADDING, y: (i + 1) * LINE_HEIGHT}, line));
  if (!box.open) return;
  const inside = add(group, "g", {transform: `translate(${box.inset})`});
  for (const edge of box.edges)
    add(inside, "path", {class: `edge ${edge.kind}`, d: curveThrough(edge.points)});
  for (const child of box.children) draw(child, inside);
}

function redraw() {
  root.open = true;
  measure(root);
  $("#picture").replaceChildren();
  draw(root, $("#picture"));
}

function move(dx, dy, factor = 1) {
  view.x = view.x * factor + dx;
  view.y = view.y * factor + dy;
  view.scale *= factor;
  $("#picture").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

// Centres a box; of one that is too tall, it shows the top.
function show(box, scale) {
  move(0, 0, scale / view.scale);
  const at = box.element.getBoundingClientRect(), frame = main.getBoundingClientRect();
  move((frame.left + frame.right - at.left - at.right) / 2,
       frame.top - at.top + Math.max((frame.height - at.height) / 2, 2 * PADDING));
}

function fit(box, leastScale) {
  const whole = Math.min(main.clientWidth / box.width, main.clientHeight / box.height) * 0.96;
  show(box, Math.min(Math.max(whole, leastScale), 1.25));
}

function describe(box) {
  aside.hidden = !box?.instr;
  if (aside.hidden) return;
  const {instr} = box;
  aside.replaceChildren();
  const lines = [instr.text, `in ${instr.computation.name}`, instr.scope?.join("/"), box.line];
  add(aside, "pre", {}, lines.filter(Boolean).join("\n"));
  for (const [arrow, others] of [["↑", instr.operands], ["↓", instr.users]])
    for (const other of others.slice(0, MOST_LINKS))
      add(aside, "button", {}, `${arrow} ${other.name}`).onclick = () => reveal(other);
}

// The box stays under the pointer.
function choose(box) {
  const middleOfTop = () => {
    const {left, right, top} = box.element.getBoundingClientRect();
    return [(left + right) / 2, top];
  };
  const [x, y] = middleOfTop();
  box.open = canOpen(box) && !box.open;
  describe(chosen = box);
  redraw();
  move(x - middleOfTop()[0], y - middleOfTop()[1]);
}

function reveal(instr) {
  const path = pathTo(instr);
  for (const box of path.slice(0, -1)) box.open = true;
  describe(chosen = path.at(-1));
  redraw();
  show(chosen, Math.max(view.scale, 1));
}

// An instruction that calls a marked one is marked too, so that a closed box shows what it hides.
function mark(instrs) {
  marked = new Set(instrs);
  for (const instr of marked) if (instr.computation.caller) marked.add(instr.computation.caller);
}

// Opens the way to the first few places of the focus, down to boxes that are mostly in it.
function focusOn(instrs) {
  const wanted = new Set(instrs), places = new Set(), covered = new Set();
  const isPlace = box => 2 * box.instrs.filter(each => wanted.has(each)).length > box.instrs.length;
  for (const instr of instrs) {
    if (covered.has(instr) || places.size >= MOST_OPENED) continue;
    const path = pathTo(instr), end = path.findIndex(isPlace);
    for (const box of path.slice(0, end)) box.open = true;
    for (const inside of path[end].instrs) covered.add(inside);
    places.add(path[end]);
  }
  const dearest = [...places].sort((a, b) => b.flops - a.flops)[0];
  dearest.open = canOpen(dearest);
  mark(instrs);
  redraw();
  fit(dearest, READABLE);
}

function step(by) {
  position = found.length ? (position + by + found.length) % found.length : 0;
  $("#count").textContent =
    found.length ? `${position + 1} of ${found.length}` : search.value ? "no match" : "";
  if (found.length) reveal(found[position]);
  else redraw();
}

function closeAll(box) {
  box.open = false;
  box.children?.forEach(closeAll);
}

// Instructions whose own name matches come before those that only mention the text.
search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  const holds = (...texts) => wanted && texts.some(text => text?.toLowerCase().includes(wanted));
  found = [...new Set([
    ...allInstrs.filter(instr => wanted === instr.name.toLowerCase()),
    ...allInstrs.filter(instr => holds(instr.name, instr.input)),
    ...allInstrs.filter(instr => holds(instr.text, instr.line, instr.scope?.join("/")))])];
  mark(found);
  if (found.length) closeAll(root);
  step(-position);
});
addEventListener("keydown", event => {
  if (event.target === search) {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
  } else if (event.key === "/") {
    event.preventDefault();
    search.focus();
  }
});

main.addEventListener("wheel", event => {
  event.preventDefault();
  const factor = Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002));
  move(event.clientX * (1 - factor), (event.clientY - main.offsetTop) * (1 - factor), factor);
}, {passive: false});
main.addEventListener("pointerdown", () => { dragged = 0; });
main.addEventListener("pointermove", event => {
  if (!event.buttons) return;
  dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
  move(event.movementX, event.movementY);
});
// An open box closes by its label only.
main.addEventListener("click", event => {
  const box = event.target.closest(".node")?.box;
  if (dragged >= 5) return;
  if (box && (!box.open || event.target.tagName === "text")) choose(box);
  else describe(null);
});
$("#fit").addEventListener("click", () => fit(root, 0));
$("#measure").addEventListener("change", redraw);
$("#close").addEventListener("click", () => {
  closeAll(root);
  redraw();
  fit(root, READABLE);
});

document.title = $("#name").textContent = hlo.name;
redraw();
fit(root, READABLE);
if (allInstrs.some(instr => instr.focus)) focusOn(allInstrs.filter(instr => instr.focus));
if (allInstrs.some(instr => instr.centre)) reveal(allInstrs.find(instr => instr.centre));

// The module as a tree of boxes, none of which holds more than a screen can show. A box is an
// instruction, whose children are what it calls, or a group: a scope, a source line, or a stretch
// of a long computation. Children are made when a box is first opened, since calls can multiply.
const MOST_BOXES = 24, MOST_LOOSE = 8, STRETCHES = 8;

for (const computation of Object.values(hlo.computations)) {
  const instrs = computation.instrs;
  instrs.forEach((instr, id) => Object.assign(instr, {id, computation, users: []}));
  for (const instr of instrs) {
    instr.operands = instr.operands.map(id => instrs[id]);
    instr.after = (instr.after ?? []).map(id => instrs[id]);
    for (const operand of new Set(instr.operands)) operand.users.push(instr);
    for (const call of instr.calls ?? []) hlo.computations[call.id].caller ??= instr;
  }
  // What has no scope, such as a weight, goes with its first user, or else with its operand.
  const scopeAmong = others => others.find(other => other.scope)?.scope;
  for (const instr of instrs.toReversed()) instr.scope ??= scopeAmong(instr.users);
  for (const instr of instrs) if (!instr.root) instr.scope ??= scopeAmong(instr.operands);
}

function instrBox(instr, runs, callerLine) {
  return {instr, instrs: [instr], runs, line: instr.line ?? callerLine,
          flops: instr.flops * runs, bytes: instr.bytes * runs};
}

function groupBox(title, children) {
  const sum = key => children.reduce((total, child) => total + child[key], 0);
  const box = {title, children, instrs: children.flatMap(child => child.instrs),
               flops: sum("flops"), bytes: sum("bytes")};
  for (const child of children) child.parent = box;
  return box;
}

function partition(boxes, keyOf) {
  const parts = new Map();
  for (const box of boxes) {
    if (!parts.has(keyOf(box))) parts.set(keyOf(box), []);
    parts.get(keyOf(box)).push(box);
  }
  return parts;
}

const positionOf = box => box.position ??=
  box.instrs.reduce((sum, instr) => sum + instr.id, 0) / box.instrs.length;

// How many boxes' results are still needed just before each box.
function crossings(boxes) {
  const index = new Map(boxes.flatMap((box, i) => box.instrs.map(instr => [instr, i])));
  const change = new Array(boxes.length + 1).fill(0);
  for (const [instr, i] of index) {
    const last = instr.users.reduce((most, user) => Math.max(most, index.get(user) ?? i), i);
    change[i + 1]++;
    change[last + 1]--;
  }
  let open = 0;
  return change.map(by => open += by);
}

// Cuts a long list into stretches of about equal length, where the fewest values cross.
function stretches(boxes) {
  boxes.sort((a, b) => positionOf(a) - positionOf(b));
  if (boxes.length <= MOST_BOXES) return boxes;
  const count = Math.min(STRETCHES, Math.ceil(boxes.length / (MOST_BOXES * 0.6)));
  const length = boxes.length / count, open = crossings(boxes), parts = [];
  for (let part = 1, begin = 0; part <= count; part++) {
    let end = Math.round(part * length);
    for (let i = Math.ceil((part - 0.3) * length); part < count && i < (part + 0.3) * length; i++)
      if (open[i] < open[end]) end = i;
    const [first, last] = [boxes[begin], boxes[end - 1]].map(box => box.title ?? box.instr.name);
    parts.push(groupBox(`${first} … ${last}`, stretches(boxes.slice(begin, end))));
    begin = end;
  }
  return parts;
}

function byLine(boxes) {
  return [...partition(boxes, box => box.line)].flatMap(([line, part]) =>
    line && part.length > 1 && part.length < boxes.length ? groupBox(line, stretches(part)) : part);
}

// A scope that holds one thing needs no box, and neither does one that holds nearly everything.
function byScope(boxes, depth) {
  const parts = partition(boxes, box => box.instr.scope?.[depth]);
  let loose = parts.get(undefined) ?? [];
  parts.delete(undefined);
  if (parts.size === 1 && loose.length <= 2)
    return stretches([...byScope([...parts.values()][0], depth + 1), ...loose]);
  const scopes = [...parts].map(([name, part]) =>
    part.length === 1 ? part[0] : groupBox(name, byScope(part, depth + 1)));
  if (scopes.length + loose.length > MOST_BOXES) loose = byLine(loose);
  if (scopes.length + loose.length > MOST_BOXES && scopes.length && loose.length > MOST_LOOSE)
    loose = [groupBox("(the rest)", stretches(loose))];
  return stretches([...scopes, ...loose]);
}

function computationBox(title, computation, runs, callerLine) {
  const boxes = computation.instrs.map(instr => instrBox(instr, runs, callerLine));
  return groupBox(title, byScope(boxes, 0));
}

const canOpen = box => Boolean(box.children ?? box.instr.calls);

function childrenOf(box) {
  if (!box.children) {
    const callees = box.instr.calls.map(call => computationBox(
      `${call.role} ${hlo.computations[call.id].name}`, hlo.computations[call.id],
      box.runs * call.times, box.line));
    box.children = callees.length === 1 ? callees[0].children : stretches(callees);
    for (const child of box.children) child.parent = box;
  }
  return box.children;
}

// One edge of each kind between two children of a box.
function edgesWithin(box) {
  const children = childrenOf(box), edges = new Map();
  const index = new Map(children.flatMap((child, i) => child.instrs.map(instr => [instr, i])));
  const sends = partition([...index.keys()], instr => instr.op === "send" && instr.channel);
  for (const [instr, to] of index) {
    const add = (source, kind) => {
      const from = index.get(source);
      if (from !== undefined && from !== to) edges.set(`${from} ${to} ${kind}`, {from, to, kind});
    };
    for (const operand of instr.operands) add(operand, operand.carries ?? "data");
    for (const first of instr.after) add(first, "control");
    if (instr.op === "recv" && "channel" in instr)
      for (const send of sends.get(instr.channel) ?? []) add(send, "channel");
  }
  return [...edges.values()];
}

const root = computationBox(hlo.name, hlo.computations[hlo.entry], 1);

// The boxes from the root down to an instruction, by way of the first caller of each computation.
function pathTo(instr) {
  const targets = [];
  for (let at = instr; at; at = at.computation.caller) targets.unshift(at);
  const path = [root];
  for (const target of targets) {
    const holdsTarget = box => (box.members ??= new Set(box.instrs)).has(target);
    while (path.at(-1).instr !== target) path.push(childrenOf(path.at(-1)).find(holdsTarget));
  }
  return path;
}

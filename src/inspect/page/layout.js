// Layered drawing, after Sugiyama, of the few children of one box: rows by longest path, a waypoint
// wherever an edge passes a row, and sweeps that move each spot towards its neighbours.
const ROW_GAP = 34, COLUMN_GAP = 18, WAYPOINT_GAP = 7, WIDEST_ROW = 1100, SWEEPS = 8;

// Groups can depend on each other. Such a cycle is broken at the node that comes first.
function topologicalOrder(nodes, edges) {
  const left = new Set(nodes.keys()), order = [];
  while (left.size) {
    const waiting = new Set(edges.filter(edge => left.has(edge.from)).map(edge => edge.to));
    order.push([...left].find(node => !waiting.has(node)) ?? left.values().next().value);
    left.delete(order.at(-1));
  }
  return order;
}

// A node without inputs sits just above its first user. A row that is too wide spills over.
function assignRows(nodes, links, order) {
  const rowOf = [], used = [];
  const take = (node, row, step) => {
    while (used[row] && used[row] + nodes[node].width > WIDEST_ROW && row + step >= 0) row += step;
    used[row] = (used[row] ?? 0) + nodes[node].width + COLUMN_GAP;
    rowOf[node] = row;
  };
  const floor = nodes.length, uppers = node => links.filter(link => link.lower === node);
  const lowers = node => links.filter(link => link.upper === node);
  const isSource = node => !uppers(node).length && lowers(node).length;
  for (const node of order.filter(node => !isSource(node)))
    take(node, Math.max(floor, ...uppers(node).map(link => (rowOf[link.upper] ?? 0) + 1)), 1);
  for (const node of order.filter(isSource))
    take(node, Math.min(...lowers(node).map(link => rowOf[link.lower])) - 1, -1);
  const top = Math.min(...rowOf);
  return rowOf.map(row => row - top);
}

// The positions nearest to the wishes, in order and without overlap: pool adjacent violators.
function place(row) {
  const pools = [], mean = pool => pool.sum / pool.spots.length;
  row.sort((a, b) => a.wish - b.wish).forEach((spot, i) => {
    const before = row[i - 1], gap = spot.width && before?.width ? COLUMN_GAP : WAYPOINT_GAP;
    spot.offset = before ? before.offset + (before.width + spot.width) / 2 + gap : 0;
    const pool = {sum: spot.wish - spot.offset, spots: [spot]};
    while (pools.length && mean(pools.at(-1)) > mean(pool)) {
      const last = pools.pop();
      pool.sum += last.sum;
      pool.spots = [...last.spots, ...pool.spots];
    }
    pools.push(pool);
  });
  for (const pool of pools) for (const spot of pool.spots) spot.x = mean(pool) + spot.offset;
}

function sweep(rows) {
  for (let pass = 0; pass <= SWEEPS; pass++) {
    for (const row of pass % 2 ? rows.toReversed() : rows) {
      for (const spot of row) {
        const behind = pass % 2 ? spot.below : spot.above;
        const near = pass === SWEEPS ? [...spot.above, ...spot.below] : behind;
        spot.wish = near.length ? near.reduce((sum, {x}) => sum + x, 0) / near.length : spot.x;
      }
      place(row);
    }
  }
}

// Sets x and y of each node, which has a width and a height, and the points of each edge. Returns
// the size of the whole.
function layOut(nodes, edges) {
  const order = topologicalOrder(nodes, edges);
  const links = edges.map(edge => order.indexOf(edge.from) < order.indexOf(edge.to)
    ? {edge, upper: edge.from, lower: edge.to} : {edge, upper: edge.to, lower: edge.from});
  const rowOf = assignRows(nodes, links, order);
  const rows = Array.from({length: Math.max(...rowOf) + 1}, () => []);
  const addSpot = (row, {width, height}) =>
    rows[row][rows[row].push({row, width, height, x: 0, above: [], below: []}) - 1];
  const spots = nodes.map((node, i) => addSpot(rowOf[i], node));
  const waypoints = new Map(); // Edges from one node share theirs.
  for (const link of links) {
    link.spots = [spots[link.upper]];
    for (let row = rowOf[link.upper] + 1; row <= rowOf[link.lower]; row++) {
      const key = `${link.upper} ${link.edge.kind} ${row}`, last = link.spots.at(-1);
      if (row < rowOf[link.lower] && !waypoints.has(key))
        waypoints.set(key, addSpot(row, {width: 0, height: 0}));
      const next = row < rowOf[link.lower] ? waypoints.get(key) : spots[link.lower];
      last.below.push(next);
      next.above.push(last);
      link.spots.push(next);
    }
  }
  sweep(rows);

  const all = rows.flat(), left = Math.min(...all.map(spot => spot.x - spot.width / 2));
  let y = 0;
  for (const row of rows) {
    const height = Math.max(0, ...row.map(spot => spot.height));
    for (const spot of row) Object.assign(spot, {x: spot.x - left, top: y, bottom: y + height});
    y += height + ROW_GAP;
  }
  nodes.forEach((node, i) => Object.assign(node, {x: spots[i].x - node.width / 2, y: spots[i].top}));
  for (const link of links) link.edge.points = route(link);
  return {width: Math.max(...all.map(spot => spot.x + spot.width / 2)), height: y - ROW_GAP};
}

// An edge meets a node on the side from which it comes, and an edge that goes up, a little aside.
function route({edge, upper, spots}) {
  const goesUp = edge.from !== upper, [first, last] = [spots[0], spots.at(-1)];
  const port = (spot, toward) =>
    spot.x + Math.tanh((toward.x - spot.x) / 300) * spot.width * 0.35 + (goesUp ? 10 : 0);
  const start = port(first, spots[1]);
  const points = [[start, first.top + first.height], [start, first.bottom],
                  ...spots.slice(1, -1).flatMap(spot => [[spot.x, spot.top], [spot.x, spot.bottom]]),
                  [port(last, spots.at(-2)), last.top]];
  if (first.top + first.height === first.bottom) points.shift();
  return goesUp ? points.reverse() : points;
}

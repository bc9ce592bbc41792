// SPDX-License-Identifier: GPL-2.0
// One view of the stacks as a tree, and what the flame graph asks of it.
"use strict";

// A change of less than this share of the graph's width is taken for sampling noise.
const LEAST_CHANGE = 0.002;

// Each step holds up to its ratio of the candidates' weight to the baseline's.
const STEPS = [
  [1 / 2, "less3", "half or less"],
  [3 / 4, "less2", "25% less"],
  [0.9, "less1", "10% less"],
  [1.1, "same", "about the same"],
  [4 / 3, "more1", "10% more"],
  [2, "more2", "33% more"],
  [Infinity, "more3", "over twice, or new"],
];

const REST = "[narrower frames]";

// The nodes, each after its parent, and its children heaviest first. The root's are tasks.
function flameNodes(view, names) {
  const nodes = [];
  const add = (parent, node) => {
    nodes.push(Object.assign(node, { parent, children: [], depth: parent ? parent.depth + 1 : 0 }));
    parent?.children.push(node);
  };

  for (const [parent, name, kernel, baseline, candidate] of view.nodes)
    add(nodes[parent], { name: names[name], kernel, baseline, candidate });

  // The callees that were left out get one box, or they would pass for their caller's own time.
  view.nodes.forEach((row, i) => {
    const node = nodes[i];
    const rest = (side, self) =>
      Math.max(0, node.children.reduce((left, child) => left - child[side], node[side] - self));
    const [baseline, candidate] = [rest("baseline", row[5]), rest("candidate", row[6])];

    // Each mean was rounded to a nanosecond.
    if (view.left_out > 0 && Math.max(baseline, candidate) > node.children.length + 1)
      add(node, { name: REST, isRest: true, baseline, candidate });
  });

  return nodes;
}

// From the root to the node.
function pathTo(node) {
  const path = [];

  for (; node; node = node.parent)
    path.push(node);
  return path.reverse();
}

// As far along a finding's stack as the tree has it.
function followStack(root, { task, frames, cut }) {
  const path = [];
  // As growth.c merges the places in a file.
  const names = frames.map((frame) => frame.replace(/\+0x[0-9a-f]+$/, "+…"))
    .filter((name, i, all) => name === frames[i] || name !== all[i - 1]);

  for (const name of [task, ...cut ? ["[cut]"] : [], ...names]) {
    const next = (path.at(-1) ?? root).children.find((child) => child.name === name);

    if (!next)
      break;
    path.push(next);
  }
  return path;
}

// Boxes of `node`, `x` and `width` for the zoomed node, its callers, and the callees that show.
function flameLayout(zoomed, side, width) {
  const boxes = pathTo(zoomed).map((node) => ({ node, x: 0, width }));

  for (let i = boxes.length - 1; i < boxes.length; i++) {
    let { x } = boxes[i];

    for (const node of boxes[i].node.children) {
      const box = { node, x, width: (width * node[side]) / zoomed[side] };

      if (box.width >= 1)
        boxes.push(box);
      x += box.width;
    }
  }
  return boxes;
}

function stepOf({ baseline, candidate }, whole) {
  if (Math.abs(candidate - baseline) <= LEAST_CHANGE * whole)
    return "same";
  return STEPS.find(([ratio]) => candidate / baseline <= ratio)[1];
}

function isMatch(node, matches) {
  return node.depth > 0 && !node.isRest && matches(node.name);
}

// Of the stacks through `zoomed`, those with a match: above it, or else at or below it. A match
// within another match is already counted.
function matchedWeight(zoomed, side, matches) {
  const queue = [zoomed];
  let weight = 0;

  if (pathTo(zoomed).some((node) => isMatch(node, matches)))
    return zoomed[side];

  for (const node of queue)
    if (isMatch(node, matches))
      weight += node[side];
    else
      queue.push(...node.children);
  return weight;
}

// The outermost frames that only the baseline had, heaviest first.
function vanishedNodes(nodes) {
  return nodes.filter(({ candidate, baseline, parent, depth, isRest }) => depth > 0 && !isRest &&
    candidate === 0 && baseline > 0 && (parent.candidate > 0 || depth === 1))
    .sort((a, b) => b.baseline - a.baseline);
}

// SPDX-License-Identifier: GPL-2.0
// The report of a span: a time axis, and the flame graph of what is chosen on it.
"use strict";

// As flameNodes() gives them. `candidate` is the weight in the intervals from `first` to `last`.
// `baseline` is that in the others, times `scale`.
function spanNodes(flame, first, last, scale) {
  const nodes = [];
  const rests = new Map();
  const add = (parent, node) => {
    nodes.push({ ...node, parent, children: [], depth: parent ? parent.depth + 1 : 0, candidate: 0,
      baseline: 0 });
    parent?.children.push(nodes.at(-1));
    return nodes.at(-1);
  };
  const restOf = (at) =>
    rests.get(at) ?? rests.set(at, add(nodes[at], { name: REST, isRest: true })).get(at);

  for (const [parent, name, kernel] of flame.nodes)
    add(nodes[parent], { name: flame.names[name], kernel });

  flame.weights.forEach((pairs, i) => {
    const [side, factor] = i >= first && i <= last ? ["candidate", 1] : ["baseline", scale];

    for (let k = 0; k < pairs.length; k += 2)
      (pairs[k] < 0 ? restOf(~pairs[k]) : nodes[pairs[k]])[side] += pairs[k + 1] * factor;
  });

  for (const node of [...nodes].reverse()) {
    node.children.sort((a, b) => b.candidate - a.candidate);
    for (const side of node.parent ? ["candidate", "baseline"] : [])
      node.parent[side] += node[side];
  }
  return nodes;
}

class SpanFlame extends FlameGraph {
  constructor(head, flame) {
    super();
    Object.assign(this, { head, view: flame, side: "candidate", marked: new Set() });
    this.parts = { sum: html("p.sum", { role: "status" }), key: html("div"),
      matched: html("span.note.matched", { role: "status" }), notes: html("p.note.notes") };
    this.element = section("flame", "Flame graph",
      html("p.note", {}, "Tasks, and below each frame those that it called. ",
        howToZoom("a frame")),
      html("div.controls", {}, searchBox("Search", (matches) => this.draw({ matches })),
        this.reset, this.parts.matched),
      this.parts.sum, this.parts.key, this.chart, this.parts.notes);
    onEscape(this.element, () => this.draw({ zoomed: this.nodes[0] }));
    this.select(0, head.intervals.length - 1);
  }

  select(first, last) {
    const sampled = (intervals) => sum(intervals.map((interval) => interval.sampled_ns));

    this.chosen = this.head.intervals.slice(first, last + 1);
    this.covered = sampled(this.chosen);

    const others = sampled(this.head.intervals) - this.covered;

    this.isCompared = this.chosen.length < this.head.intervals.length && others >= 1e9;
    this.nodes = spanNodes(this.view, first, last, this.isCompared ? this.covered / others : 0);
    this.zoomed = this.nodes[0];
  }

  amount(weight) {
    const { units, event } = this.head;

    return units[event] === "ns" ? time(weight) : count(Math.round(weight), "hit");
  }

  rateOf(weight) {
    const { head } = this;

    return rate(sampleRate(head, { sampled_ns: this.covered }, weight), head.units[head.event]);
  }

  describe(node) {
    return [this.drawName(node), facts([
      ["In this time", this.amount(node.candidate)],
      ["Rate", this.rateOf(node.candidate)],
      this.isCompared && ["Rate at other times", this.rateOf(node.baseline)],
      ["Of the whole", shareOf(node.candidate, this.nodes[0].candidate)],
    ])];
  }

  drawSum() {
    const when = `from ${this.chosen[0].label} to ${this.chosen.at(-1).end_label}`;

    if (this.covered === 0)
      return ["Unknown: ", literal(this.head.event), ` was not sampled ${when}.`];
    return [html("strong", {}, this.amount(this.nodes[0].candidate)), " of ",
      literal(this.head.event), ` ${when}, in ${longTime(this.covered)} of data.`,
      this.isCompared && " The colours compare its rates with those of the rest of the span."];
  }

  draw(changes) {
    Object.assign(this, changes);

    const { parts, view } = this;
    const isEmpty = this.zoomed.candidate === 0;

    this.reset.disabled = !this.zoomed.parent;
    fill(parts.sum, this.drawSum());
    fill(parts.key, !isEmpty && this.drawKey());
    fill(parts.matched, !isEmpty && this.matches && this.drawMatched());
    fill(parts.notes, view.left_out > 0 && `The ${count(view.left_out)} narrowest frames are ` +
      `summed up as ${REST}. The report of a shorter span has more of them.`);
    this.drawGraph(isEmpty, this.covered === 0);
  }
}

function drawSpan({ head, flame }, parent) {
  const graph = flame && new SpanFlame(head, flame);
  const axis = head.intervals.length > 0 && new SpanAxis(head, (first, last) => {
    graph?.select(first, last);
    graph?.draw();
  });
  const charts = [axis, graph].filter(Boolean);
  const article = html("article", { "aria-label": "History" },
    html("header", {}, html("h1", {}, "History report"),
      head.cover && html("p.cover", {}, `This covers ${head.cover}.`),
      known(head.only_unit) && html("p", {}, "The samples are only those of ",
        literal(head.only_unit), ". The rates are of all units."),
      known(head.only_cpu) && html("p", {}, `It is only about CPU ${head.only_cpu}.`),
      axis && !graph && html("p", {}, "Nothing was sampled then, so there is no flame graph.")),
    head.note && html("aside.gaps.losses", {}, head.note), charts.map((chart) => chart.element));
  const draw = () => charts.forEach((chart) => chart.draw());

  parent.append(article);
  draw();
  onResize(article, draw);
}

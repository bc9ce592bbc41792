// SPDX-License-Identifier: GPL-2.0
// What the flame graphs share. The root is at the top, so that it stays by the controls.
"use strict";

const FLAME_ROW = 17;

// A graph has describe(node) and draw(changes). It keeps its `element`, its `view`, its `nodes`,
// the `zoomed` one, the `marked` ones, the `side` that gives the widths, and `isCompared`.
class FlameGraph {
  constructor() {
    this.reset = button("Reset zoom", () => {
      this.draw({ zoomed: this.nodes[0] });
      this.items.focus(this.zoomed);
    });
    this.chart = html("div.chart");
    this.items = new Items(this.chart, {
      describe: (node) => this.describe(node),
      activate: (zoomed) => this.draw({ zoomed }),
      neighbour: (node, key) => this.neighbour(node, key),
    });
  }

  neighbour(node, key) {
    const row = (depth) => this.boxes.map((box) => box.node).filter((n) => n.depth === depth);

    if (key === "ArrowUp")
      return node.parent;
    if (key === "ArrowDown")
      return row(node.depth + 1).filter((child) => child.parent === node)
        .sort((a, b) => b[this.side] - a[this.side])[0];
    return row(node.depth)[row(node.depth).indexOf(node) + (key === "ArrowLeft" ? -1 : 1)];
  }

  drawName(node) {
    const kind = node.isRest ? "the sum of those that are not in this page" :
      ["", "task"][node.depth] ?? (node.kernel ? "in the kernel" : "in user space");

    return [html("strong", {}, literal(node.name)), html("p.note", {}, kind)];
  }

  drawMatched() {
    const share = (node) => {
      const [part, whole] = [matchedWeight(node, this.side, this.matches), node[this.side]];
      const text = shareOf(part, whole);

      // The frames that were left out may match too.
      return this.view.left_out > 0 && part < whole ?
        (text.startsWith("under") ? "more than 0%" : `at least ${text}`) : text;
    };

    return ["Matched ", share(this.zoomed),
      this.zoomed.parent && ` of this zoom, and ${share(this.nodes[0])} of the whole`];
  }

  drawKey() {
    return legend([
      ...(this.isCompared ? STEPS.map(([, name, label]) => [name, label]) :
        [["task", "task"], ["in-user", "user space"], ["in-kernel", "kernel"]]),
      this.marked.size > 0 && ["marked", "the finding's stack"],
    ]);
  }

  drawBox({ node, x, width }) {
    const colour = this.isCompared ? stepOf(node, this.zoomed[this.side]) :
      node.depth < 2 || node.isRest ? "task" : node.kernel ? "in-kernel" : "in-user";
    const classes = [colour, node.depth < this.zoomed.depth && "caller",
      node.isRest && "rest", this.marked.has(node) && "marked",
      this.matches && isMatch(node, this.matches) && "match"];
    const [y, label] = [node.depth * FLAME_ROW, fit(node.name, width - 7)];

    return this.items.add(node, node.name, svg(`g.${classes.filter(Boolean).join(".")}`, {},
      svg("rect", { x, y, width: width > 3 ? width - 1 : width, height: FLAME_ROW - 1 }),
      this.marked.has(node) && svg("rect.tag", { x, y, width: Math.min(width, 3),
        height: FLAME_ROW }),
      label && svg("text", { x: x + 6, y: y + 12 }, label)));
  }

  drawGraph(isEmpty, why) {
    const layout = (width) => (isEmpty ? [] : flameLayout(this.zoomed, this.side, width));

    // A scroll bar takes some of the width.
    this.chart.classList.toggle("long",
      layout(this.element.clientWidth).at(-1)?.node.depth >= LONG_CHART);

    const width = chartWidth(this.chart);

    this.boxes = layout(width);
    this.items.redraw(() => fill(this.chart, isEmpty ?
      !why && html("p.note", {}, "No sample fell here.") :
      svg("svg", { width, height: (this.boxes.at(-1).node.depth + 1) * FLAME_ROW },
        this.boxes.map((box) => this.drawBox(box)))));
  }
}

// SPDX-License-Identifier: GPL-2.0
// What the charts along time share: the scale, the phases, and zooming.
"use strict";

const MIN_DRAG = 6; // pixels

// A chart has dragged(range), and draw(changes), which calls scaleTo(). It shows its `range`, which
// has `start_ns` and `end_ns`.
class TimeScale {
  constructor() {
    this.chart = html("div.chart.of-time", { pointerdown: (event) => this.drag(event) });
  }

  scaleTo(left, right) {
    const { start_ns: from, end_ns: to } = this.range;

    Object.assign(this, { left, right, scale: (right - left) / Math.max(to - from, 1) });
  }

  drag(down) {
    const { left } = this.chart.firstChild.getBoundingClientRect();
    const at = (event) => Math.min(Math.max(event.clientX - left, this.left), this.right);
    const marks = [...this.chart.querySelectorAll(".selection")];
    const done = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, { signal: done.signal });
    const span = (event) => [at(down), at(event)].sort((a, b) => a - b);

    // The scroll bar is to the right.
    if (down.button !== 0 || at(down) !== down.clientX - left)
      return;

    listen("pointermove", (event) => {
      const [from, to] = span(event);
      marks.forEach((mark) => setAttributes(mark, { x: from, width: to - from }));
    });
    listen("pointercancel", () => (done.abort(), this.draw()));
    listen("pointerup", (event) => {
      const [from, to] = span(event);
      const timeAt = (x) => this.range.start_ns + (x - this.left) / this.scale;

      done.abort();
      if (to - from >= MIN_DRAG && timeAt(to) - timeAt(from) >= 1e3)
        this.dragged({ start_ns: timeAt(from), end_ns: timeAt(to) });
      else
        marks.forEach((mark) => mark.setAttribute("width", 0));
    });
  }

  x(ns) {
    const x = this.left + (ns - this.range.start_ns) * this.scale;
    return Math.min(Math.max(x, this.left), this.right);
  }

  drawAxis(marks, width, y) {
    return marks.map(({ at, label }) => {
      const half = (label.length * CHARACTER_WIDTH) / 2;

      return this.x(at) >= half && this.x(at) + half <= width &&
        svg("text.axis", { x: this.x(at), y, "text-anchor": "middle" }, label);
    });
  }
}

// Along one boot, where a drag zooms.
class TimeChart extends TimeScale {
  constructor(phases) {
    super();
    this.phases = phases;
    this.whole = { start_ns: phases[0]?.start_ns ?? 0, end_ns: phases.at(-1)?.end_ns ?? 0 };
    this.range = this.whole;
    this.zooms = choice("Zoom", [[this.whole, "whole boot"], ...phases.map((p) => [p, p.name])],
      (range) => this.draw({ range }));
  }

  // Lays the range between these two edges, and returns its ticks.
  scaleTo(left, right) {
    const { start_ns: from, end_ns: to } = this.range;

    super.scaleTo(left, right);
    this.zooms.show(this.range);
    return ticks(from, to, (right - left) / 80);
  }

  dragged(range) {
    this.draw({ range });
  }

  zoomAround(from, to) {
    const margin = Math.max(to - from, 1e4) / 2;

    this.draw({ range: { start_ns: from - margin, end_ns: to + margin } });
  }

  drawBand(selector, from, to, y, labels) {
    const [x, width] = [this.x(from), this.x(to) - this.x(from)];

    return width > 0 && svg(`g.band.${selector}`, {}, svg("rect", { x, y, width, height: 18 }),
      svg("text", { x: x + 5, y: y + 13 },
        labels.find((label) => label.length * CHARACTER_WIDTH < width - 8)));
  }

  drawPhases() {
    return this.phases.map(({ name, start_ns, end_ns }) => this.drawBand(name, start_ns, end_ns, 3,
      [`${name} ${time(end_ns - start_ns)}`, name]));
  }

  drawGrid(marks, y1, y2) {
    const line = (selector, at) => svg(selector, { x1: this.x(at), x2: this.x(at), y1, y2 });

    return [marks.map(({ at }) => line("line.grid", at)),
      this.phases.filter(({ end_ns }) => end_ns >= this.range.start_ns &&
        end_ns <= this.range.end_ns).map(({ end_ns }) => line("line.boundary", end_ns))];
  }
}

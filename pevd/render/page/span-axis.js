// SPDX-License-Identifier: GPL-2.0
// The time axis of a span: its units, its rates and its breaks. Some intervals of it are chosen.
"use strict";

const COLOURED_UNITS = 6;
const UNIT_LANE = 130; // pixels
const RATE_LANE = 40;
const AXIS_LANE = 36;
const MAX_RATE_LANES = 6;
const SHOWN_BREAKS = 5;
// As in `pevctl timeline`. Rare events and the user's own follow. The tooltip has every event.
const USUAL_RATES = ["sched_switch", "page_faults", "block_rq_complete"];

// The rate of some of an interval's samples.
function sampleRate({ event, units }, interval, weight) {
  return (weight / interval.sampled_ns) * (units[event] === "ns" ? 1 : 1e9);
}

// By their heaviest interval, so that a short burst has a colour too.
function colouredUnits(head) {
  const peaks = new Map();

  for (const interval of head.intervals)
    for (const { name, weight } of interval.top)
      peaks.set(name, Math.max(peaks.get(name) ?? 0, sampleRate(head, interval, weight)));
  return [...peaks].sort((a, b) => b[1] - a[1]).slice(0, COLOURED_UNITS).map(([name]) => name);
}

function rateLanes({ event, units, intervals }) {
  const isWorthALane = (name) =>
    !/^(sched_|initcall_|module_load$|irq_handler_entry$|softirq_)/.test(name);

  return [...new Set([...USUAL_RATES, ...Object.keys(units).filter(isWorthALane)])]
    .filter((name) => name !== event && intervals.some(({ rates }) => rates[name] > 0))
    .slice(0, MAX_RATE_LANES);
}

class SpanAxis extends TimeScale {
  // `onChoice` gets the positions of the first and the last interval that are chosen.
  constructor(head, onChoice) {
    super();

    const { intervals } = head;

    Object.assign(this, { head, onChoice, units: colouredUnits(head), lanes: rateLanes(head) });
    this.range = { start_ns: 0, end_ns: largest(intervals.map((one) => one.end_ns)) };
    this.chosen = [0, intervals.length - 1];
    this.reset = button("Whole span", () => this.choose(0, intervals.length - 1));
    this.items = new Items(this.chart, {
      describe: (interval) => this.describe(interval),
      activate: (interval) => this.pick(interval, this.extends),
    });
    // Before the items hear of it.
    for (const type of ["click", "keydown"])
      this.chart.addEventListener(type, (event) => (this.extends = event.shiftKey), true);
    this.chart.addEventListener("keydown", (event) => this.extend(event));
    this.chart.addEventListener("focusin", (event) =>
      (this.previous = this.items.items.get(event.relatedTarget)));

    this.element = section("when", "When",
      html("p.note", {}, "Drag across the chart, or click an interval, to see the stacks of that ",
        "time. With Shift, a click or an arrow key extends the choice. Esc chooses all."),
      html("div.controls", {}, this.reset), this.drawKey(), this.chart, this.drawBreaks());
    onEscape(this.element, () => this.choose(0, intervals.length - 1));
  }

  get isWhole() {
    return this.chosen[1] - this.chosen[0] === this.head.intervals.length - 1;
  }

  choose(first, last) {
    this.chosen = [Math.min(first, last), Math.max(first, last)];
    this.anchor = this.isWhole ? null : first;
    this.draw();
    this.onChoice(...this.chosen);
  }

  pick(interval, isExtended) {
    const at = this.head.intervals.indexOf(interval);

    this.choose(isExtended ? this.anchor ?? at : at, at);
  }

  // The arrow key has moved the focus already.
  extend(event) {
    const focused = this.items.items.get(document.activeElement);

    if (!event.shiftKey || !event.key.startsWith("Arrow") || !focused)
      return;
    this.anchor ??= this.head.intervals.indexOf(this.previous ?? focused);
    this.pick(focused, true);
  }

  dragged({ start_ns, end_ns }) {
    const { intervals } = this.head;
    const touched = intervals.filter((one) => one.end_ns > start_ns && one.start_ns < end_ns);

    if (touched.length > 0)
      this.choose(intervals.indexOf(touched[0]), intervals.indexOf(touched.at(-1)));
    else
      this.draw();
  }

  describe(interval) {
    const { head } = this;

    return [html("strong", {}, interval.label),
      html("p.note", {}, `${longTime(interval.covered_ns)} of data`),
      facts(interval.top.slice(0, COLOURED_UNITS).map(({ name, weight }) =>
        [literal(name), rate(sampleRate(head, interval, weight), head.units[head.event])])),
      facts(Object.entries(interval.rates).filter(([, value]) => value > 0).map(([name, value]) =>
        [literal(name), head.units[name] !== "ns" && value < 1 ?
          count(interval.counts[name], "hit") : rate(value, head.units[name])]))];
  }

  drawKey() {
    const { gaps, marks } = this.head.span;
    const has = (kind) => marks.some((mark) => mark.kind === kind);

    return legend([...this.units.map((name, i) => [`unit${i}`, literal(name)]),
      ["usual", "others"], gaps.length > 0 && ["no-data", "no data"],
      has("boot") && ["boot", "a boot"],
      has("clock_step") && ["clock_step", "a step of the clock"]]);
  }

  drawBreaks() {
    const { gaps, marks } = this.head.span;
    const words = (one) => one.kind ? `${one.label}: ${one.text}.` :
      `${one.label}: no data${one.text ? ` (${one.text})` : ""}.`;

    return html("div.breaks", {}, shortList(
      [...marks, ...gaps].sort((a, b) => a.start_ns - b.start_ns).map(words), SHOWN_BREAKS));
  }

  // Each has a `name`, `top`, `height`, `peak`, and `parts(interval)`: pairs of a class and a rate.
  layLanes() {
    const { head } = this;
    const ofUnits = (interval) => {
      const weightOf = (name) => interval.top.find((unit) => unit.name === name)?.weight ?? 0;
      const weights = this.units.map(weightOf);

      return !known(interval.weight) ? [] : [...weights, interval.weight - sum(weights)]
        .map((weight, i) =>
          [i < weights.length ? `unit${i}` : "usual", sampleRate(head, interval, weight)]);
    };
    let top = 0;

    return [
      head.event && { name: head.event, height: UNIT_LANE, parts: ofUnits },
      ...this.lanes.map((name) =>
        ({ name, height: RATE_LANE, parts: ({ rates }) => [["usual", rates[name] ?? 0]] })),
    ].filter(Boolean).map((lane) => ({
      ...lane,
      top: (top += lane.height) - lane.height,
      peak: largest(head.intervals.map((one) => sum(lane.parts(one).map(([, value]) => value)))),
    }));
  }

  drawInterval(interval, i, lanes, height) {
    const x = this.x(interval.start_ns);
    const width = Math.max(this.x(interval.end_ns) - x, 1);
    const state = this.isWhole ? "" :
      i >= this.chosen[0] && i <= this.chosen[1] ? "chosen" : "unchosen";
    const drawBars = (lane) => {
      let y = lane.top + lane.height;

      return lane.parts(interval).filter(([, value]) => value > 0).map(([colour, value]) => {
        const size = (value / lane.peak) * (lane.height - 18);

        return svg(`rect.bar.${colour}`, { x, y: (y -= size), width, height: size });
      });
    };

    return this.items.add(interval, interval.label, svg(`g.${state}`, {},
      svg("rect.lane", { x, y: 0, width, height }), lanes.map(drawBars)));
  }

  // A label is "DAY TIME ZONE". The day shows below the first time of it.
  drawTimes(width, y) {
    const room = 12 * CHARACTER_WIDTH;
    let [next, lastDay] = [0, null];

    return this.head.intervals.map(({ start_ns, label }) => {
      const [day, clock] = label.split(" ");
      const x = this.x(start_ns);

      if (x < next || x + room > width)
        return null;
      next = x + room;
      return [svg("line.grid", { x1: x, x2: x, y1: 0, y2: y + 16 }),
        svg("text.axis", { x: x + 3, y: y + 15 }, clock.replace(/^(\d\d:\d\d):.*/, "$1")),
        lastDay !== (lastDay = day) && svg("text.axis", { x: x + 3, y: y + 30 }, day)];
    });
  }

  draw() {
    const { intervals, span, units } = this.head;
    const width = chartWidth(this.chart);
    const lanes = this.layLanes();
    const height = Math.max(sum(lanes.map((lane) => lane.height)), RATE_LANE);

    this.scaleTo(0, width);
    this.reset.disabled = this.isWhole;
    this.items.redraw(() => fill(this.chart, svg("svg", { width, height: height + AXIS_LANE },
      this.drawTimes(width, height),
      intervals.map((interval, i) => this.drawInterval(interval, i, lanes, height)),
      span.gaps.filter((gap) => gap.end_ns > 0 && gap.start_ns < this.range.end_ns)
        .map(({ start_ns, end_ns }) => svg("rect.no-data", { x: this.x(start_ns), height,
          width: Math.max(this.x(end_ns) - this.x(start_ns), 1) })),
      span.marks.map(({ kind, start_ns }) => svg(`line.mark-line.${kind}`,
        { x1: this.x(start_ns), x2: this.x(start_ns), y1: 0, y2: height })),
      lanes.map(({ name, top, height: own, peak }) => [
        svg("line.grid", { x1: 0, x2: width, y1: top + own, y2: top + own }),
        svg("text.name", { x: 5, y: top + 13 }, `${name}, up to ${rate(peak, units[name])}`)]),
      svg("rect.selection", { height }))));
  }
}

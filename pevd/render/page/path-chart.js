// SPDX-License-Identifier: GPL-2.0
// The critical path along time, with a lane for each state.
"use strict";

const PATH_HEAD = 42;
const PATH_LANE = 24;
const MIN_COLUMN = 5; // pixels, below which steps are drawn together
const PATH_STATES = { running: STATES.running, runnable: STATES.waiting, sleeping: STATES.asleep,
  unknown: "unknown" };

// Each is a state, a cause and a time. A run of steps that the page lacks singly has several.
function partsOf(step) {
  return step.parts ?? [[step.state, step.cause, step.duration_ns]];
}

function timeIn(state, parts) {
  return sum(parts.filter(([name]) => name === state).map(([, , ns]) => ns));
}

function sayStep({ state, reason }) {
  if (state === "running")
    return [STATES.running, ": ", literal(reason)];
  return [PATH_STATES[state], state === "unknown" ? ": " : " ", reason];
}

function describeStep(step, causes) {
  return [
    html("strong", {}, step.task ? literal(step.task) : "Unexplained"),
    html("p.note", {}, sayStep(step), step.folded && ", and shorter steps"),
    facts([["Start", time(step.start_ns)], ["Duration", time(step.duration_ns)],
      step.unit && ["Unit", literal(step.unit)],
      step.initcall && ["Initcall", literal(step.initcall)],
      causes[step.cause] && ["Cause", literal(causes[step.cause].name)],
      step.stack && ["Asleep in", shortList(step.stack.map(literal), Infinity)]]),
  ];
}

// Neighbouring steps that are drawn as one.
class Column {
  constructor(step) {
    this.steps = [step];
    this.longest = step;
  }

  add(step) {
    this.steps.push(step);
    this.longest = step.duration_ns > this.longest.duration_ns ? step : this.longest;
  }

  get start() {
    return this.steps[0].start_ns;
  }

  get end() {
    return this.steps.at(-1).start_ns + this.steps.at(-1).duration_ns;
  }

  get parts() {
    return this.steps.flatMap(partsOf);
  }

  get isSingle() {
    return this.steps.length === 1 && !this.longest.parts;
  }

  get title() {
    return this.isSingle ? `${this.longest.task ?? "path"} ${PATH_STATES[this.longest.state]}` :
      count(sum(this.steps.map((step) => step.folded ?? 1)), "short step");
  }

  describe(causes) {
    if (this.isSingle)
      return describeStep(this.longest, causes);

    return [html("strong", {}, this.title), facts([
      ["Start", time(this.start)], ["Duration", time(this.end - this.start)],
      ...Object.entries(PATH_STATES).map(([state, name]) =>
        timeIn(state, this.parts) > 0 && [capital(name), time(timeIn(state, this.parts))]),
      this.longest.task && ["Longest", [literal(this.longest.task), ", ", sayStep(this.longest)]],
    ])];
  }
}

class PathChart extends TimeChart {
  constructor({ latest, path }) {
    super(latest.phases);
    this.path = path;
    this.lit = null; // a position among the causes
    // An item is its column's longest step, which outlasts a zoom.
    this.items = new Items(this.chart, {
      describe: (step) => this.columns.get(step).describe(path.causes),
      activate: (step) => this.zoomAround(this.columns.get(step).start, this.columns.get(step).end),
    });
  }

  findColumns() {
    const isNarrow = (from, to) => this.x(to) - this.x(from) < MIN_COLUMN;
    const columns = [];

    for (const step of this.path.steps) {
      const [last, end] = [columns.at(-1), step.start_ns + step.duration_ns];

      if (end <= this.range.start_ns || step.start_ns >= this.range.end_ns)
        continue;
      if (last && isNarrow(last.start, last.end) && isNarrow(step.start_ns, end))
        last.add(step);
      else
        columns.push(new Column(step));
    }

    return new Map(columns.map((column) => [column.longest, column]));
  }

  bottomOf(lane) {
    return PATH_HEAD + (lane + 1) * this.laneHeight;
  }

  // A bar's height is the share of the column's time that these parts spent in its state.
  drawBars(selector, column, parts) {
    const [x, width] = [this.x(column.start), this.x(column.end) - this.x(column.start)];

    return Object.keys(PATH_STATES).map((state, lane) => {
      const share = timeIn(state, parts) / (column.end - column.start);
      const height = Math.max(share * (PATH_LANE - 4), 1);

      return share > 0 && svg(`${selector}.is-${state}`,
        { x, y: this.bottomOf(lane) - 2 - height, width, height });
    });
  }

  drawColumn(column) {
    const { longest, parts } = column;
    const [x, width] = [this.x(column.start), this.x(column.end) - this.x(column.start)];
    const lit = parts.filter(([, cause]) => known(this.lit) && cause === this.lit);
    const name = this.path.causes[longest.cause]?.name ?? longest.task ?? longest.reason;
    const label = column.isSingle && fit(name, Math.max(width - 8, 0));
    const lane = Object.keys(PATH_STATES).indexOf(longest.state);

    return this.items.add(longest, column.title, svg("g", {},
      svg("rect.lane", { x, y: PATH_HEAD, width, height: 4 * this.laneHeight }),
      this.drawBars("rect.bar", column, parts),
      this.drawBars("rect.bar.lit", column, lit),
      label && svg("text.name", { x: x + 4, y: this.bottomOf(lane) - 8 }, label)));
  }

  draw(changes) {
    Object.assign(this, changes);

    const width = chartWidth(this.chart);
    // With no room beside a lane, its name is above it.
    const isNarrow = width < NARROW_CHART;
    const marks = this.scaleTo(isNarrow ? 8 : 140, width - (isNarrow ? 8 : 30));

    this.laneHeight = PATH_LANE + (isNarrow ? 14 : 0);
    this.columns = this.findColumns();
    this.chart.classList.toggle("dimmed", known(this.lit));

    const height = this.bottomOf(3) + 2;

    this.items.redraw(() => fill(this.chart, svg("svg", { width, height },
      this.drawPhases(),
      this.drawAxis(marks, width, PATH_HEAD - 6),
      this.drawGrid(marks, PATH_HEAD, height),
      Object.values(PATH_STATES).map((name, lane) => svg("text.axis.state",
        { x: 6, y: this.bottomOf(lane) - (isNarrow ? PATH_LANE + 2 : 8) }, name)),
      [...this.columns.values()].map((column) => this.drawColumn(column)),
      svg("rect.selection", { height }))));
  }
}

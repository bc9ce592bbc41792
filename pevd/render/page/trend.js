// SPDX-License-Identifier: GPL-2.0
// A column for each boot: its phases, and below them each culprit's own time.
"use strict";

const TREND_LEFT = 64;
const TREND_TOP = 24;
const MAX_COLUMN = 80;
const SHOWN_MARKS = 6; // of more, the latest

function describeBoot(boot, figures) {
  return [
    html("strong", {}, boot.candidate ? "Candidate " : "Baseline boot ", literal(shortId(boot))),
    facts([...figures, ["Date", date(boot)], ["Host", literal(boot.hostname)],
      ["Kernel", literal(boot.kernel)]]),
    boot.changes.map((change) => html("p", {}, literal(change.text))),
    boot.gaps.filter((gap) => gap.loss).map((gap) => html("p", {}, "! ", gap.text)),
  ];
}

// `parts(boot, i)` gives a column's pairs of a class and a time, or null if it is unknown.
class TrendChart {
  constructor(boots, { height, parts, figures, lines, isLabelled }) {
    Object.assign(this, { boots, height, parts, isLabelled });
    this.lines = lines.filter(([, ns]) => ns > 0);
    this.element = html("div.chart");
    this.key = html("div");
    this.items = new Items(this.element,
      { describe: (boot) => describeBoot(boot, figures(boot, boots.indexOf(boot))) });
  }

  y(ns) {
    return TREND_TOP + this.height * (1 - ns / this.most);
  }

  drawColumn(boot, i) {
    const gap = Math.min(this.step / 5, 6);
    const parts = this.parts(boot, i);
    const middle = { x: this.step / 2, "text-anchor": "middle" };
    let top = 0;

    return this.items.add(boot, shortId(boot),
      svg(`g.${boot.candidate ? "candidate" : "baseline"}`,
        { transform: `translate(${TREND_LEFT + i * this.step} 0)` },
        svg("rect.lane", { y: TREND_TOP, width: this.step, height: this.height }),
        parts?.map(([name, ns]) => svg(`rect.bar.${name}`, { x: gap / 2, y: this.y((top += ns)),
          width: this.step - gap, height: (this.height * ns) / this.most })),
        !parts && svg("text.axis", { ...middle, y: this.y(0) - 4 }, "?"),
        this.isLabelled && hasLoss(boot) &&
          svg("text.loss", { ...middle, y: this.y(top) - 4 }, "!")));
  }

  // Where marks crowd, as many are numbered as there is room for.
  drawMarks() {
    let [number, free] = [0, 0];

    return this.boots.map((boot, i) => {
      const x = TREND_LEFT + i * this.step;

      if (boot.changes.length === 0)
        return null;

      number++;
      const isNumbered = x >= free;
      if (isNumbered)
        free = x + 20;
      return svg("g.change", {}, svg("line", { x1: x, x2: x, y1: 18, y2: this.y(0) }),
        isNumbered && [svg("circle", { cx: x, cy: 10, r: 9 }),
          svg("text", { x, y: 14, "text-anchor": "middle" }, number)]);
    });
  }

  drawSides(right, width) {
    const n = this.boots.findIndex((boot) => boot.candidate);
    const [border, y] = [TREND_LEFT + n * this.step, this.y(0) + 6];
    const candidates = count(this.boots.length - n, "candidate");
    const x = Math.min(border + 1, width - candidates.length * CHARACTER_WIDTH);
    const baseline = [`baseline of ${n}, oldest first`, `baseline of ${n}`]
      .find((text) => (text.length + 1) * CHARACTER_WIDTH < x - TREND_LEFT);

    return [
      n > 0 && svg("line.side", { x1: TREND_LEFT + 1, x2: border - 2, y1: y, y2: y }),
      baseline && svg("text.axis", { x: TREND_LEFT, y: y + 16 }, baseline),
      svg("line.side.candidate", { x1: border + 1, x2: right, y1: y, y2: y }),
      svg("text.axis", { x, y: y + 16 }, candidates),
    ];
  }

  draw() {
    const width = chartWidth(this.element);
    const isNarrow = width < NARROW_CHART;
    const totals = this.boots.map((boot, i) =>
      this.parts(boot, i)?.reduce((total, [, ns]) => total + ns, 0));

    this.most = 1.05 * largest([...totals, ...this.lines.map(([, ns]) => ns), 1e3]);
    this.step = Math.min((width - TREND_LEFT - (isNarrow ? 10 : 135)) / this.boots.length,
      MAX_COLUMN);

    const right = TREND_LEFT + this.step * this.boots.length;
    const rule = (selector, ns) =>
      svg(selector, { x1: TREND_LEFT, x2: right, y1: this.y(ns), y2: this.y(ns) });
    let free = Infinity;

    // With no room beside the lines, their labels are below the chart.
    fill(this.key, isNarrow &&
      legend(this.lines.map(([label, ns]) => ["level", `${label} ${time(ns)}`])));
    this.items.redraw(() => fill(this.element,
      svg("svg", { width, height: this.y(0) + (this.isLabelled ? 28 : 8) },
        ticks(0, this.most, this.height / 20).map(({ at, label }) => [rule("line.grid", at),
          svg("text.axis", { x: TREND_LEFT - 6, y: this.y(at) + 4, "text-anchor": "end" },
            label)]),
        this.boots.map((boot, i) => this.drawColumn(boot, i)),
        this.lines.sort((a, b) => a[1] - b[1]).map(([label, ns]) => [rule("line.level", ns),
          !isNarrow && svg("text.axis",
            { x: right + 6, y: (free = Math.min(this.y(ns) + 4, free - 13)) }, label)]),
        this.drawMarks(),
        this.isLabelled && this.drawSides(right, width))));
  }
}

function phasesChart(boots) {
  const baseline = boots.filter((boot) => !boot.candidate);

  return new TrendChart(boots, {
    height: 170,
    isLabelled: true,
    parts: (boot) => boot.phases.length ?
      boot.phases.map(({ name }) => [name, phaseTime(boot, name)]) : null,
    figures: (boot) => [["Whole boot", time(phaseTime(boot))],
      ...boot.phases.map(({ name }) => [name, time(phaseTime(boot, name))])],
    lines: [["baseline's median", median(baseline.map((boot) => phaseTime(boot)))]],
  });
}

function culpritChart(boots, finding, times) {
  const measure = finding.cause ? `Time ${STATES.asleep}` :
    isAboutCpu(finding) ? "CPU time" : "Duration";
  const chart = new TrendChart(boots, {
    height: 70,
    parts: (boot, i) => known(times[i]) ? [[boot.candidate ? "culprit" : "usual", times[i]]] : null,
    figures: (boot, i) => [[measure, times[i] === 0 ? "none" : time(times[i])]],
    lines: [["baseline's median", finding.baseline_ns], ["budget", finding.budget_ns]],
  });

  chart.title = html("h3", {}, `${measure} of `, literal(culpritName(finding)),
    finding.new && html("span.note", {}, " (no boot of the baseline had it)"),
    times.includes(null) && html("span.note", {}, " (? is unknown)"));
  return chart;
}

class Trend {
  constructor({ boots, culprits, check }) {
    const marks = boots.filter((boot) => boot.changes.length > 0).map((boot, i) => [
      html("b", {}, i + 1), "From boot ", literal(shortId(boot)),
      boot.changes.map((change) => [" · ", literal(change.text)])]);
    const phases = PHASES.filter((name) => boots.some((boot) => known(phaseTime(boot, name))));

    this.charts = boots.length < 2 ? [] : [phasesChart(boots), ...culprits.map((culprit) =>
      culpritChart(boots, check.findings[culprit.finding], culprit.times_ns))];

    this.element = section("trend", "Trend", boots.length < 2 ?
      html("p.note", {}, "There is no earlier like boot to show a trend with.") : [
        legend(phases.map((name) => [name, name])),
        this.charts.map((chart) => [chart.title, chart.element, chart.key]),
        boots.some(hasLoss) &&
          html("p.note", {}, "! marks a boot that is unfinished, or whose record has losses."),
        marks.length === 0 &&
          html("p.note", {}, "The kernel, its command line and the OS did not change."),
        html("div.marks", {},
          shortList(marks.length > SHOWN_MARKS + 1 ? marks.reverse() : marks, SHOWN_MARKS)),
      ]);
  }

  draw() {
    this.charts.forEach((chart) => chart.draw());
  }
}

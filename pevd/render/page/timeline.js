// SPDX-License-Identifier: GPL-2.0
// The last candidate from perf init on: a row for each initcall, module, unit and rare event.
"use strict";

const TIMELINE_ROW = 18;
const TIMELINE_HEAD = 62;
const TIMELINE_LIMITS = [[20, "the longest"], [100, "more"], [Infinity, "all"]];

function describeOwner(owner, group) {
  const { latest: { log_offset_ns: logOffset }, check } = group;
  const isUnit = owner.kind === "unit";
  const start = [["Start", time(owner.start_ns)], known(logOffset) && known(owner.start_ns) &&
    ["In the kernel's log", `[${((owner.start_ns + logOffset) / 1e9).toFixed(6)}]`]];

  if (owner.kind === "event")
    return [html("strong", {}, literal(owner.name)), facts([...start, ["CPU", owner.cpu],
      ...Object.entries(owner.fields).map(([key, value]) => [literal(key),
        literal(Math.abs(value) > Number.MAX_SAFE_INTEGER && typeof value === "number" ?
          `about ${value.toPrecision(6)}` : value?.toString())])])];

  return [
    html("strong", {}, literal(owner.name)),
    html("p.note", {}, `${owner.kind} in the last boot's ${owner.phase} phase`,
      owner.critical && `, on ${criticalName(group)}`, owner.finding && ", a culprit"),
    facts([
      ...start,
      ["Duration", isUnfinished(owner) ? "unfinished" : time(owner.duration_ns)],
      (owner.new || "baseline_ns" in owner) &&
        ["Baseline's median", owner.new ? "no boot had it" : time(owner.baseline_ns)],
      owner.finding?.cause && ["Cause", [literal(owner.finding.cause), ", ",
        riseOfCause(owner.finding, check)]],
      owner.finding && !owner.finding.cause && !isAboutCpu(owner.finding) &&
        check.candidates.length > 1 &&
        [figureName(owner.finding, check), time(owner.finding.candidate_ns)],
      ...TASK_TIMES.map(([key, state]) =>
        hasTaskTime(owner, key) && [capital(state), taskTime(owner, key)]),
      owner.initcall && ["Initcall", literal(owner.initcall)],
      owner.kind === "module" && ["Loaded by", literal(owner.unit)],
      known(owner.result) && ["Returned", owner.result],
    ]),
    isUnit && html("p.note", {}, "The last three add up its tasks, over the whole phase.",
      owner.partial && " They were counted for only part of its time."),
  ];
}

function figureOf(owner) {
  if (isUnfinished(owner))
    return "unfinished";
  if (owner.duration_ns > 0)
    return time(owner.duration_ns);
  return owner.running_ns > 0 ? `up at once, then running ${taskTime(owner, "running_ns")}` : "";
}

function riseOfCause({ change_ns }, { candidates }) {
  return `${candidates.length > 1 ? "median " : ""}${difference(change_ns, 0)} ${STATES.asleep}`;
}

// What makes it a culprit, if it is one. The finding has a median, and this is one boot.
function riseOf({ finding, new: isNew, duration_ns, baseline_ns }, { candidates }) {
  const which = candidates.length > 1 ? " in this boot" : "";

  if (!finding)
    return "";
  if (finding.cause)
    return `${which} (${riseOfCause(finding, { candidates })})`;
  if (isNew)
    return `${which} (new)`;
  if (isAboutCpu(finding))
    return ` (${which && "median "}${difference(finding.change_ns, 0)} of CPU time)`;

  const rise = difference(duration_ns, baseline_ns);
  return rise ? `${which} (${rise})` : which;
}

class Timeline extends TimeChart {
  constructor(group, owners) {
    const { phases, off_cpu } = group.latest;
    const rare = group.rare.map((hit) =>
      ({ ...hit, kind: "event", start_ns: hit.time_ns, duration_ns: 0 }));

    super(phases);
    this.check = group.check;
    this.watchedSince = off_cpu ? off_cpu.since_ns : this.whole.end_ns;
    this.rows = [...owners, ...rare].filter((owner) => known(owner.start_ns))
      .sort((a, b) => a.start_ns - b.start_ns);
    this.limit = TIMELINE_LIMITS[0][0];

    this.filter = searchBox("Filter by name", (matches) => this.draw({ matches }));
    this.items = new Items(this.chart, {
      describe: (owner) => describeOwner(owner, group),
      activate: (owner) => this.zoomAround(owner.start_ns, this.endOf(owner)),
    });
    this.shown = html("span.note.shown");

    this.element = section("timeline", "Timeline",
      html("p.note", {}, theLastBoot(group),
        group.latest.mode === "persistent" ? ", from perf init on. " : ". ",
        howToZoom("a row", " or drag across the chart")),
      html("div.controls", {}, this.zooms.element,
        menu("Show", TIMELINE_LIMITS, (limit) => this.draw({ limit })).element,
        this.filter, this.shown),
      this.chart,
      legend([["initcall", "initcall"], ["module", "module's init"], ["unit", "unit starting"],
        ["critical", `* on ${criticalName(group)}`], ["culprit", "culprit"],
        rare.length > 0 && ["event", "rare event"]]),
      this.drawOmissions(group, owners));
    onEscape(this.element, () => this.draw({ range: this.whole }));
  }

  drawOmissions(group, owners) {
    const unplaced = owners.filter((owner) => owner.kind === "unit" && !known(owner.start_ns));
    const rest = sum(owners.map((owner) => owner.count ?? 0));

    return html("p.note.omitted", {},
      unplaced.length > 0 && `Only under Blame: ${count(unplaced.length, "unit")} ` +
        "whose start is unknown. ",
      rest > 0 && `Not in this page: the ${count(rest)} smallest owners. `,
      group.rare_left_out > 0 &&
        `Not in this page: ${count(group.rare_left_out, "later rare event")}.`);
  }

  // What is unfinished is drawn to the end of its phase, as the blame has it.
  endOf(owner) {
    if (known(owner.duration_ns))
      return owner.start_ns + owner.duration_ns;
    return Math.max(owner.start_ns, this.phases.find((p) => p.name === owner.phase).end_ns);
  }

  canReveal(finding) {
    return finding.kind === "phase" ? this.phases.some((phase) => phase.name === finding.phase) :
      this.rows.some((owner) => owner.finding === finding);
  }

  reveal(finding) {
    const owner = this.rows.find((row) => row.finding === finding);
    const name = owner?.phase ?? finding.phase;

    this.filter.value = "";
    this.draw({ range: this.phases.find((phase) => phase.name === name), matches: null });
    goTo(this.element);
    this.items.focus(owner);
  }

  // Culprits, the critical chain and rare events are never hidden for being short.
  choose() {
    const { start_ns: from, end_ns: to } = this.range;
    const inside = this.rows.filter((owner) => owner.start_ns <= to &&
      (this.endOf(owner) > from || owner.start_ns >= from) &&
      (!this.matches || this.matches(owner.name)));
    // A Type=simple unit is up at once, however long it then runs.
    const size = (owner) => Math.min(this.endOf(owner), to) - Math.max(owner.start_ns, from) ||
      owner.running_ns || 0;
    const bySize = [...inside].sort((a, b) => size(b) - size(a));
    // Beside units, the longest initcalls are short.
    const longest = new Set([...bySize.slice(0, this.limit),
      ...bySize.filter((owner) => owner.kind !== "unit").slice(0, this.limit / 4)]);
    const rows = inside.filter((owner) =>
      longest.has(owner) || owner.finding || owner.critical || owner.kind === "event");

    fill(this.shown, `${count(rows.length)} of ${count(inside.length)} in view`);
    return rows;
  }

  drawHead(width, marks) {
    return svg("svg.head", { width, height: TIMELINE_HEAD },
      !this.isNarrow && svg("text.axis", { x: 6, y: 16 }, "phase"),
      this.drawPhases(),
      known(this.watchedSince) ? [
        this.drawBand("unwatched", this.whole.start_ns, this.watchedSince, 23,
          ["tasks not watched", "not watched"]),
        this.drawBand("watched", this.watchedSince, this.whole.end_ns, 23,
          ["tasks watched", "watched"]),
      ] : this.drawBand("unwatched", this.whole.start_ns, this.whole.end_ns, 23,
        ["unknown when tasks were watched", "unknown"]),
      this.drawAxis(marks, width, 56),
      svg("rect.selection", { height: TIMELINE_HEAD }));
  }

  drawRow(owner, i, width) {
    const [from, to] = [this.x(owner.start_ns), this.x(this.endOf(owner))];
    const classes = [owner.kind, owner.critical && "critical", owner.finding && "culprit",
      isUnfinished(owner) && "unfinished"].filter(Boolean).join(".");
    const text = fit(figureOf(owner) + riseOf(owner, this.check), width - 12);
    const room = text.length * CHARACTER_WIDTH + 8;
    const [x, anchor, place] = to + room < width ? [to + 6, "start", ""] :
      from - room > this.left ? [from - 6, "end", ""] :
        [Math.max(to - 6, room), "end", "inside"];
    const top = this.rowHeight - TIMELINE_ROW;

    return this.items.add(owner, owner.name,
      svg(`g.${classes}`, { transform: `translate(0 ${i * this.rowHeight})` },
        svg("rect.lane", { width, height: this.rowHeight }),
        svg("text.name", { x: 6, y: 13 }, owner.critical ? "* " : "  ",
          fit(owner.name, (this.isNarrow ? width : this.left) - 30)),
        svg("rect.bar", { x: from, y: top + 2, width: Math.max(to - from, 2), height: 14 }),
        svg(`text.figure.${place}`, { x, y: top + 13, "text-anchor": anchor }, text)));
  }

  draw(changes) {
    Object.assign(this, changes);

    const rows = this.choose();

    this.chart.classList.toggle("long", rows.length >= LONG_CHART);

    const width = chartWidth(this.chart);

    // With no room for a column of names, each name is above its bar.
    this.isNarrow = width < NARROW_CHART;
    this.rowHeight = this.isNarrow ? 2 * TIMELINE_ROW - 2 : TIMELINE_ROW;

    const height = Math.max(rows.length, 2) * this.rowHeight;
    const marks = this.isNarrow ? this.scaleTo(8, width - 8) :
      this.scaleTo(Math.min(310, Math.round(width / 3)), width - 30);

    this.items.redraw(() => fill(this.chart, this.drawHead(width, marks),
      svg("svg", { width, height },
        this.drawGrid(marks, 0, height),
        rows.map((owner, i) => this.drawRow(owner, i, width)),
        rows.length === 0 && svg("text.axis", { x: 6, y: 22 }, "Nothing to show here."),
        svg("rect.selection", { height }))));
  }
}

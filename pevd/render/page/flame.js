// SPDX-License-Identifier: GPL-2.0
// The flame graph of a group's boots.
"use strict";

const SHOWN_VANISHED = 5;
const SIDES = [["candidate", "candidates"], ["baseline", "baseline"]];

// A finding's position, a phase's name, or "boot".
function scopeOf(view) {
  return view.finding ?? view.phase ?? "boot";
}

class Flame extends FlameGraph {
  constructor(group) {
    super();

    const { findings } = group.check;
    const label = (scope) => findings[scope] ?
      `culprit: ${culpritName(hostOf(findings[scope]))}` :
      scope === "boot" ? "whole boot" : `${scope} phase`;

    this.group = group;
    this.scopes = [...new Set(group.flames.views.map(scopeOf))];
    this.controls = {
      event: choice("State", Object.entries(STATE_OF_EVENT), (event) => this.open({ event })),
      scope: menu("Of", this.scopes.map((scope) => [scope, label(scope)]),
        (scope) => this.open({ scope })),
      side: menu("Width by", SIDES, (side) => this.open({ side })),
    };
    this.parts = { sum: html("p.sum"), matched: html("span.note.matched", { role: "status" }),
      key: html("div"), notes: html("p.note.notes"), vanished: html("div.vanished") };

    this.element = section("flame", "Flame graph",
      html("p.note", {}, "Tasks, and below each frame those that it called. ",
        howToZoom("a frame")),
      html("div.controls", {}, Object.values(this.controls).map((control) => control.element),
        searchBox("Search", (matches) => this.draw({ matches })), this.reset, this.parts.matched),
      this.parts.sum, this.parts.key, this.chart, this.parts.notes, this.parts.vanished);
    onEscape(this.element, () => this.draw({ zoomed: this.nodes[0] }));

    const first = findings.find((finding) => finding.stack && this.canReveal(finding));
    this.select({ event: "cpu_clock", scope: "boot", side: "candidate",
      ...(first && this.viewOf(first)) });
  }

  viewOf(finding) {
    return {
      event: finding.stack?.event ?? (finding.waited_for === "wakeup" ? "off_cpu" : "cpu_clock"),
      // A cause that is part of nothing has its stacks among its phase's.
      scope: ["phase", "cause"].includes(finding.host_kind) ? finding.phase :
        this.group.check.findings.indexOf(finding),
      side: "candidate",
    };
  }

  canReveal(finding) {
    const { event, scope } = this.viewOf(finding);

    return this.group.flames.views.some((view) =>
      view.event === event && scopeOf(view) === scope && view.nodes.length > 1);
  }

  reveal(finding) {
    this.open(this.viewOf(finding));
    goTo(this.element);
  }

  select(changes) {
    const { flames, check } = this.group;

    Object.assign(this, changes);
    this.view = flames.views.find((v) => v.event === this.event && scopeOf(v) === this.scope);
    this.isCompared = this.view.boots.every((n) => n > 0);
    if (!this.isCompared)
      this.side = "candidate";

    this.nodes = flameNodes(this.view, flames.names);
    this.zoomed = this.nodes[0];
    this.marked = new Set(check.findings
      .filter((f) => f.stack?.event === this.event && this.viewOf(f).scope === this.scope)
      .flatMap((finding) => followStack(this.zoomed, finding.stack)));
  }

  open(changes) {
    this.select(changes);
    this.draw();
  }

  describe(node) {
    const { baseline, candidate } = node;

    return [this.drawName(node), facts([
      [this.view.boots[1] > 1 ? "Candidates' mean" : this.isCompared ? "Candidate" : "Time",
        time(candidate)],
      this.isCompared && [this.view.boots[0] > 1 ? "Baseline's mean" : "Baseline", time(baseline)],
      this.isCompared && ["Change", [difference(candidate, baseline), baseline === 0 ? " (new)" :
        ` (${candidate > baseline ? "+" : ""}${percent(candidate - baseline, baseline)})`]],
      ["Of the whole", shareOf(node[this.side], this.nodes[0][this.side])],
    ])];
  }

  // Why there is no figure to give, or null.
  whyUnknown() {
    const { latest, check } = this.group;
    const reason = latest.unavailable[this.event];
    const name = check.findings[this.scope]?.phase ?? this.scope;
    const phase = latest.phases.find((p) => p.name === name);
    const since = latest[this.event]?.since_ns;
    const what = `time ${STATE_OF_EVENT[this.event]}`;

    if (this.view.boots[1] === 0 && latest[this.event])
      return `Unknown: no candidate's record holds the stacks of ${what}.`;
    if (this.view.boots[1] === 0)
      return `Unknown: ${what} was not collected${reason ? ` (${reason})` : ""}.`;
    if (this.nodes[0].candidate === 0 && phase && known(since) && since >= phase.end_ns)
      return `Unknown: ${what} was collected from ${time(since)} on, after the ${name} phase.`;
    return null;
  }

  drawSum() {
    const { baseline, candidate } = this.nodes[0];
    const sides = [this.group.check.baseline, this.group.check.candidates];
    const [before, after] = this.view.boots.map((n, i) => {
      const boots = n < sides[i].length ? `the last ${n > 1 ? `${n} boots` : "boot"}` :
        count(n, "boot");

      return `${n > 1 ? "mean of " : ""}${boots}${this.view.skipped[i] ? " with stacks" : ""}`;
    });

    return [html("strong", {}, time(candidate)),
      ` ${STATE_OF_EVENT[this.event]}, over all tasks (${after})`,
      this.isCompared ? [", against ", html("strong", {}, time(baseline)),
        ` in the baseline (${before}): `,
        html("strong", {}, difference(candidate, baseline)), "."] :
        sides[0].length > 0 ? `. The baseline has ${count(sides[0].length, "boot")}, but no ` +
          "such stacks to compare with." : ". There is no baseline to compare with."];
  }

  drawNotes() {
    const { latest, boots } = this.group;
    const phase = latest.phases.find((p) => p.name === this.scope);
    const since = latest[this.event]?.since_ns;
    const drift = (phase?.counted_until_ns ?? NaN) - phase?.end_ns;

    return [
      this.isCompared && this.zoomed[this.side] > 0 && "A change of less than " +
        `${time(LEAST_CHANGE * this.zoomed[this.side])} counts as none at this zoom. `,
      this.view.left_out > 0 && `The ${count(this.view.left_out)} narrowest frames are ` +
        `summed up as ${REST}. `,
      Math.abs(drift) > 0.01 * phaseTime(latest, this.scope) &&
        `This phase's samples end ${time(Math.abs(drift))} ${drift < 0 ? "before" : "after"} ` +
        "it does. ",
      since > Math.max((phase ?? latest.phases[0])?.start_ns, 0) &&
        `The last boot was not watched before ${time(since)}. `,
      boots.some(hasLoss) && html("strong", {}, "Some records are incomplete; see above."),
    ];
  }

  drawVanished() {
    const place = (node) => pathTo(node).slice(1, -1)
      .filter((caller, i) => i === 0 || caller === node.parent)
      .map((caller, i) => [i === 0 ? " in " : ", called by ", literal(caller.name)]);
    const vanished = vanishedNodes(this.nodes).slice(0, SHOWN_VANISHED);

    if (vanished.length === 0)
      return html("p.note", {}, "No frame that is in this page has vanished.");

    return [
      html("h3", {}, "What vanished"),
      html("p.note", {}, "The heaviest frames that only the baseline had; rare ones come and go ",
        "by chance. Width by baseline shows them all in place."),
      shortList(vanished.map((node) => [
        html("span.amount", {}, time(node.baseline)), " ", node.depth === 1 && "the task ",
        literal(node.name), place(node)]), SHOWN_VANISHED),
    ];
  }

  draw(changes) {
    Object.assign(this, changes);

    const { parts, zoomed, side } = this;
    const why = this.whyUnknown();
    const isEmpty = why !== null || zoomed[side] === 0;

    for (const [name, control] of Object.entries(this.controls))
      control.show(this[name]);
    this.controls.side.element.hidden = !this.isCompared;
    this.reset.disabled = !zoomed.parent;

    fill(parts.sum, why ?? this.drawSum());
    fill(parts.key, !isEmpty && this.drawKey());
    fill(parts.notes, !why && this.drawNotes());
    fill(parts.vanished, !why && this.isCompared && this.drawVanished());
    fill(parts.matched, !isEmpty && this.matches && this.drawMatched());
    this.drawGraph(isEmpty, why);
  }
}

// SPDX-License-Identifier: GPL-2.0
// What the last candidate waited for, as `pevctl why` has it: the path, and its causes.
"use strict";

const SHOWN_CAUSES = 6;
const SHOWN_JOBS = 8;

function whyNoPath({ latest, no_path }) {
  if (latest.unavailable.waits)
    return ["its waits were not recorded: ", latest.unavailable.waits, "."];
  return {
    unrecorded: "its record has no waits: it is an older pevd's, was made too late, or had " +
      "Waits=no.",
    dropped: "its record no longer holds its waits.",
    unreadable: "the waits in its record could not be read.",
  }[no_path];
}

function drawPending({ waiting_for: jobs, n_waiting_for: n, steps, causes }) {
  const cause = causes[steps.at(-1)?.cause];

  return html("p.pending", {}, cause && ["It was still waiting for ", html("bdi", {}, cause.text)],
    n > 0 && [" These jobs were running: ",
      jobs.slice(0, SHOWN_JOBS).map((job, i) => [i > 0 && ", ", literal(job)]),
      n > SHOWN_JOBS && ` and ${count(n - SHOWN_JOBS)} more`, "."]);
}

function causeCells(ns, saving, text) {
  return [html("span.time", {}, time(ns)), html("span.saving", {}, saving),
    html("bdi.text", { dir: "ltr" }, text)];
}

class PathSection {
  constructor(group) {
    const { path } = group;
    const title = "Critical path";

    if (!path) {
      this.element = section("path", title, html("p.note.no-path", {}, theLastBoot(group),
        ", has no critical path, since ", whyNoPath(group)));
      return;
    }

    Object.assign(this, { path, chosen: null, isOpen: false });
    this.chart = new PathChart(group);
    this.rows = path.causes.map((cause, i) => this.drawCause(cause, i));
    this.rest = html("div");
    this.toggle = button("", () => this.list(!this.isOpen));

    this.element = section("path", title,
      html("p.took", {}, theLastBoot(group),
        path.finished ? ", took " : ", had not finished after ",
        html("strong", {}, time(path.duration_ns)), ". This is what it was waiting for."),
      !path.finished && drawPending(path),
      html("div.pinned", {}, html("div.controls", {}, this.chart.zooms.element,
        html("span.note", {}, howToZoom("a step", " or drag across the chart"))), this.chart.chart),
      html("div.cause.headings", {}, html("span.time", {}, "Time"),
        html("span.saving", {}, "Saves"), html("span.text", {}, "Cause")),
      this.rows, this.rest,
      html("div.controls", {}, path.causes.length > SHOWN_CAUSES && this.toggle,
        html("span.note", {}, "Saves is how much sooner the boot would end if that cause took no ",
          "time. Choose a cause to see its steps. Short steps share a column of the chart, whose ",
          "bars show how its time was divided.")));
    onEscape(this.element, () => {
      this.choose(null);
      this.chart.draw({ range: this.chart.whole });
    });
    this.list(false);
  }

  // The pointer lights a cause's steps for a moment, and a press until the next.
  drawCause(cause, i) {
    const light = (event, lit) => event.pointerType === "mouse" && this.chart.draw({ lit });

    return html("button.cause", { type: "button", "aria-pressed": "false",
      click: () => this.choose(this.chosen === i ? null : i),
      pointerenter: (event) => light(event, i), pointerleave: (event) => light(event, this.chosen),
    }, causeCells(cause.time_ns, cause.saving_ns === 0 ? "nothing" :
      time(cause.saving_ns) ?? unknown(), cause.text));
  }

  // Whatever is hidden has a row for its sum, so the times add up to the boot.
  list(isOpen) {
    const { causes, n_causes, duration_ns, unexplained_ns, unrecorded_ns } = this.path;
    const shown = causes.slice(0, isOpen ? Infinity : SHOWN_CAUSES);

    this.isOpen = isOpen;
    this.rows.forEach((row, i) => (row.hidden = i >= shown.length));
    fill(this.toggle, isOpen ? "Show fewer" : "Show more");
    fill(this.rest, [
      [duration_ns - unexplained_ns - sum(shown.map((cause) => cause.time_ns)),
        `${count(n_causes - shown.length, "smaller cause")}.`],
      [unrecorded_ns, "the time before pevd started, which only the patched kernel records."],
      [unexplained_ns - unrecorded_ns, "what is unexplained."],
    ].map(([ns, text]) => ns > 0 && html("div.cause.rest", {}, causeCells(ns, "", text))));
  }

  choose(chosen) {
    this.chosen = chosen;
    this.rows.forEach((row, i) => row.setAttribute("aria-pressed", i === chosen));
    this.chart.draw({ lit: chosen });
  }

  positionOf({ cause, cause_kind, unit }) {
    return this.path?.causes.findIndex((c) =>
      c.name === cause && c.kind === cause_kind && c.unit === unit) ?? -1;
  }

  canReveal(finding) {
    return this.positionOf(finding) >= 0;
  }

  reveal(finding) {
    const i = this.positionOf(finding);

    this.list(this.isOpen || i >= SHOWN_CAUSES);
    this.chart.range = this.chart.whole;
    this.choose(i);
    goTo(this.element);
    this.rows[i].focus();
  }

  draw() {
    this.chart?.draw();
  }
}

// SPDX-License-Identifier: GPL-2.0
// Who had each phase's time, as `pevctl blame` has it, beside the baseline.
"use strict";

const SHOWN_OWNERS = 8;

function changeOf(owner) {
  if (!known(owner.duration_ns) || !(owner.new || known(owner.baseline_ns)))
    return null;
  return owner.duration_ns - (owner.baseline_ns ?? 0);
}

function blameColumns(hasBaseline, hasPath) {
  return [
    hasPath && { title: "Slack", value: (owner) => owner.slack_ns,
      text: (owner) => owner.slack_ns === null ? "no waiter" : time(owner.slack_ns) },
    { title: "Duration", value: (owner) => owner.duration_ns,
      text: (owner) => isUnfinished(owner) ? "unfinished" : time(owner.duration_ns) },
    hasBaseline && { title: "Change", value: changeOf,
      text: (owner) => owner.new ? "new" : difference(changeOf(owner), 0) },
    ...TASK_TIMES.map(([key, state]) => ({ title: capital(state), value: (owner) => owner[key],
      text: (owner) => hasTaskTime(owner, key) ? taskTime(owner, key) : "" })),
  ].filter(Boolean);
}

function drawBlameRow(selector, phase, name, share, cells) {
  const bar = html("i");

  bar.style.width = percent(share, phase.duration_ns);
  return html(selector, {}, html("th", { scope: "row" }, name), html("td", {}, time(share)),
    html("td.share", {}, html("span", {}, bar, percent(share, phase.duration_ns))),
    cells.map((cell) => html("td", {}, cell ?? unknown())));
}

function drawOwnerRow(phase, owner, columns) {
  // The names of systemd's causes begin with their kind.
  const kind = owner.kind === "module" ? "module" : owner.cause_kind;
  const name = [html("span.mark", {}, (owner.critical || owner.slack_ns === 0) && "*"),
    kind && kind !== "systemd" && `${kind} `,
    literal(owner.name),
    owner.unit && owner.unit !== owner.name && [" for ", literal(owner.unit)],
    known(owner.result) && html("span.note", {}, ` returned ${owner.result}`)];

  return drawBlameRow(`tr.${owner.finding ? "culprit" : ""}`, phase, name, owner.share_ns,
    columns.map((column) => owner.kind === "cause" ? "" : column.text(owner)));
}

// Whatever is hidden has a row for its sum, so the shares on the page add up to the phase.
function drawBlamePhase(phase, owners, columns, order) {
  const body = html(`tbody.${phase.name}`);
  const blanks = columns.map(() => "");
  const listed = owners.filter((owner) => owner.kind !== "rest");
  let isOpen = false;

  const toggle = button("", () => {
    isOpen = !isOpen;
    draw();
    toggle.focus();
  });
  const draw = () => {
    const rank = (owner) => order.value(owner) ?? -Number.MAX_VALUE;
    const shown = new Set([...listed].sort((a, b) => rank(b) - rank(a))
      .filter((owner, i) => isOpen || i < SHOWN_OWNERS || owner.finding));
    const hidden = owners.filter((owner) => !shown.has(owner));

    fill(toggle, isOpen ? "Show fewer" : "Show all");
    fill(body,
      html("tr.phase", {}, html("th", { scope: "rowgroup" }, html(`i.swatch.${phase.name}`),
        phase.name), html("td", {}, time(phase.duration_ns)),
        html("td", { colspan: columns.length + 1 }, listed.length > SHOWN_OWNERS && toggle)),
      [...shown].map((owner) => drawOwnerRow(phase, owner, columns)),
      hidden.length > 0 && drawBlameRow("tr.rest", phase,
        `${count(sum(hidden.map((owner) => owner.count ?? 1)))} more`,
        sum(hidden.map((owner) => owner.share_ns)), blanks),
      drawBlameRow("tr.rest", phase, "remainder", phase.remainder_ns, blanks));
  };

  draw();
  return { body, draw };
}

function drawBlame(group, owners) {
  const hasBaseline = group.check.baseline.length > 0;
  const hasPath = hasPathShares(group);
  const columns = blameColumns(hasBaseline, hasPath);
  const sortable = [{ title: "Share", value: (owner) => owner.share_ns }, ...columns];
  const order = { ...sortable[0] };
  const phases = group.blame.map((phase) => drawBlamePhase(phase,
    owners.filter((owner) => owner.phase === phase.name), columns, order));
  const headings = sortable.map((column, i) => html("th",
    { scope: "col", "aria-sort": i === 0 ? "descending" : "none" },
    button(column.title, () => {
      Object.assign(order, column);
      headings.forEach((th, k) => th.setAttribute("aria-sort", k === i ? "descending" : "none"));
      phases.forEach(({ draw }) => draw());
    })));

  return section("blame", "Blame",
    html("p.note", {}, theLastBoot(group), ". The shares add up to each phase",
      hasPath ? ". A share is time on the critical path or, before that was recorded, time spent " +
        "starting. The remainder is small causes and unexplained time. * marks what the boot " +
        "waited for. Slack is how much later an owner could have been. " :
        "; the remainder is time in which no owner was starting. * is on the critical chain. ",
      hasBaseline && "Change is the duration less the baseline's median. ",
      "A unit's time running, waiting for a CPU and asleep adds up its tasks, over the whole ",
      "phase. An initcall's or a module's time running is estimated from samples.",
      owners.some((owner) => owner.partial) &&
        " ≥ marks a unit whose tasks were counted for only part of its time."),
    html("div.wide", {}, html(`table.columns-${columns.length + 2}`, {},
      html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Owner"), headings[0],
        html("td"), headings.slice(1))),
      phases.map(({ body }) => body))));
}

// SPDX-License-Identifier: GPL-2.0
// What comes first in a fleet's report: the verdict, each cause with its machines, and the groups.
"use strict";

const SHOWN_MACHINES = 12;

function drawMachines(machines) {
  const names = (some) => some.map(({ hostname }, i) => [i > 0 && ", ", literal(hostname)]);
  const rest = machines.slice(SHOWN_MACHINES);

  return html("div.machines", {}, names(machines.slice(0, SHOWN_MACHINES)), rest.length > 0 &&
    html("details", {}, html("summary", {}, `${count(rest.length)} more`), names(rest)));
}

function drawUnwatched(gap) {
  return html("div", {},
    html("p", {}, literal(gap.name), ` was not watched for up to ${time(gap.after_ns)} of a judged `,
      `boot and ${time(gap.before_ns)} of an earlier one, over all CPUs. `,
      gap.in_count ? "Its count is too low." : "Only its samples are missing."),
    gap.machines && drawMachines(gap.machines));
}

function drawFleet({ check }, others, parent) {
  // The articles are in the order of the items, after this one.
  const link = (test) => {
    const i = others.findIndex((other) => test(other.check));

    return i >= 0 && button("Show the boots", () =>
      parent.querySelectorAll("article")[i + 1].scrollIntoView());
  };
  const drawCause = (finding) => html("div.finding", {},
    html("h3", {}, drawHeadline(finding)),
    facts([
      [`${finding.confirmed ? "On" : "Suspected on"} ${count(finding.machines.length, "machine")}`,
        drawMachines(finding.machines)],
      ["Groups", finding.groups.join(", ")],
      finding.example &&
        [finding.unfinished ? "Figures of" : "Medians of", literal(finding.example.hostname)],
      finding.changes?.length > 0 &&
        ["What changed", shortList(finding.changes.map(({ text }) => literal(text)), 4)],
    ]),
    html("div.controls", {}, link(({ group, findings }) => group === finding.group &&
      findings.some(({ headline }) => headline === finding.headline))));
  const drawKind = (group) => html("div.kind", {},
    html(`p.verdict.${group.verdict}`, {}, html("strong", {}, group.verdict),
      ` Group ${group.group}: ${count(group.n_machines, "machine")}, `,
      `${count(group.n_boots, "boot")} `, link((other) => other.group === group.group)),
    html("p", {}, literal(group.kind)),
    html("p.note", {}, group.reason),
    group.unconfirmed.length > 0 && facts([["Slower, but by no more than chance gives",
      drawMachines(group.unconfirmed)]]));
  const leftOut = Object.entries(check.left_out).filter(([, n]) => n > 0);

  parent.append(html("article.fleet", { "aria-label": "The fleet" },
    html("header", {},
      html("h1", {}, `Boot report for ${count(check.n_machines, "machine")}`),
      html(`p.verdict.${check.verdict}`, {}, html("strong", {}, check.verdict), " ", check.reason),
      html("p.note", {}, `Compared ${count(check.n_boots, "boot")} in `,
        `${count(check.groups.length, "group")} of like machines.`,
        leftOut.length > 0 && html("strong", {}, " Records left out: ",
          leftOut.map(([why, n]) => `${count(n)} ${why}`).join(", "), "."))),
    check.gaps.length > 0 && html("aside.gaps.losses", {}, check.gaps.map(drawUnwatched)),
    section("causes", "Findings", check.findings.length === 0 && html("p.note", {}, "None."),
      shortList(check.findings.map(drawCause), SHOWN_FINDINGS)),
    section("kinds", "Groups", check.groups.map(drawKind))));
}

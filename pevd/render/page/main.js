// SPDX-License-Identifier: GPL-2.0
// Draws each group. The groups share no state, and no element of theirs has an ID.
"use strict";

const WORST_FIRST = ["regression", "inconclusive", "pass"];

function drawGroup(group, parent) {
  const owners = ownersOf(group);
  const path = new PathSection(group);
  const timeline = new Timeline(group, owners);
  const trend = new Trend(group);
  const flame = new Flame(group);
  const links = (finding) => [[path, "Show on the path"], [timeline, "Show on the timeline"],
    [flame, "Show its stacks"]]
    .filter(([chart]) => chart.canReveal(finding))
    .map(([chart, label]) => button(label, () => chart.reveal(finding)));
  const sections = [path.element, drawFindings(group, links), drawSystem(group), timeline.element,
    drawBlame(group, owners), trend.element, flame.element];
  const contents = html("nav", {}, sections.map((element) =>
    button(element.firstChild.textContent, () => goTo(element))));
  const article = html("article", { "aria-label": group.kind },
    drawVerdict(group), drawGaps(group), contents, sections);
  // A chart has no width until it is in the document.
  const draw = () => [path, timeline, trend, flame].forEach((chart) => chart.draw());

  parent.append(article);
  draw();
  onResize(article, draw);
}

function drawGroups(groups, parent) {
  const worst = WORST_FIRST.find((verdict) => groups.some((g) => g.check.verdict === verdict));

  document.title = `Boot report: ${worst}`;
  for (const group of groups)
    if (group.check.groups)
      drawFleet(group, groups.slice(1), parent);
    else
      drawGroup(group, parent);
}

const groups = JSON.parse(document.getElementById("groups").textContent);

if (groups[0].head)
  drawSpan(groups[0], document.querySelector("main"));
else
  drawGroups(groups, document.querySelector("main"));

onEscape(window, () => tip.hide());
addEventListener("pointerdown", (event) => event.pointerType !== "mouse" && tip.hide());
addEventListener("wheel", () => tip.hide(), { passive: true });

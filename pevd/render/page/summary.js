// SPDX-License-Identifier: GPL-2.0
// The verdict, what the boot ran on, what its record lacks, and the findings.
"use strict";

const SHOWN_FRAMES = 10;
const OPEN_FINDINGS = 2;
const SHOWN_FINDINGS = 10;

function drawTotals({ boots }) {
  const middle = (candidate, name) => median(
    boots.filter((boot) => boot.candidate === candidate).map((boot) => phaseTime(boot, name)));
  const isCut = (name) => boots.some((boot) => boot.candidate && boot.end !== "finished" &&
    (!name || boot.phases.at(-1)?.name === name));

  return html("div.totals", {}, [null, ...PHASES].map((name) => {
    const [before, after] = [middle(false, name), middle(true, name)];

    return known(after) && html(`div.total.${name ?? "boot"}`, {},
      html("span", {}, name ?? "whole boot"),
      html("strong", {}, isCut(name) && "≥ ", time(after)),
      html("span", {}, known(before) ?
        `baseline ${time(before)} (${difference(after, before)})` : "no baseline"));
  }));
}

// The check does not judge these, and the whole boot is without them.
function drawOuterPhases({ boots }) {
  const middle = (candidate, name) => median(boots.filter((boot) => boot.candidate === candidate)
    .map((boot) => boot.outer_phases?.find((phase) => phase.name === name)?.duration_ns));
  const parts = ["firmware", "loader", "shutdown"].flatMap((name) => {
    const [before, after] = [middle(false, name), middle(true, name)];

    return known(after) ?
      `${name} ${time(after)}${known(before) ? ` (baseline ${time(before)})` : ""}` : [];
  });

  return parts.length > 0 &&
    html("p.note.outer", {}, `Outside the boot, and not judged: ${parts.join(", ")}.`);
}

function drawSystem({ latest }) {
  const { system } = latest;
  const memory = known(system.memory_bytes) ?
    `${count(Math.floor(system.memory_bytes / 2 ** 20))} MiB` : ["memory ", unknown()];

  return section("system", "What it ran on", facts([
    ["Last boot", [literal(latest.boot_id), date(latest) && `, ${date(latest)}`]],
    ["Kernel", [literal(system.kernel), " ", system.kernel_build && literal(system.kernel_build)]],
    ["Command line", literal(system.cmdline)],
    ["OS", literal(system.os)],
    ["Machine", [literal(system.product), ", ", literal(system.architecture), ", ", memory]],
    ["CPUs", [system.cpus ?? unknown(), " × ", literal(system.cpu_model)]],
    ["Recorded by", ["pevd ", literal(latest.pevd_version), ", in mode ", literal(latest.mode)]],
  ]));
}

function drawVerdict(group) {
  const { check, latest } = group;
  const [candidates, baseline] = [check.candidates.length, check.baseline.length];
  const leftOut = Object.entries(check.left_out).filter(([, n]) => n > 0);

  return html("header", {},
    html("h1", {}, check.group ? `Group ${check.group}: report` : "Boot report",
      latest.hostname && [" for ", literal(latest.hostname)]),
    html(`p.verdict.${check.verdict}`, {}, html("strong", {}, check.verdict), " ",
      html("span", {}, check.reason)),
    html("p.note.compared", {},
      baseline === 0 ? `${count(candidates, "boot")}, with no baseline.` :
        `Compared ${count(candidates, "boot")} with a baseline of ${count(baseline)}.`,
      candidates + baseline > 1 && " The phases' times are medians.",
      leftOut.length > 0 && html("strong", {}, " Records left out: ",
        leftOut.map(([why, n]) => `${count(n)} ${why}`).join(", "), ".")),
    drawTotals(group), drawOuterPhases(group));
}

function drawGaps({ boots }) {
  const { gaps } = boots.at(-1);
  const texts = (boot, loss) => boot.gaps.filter((gap) => gap.loss === loss).map((gap) => gap.text);
  const others = boots.slice(0, -1).reverse().filter(hasLoss).map((boot) => [
    boot.candidate ? "Candidate " : "Baseline boot ", literal(shortId(boot)), ": ",
    texts(boot, true).join(" ")]);
  const losses = [...texts(boots.at(-1), true).map((text) => `The last boot: ${text}`), ...others];

  return html(`aside.gaps.${losses.length ? "losses" : ""}`, {},
    html("strong", {}, losses.length ? "The records are incomplete" :
      gaps.length ? "No record reports a loss. The last has these limits:" :
        "No record reports a loss."),
    shortList(losses, losses.length - others.length + 3),
    html("div.limits", {}, shortList(texts(boots.at(-1), false), 6)));
}

// The culprit's name in it is set apart.
function drawHeadline({ headline, kind, culprit: host, cause }) {
  const culprit = cause ?? host;
  const lead = { count: "count of ", cause: "wait for " }[kind] ?? `${kind} `;
  const at = kind === "phase" ? -1 : headline.indexOf(lead + culprit);

  if (at < 0)
    return headline;
  return [headline.slice(0, at + lead.length), literal(culprit),
    headline.slice(at + lead.length + culprit.length)];
}

function drawStack({ stack, activity, phase }, { candidates, baseline }) {
  if (!stack)
    return activity === "waited" && phase === "kernel" &&
      html("p.note", {}, "Its stack is unknown: no daemon runs in the kernel phase.");

  return html("div.stack", {},
    html("p", {}, "Where the task ", literal(stack.task), ` was ${STATE_OF_EVENT[stack.event]} `,
      `for ${time(stack.change_ns)} ${stack.whole ? "in all" : "more"}`,
      (candidates.length > 1 || !stack.whole && baseline.length > 1) && " (mean)",
      stack.frames.length ? ", innermost first:" : "."),
    shortList(stack.frames.map(literal).reverse(), SHOWN_FRAMES,
      `${count(stack.frames.length - SHOWN_FRAMES)} outer frames`),
    stack.cut && html("p.note", {}, "The callers of its outermost frame are not known."));
}

function drawEffect(effect) {
  return [effect.kind === "phase" ? culpritName(effect) : literal(culpritName(effect)), " ",
    difference(effect.change_ns, 0), isAboutCpu(effect) && " of CPU time",
    effect.cause && ` ${STATES.asleep}`];
}

// What a finding's own figure is. The timeline and the blame have the last boot's.
function figureName(finding, { candidates }) {
  if (finding.unfinished)
    return "Unfinished after";
  return candidates.length > 1 ? "Candidates' median" : "Last boot";
}

// The figure that the finding is about, in the last boot alone.
function lastFigure(finding, { check, culprits }) {
  return culprits.find((culprit) => check.findings[culprit.finding] === finding)?.times_ns.at(-1);
}

function drawFinding(finding, group, isOpen, links) {
  const { check } = group;
  const isTime = finding.kind !== "count";
  const isCompared = known(finding.baseline_ns);
  const isMedian = isTime && !finding.unfinished && check.candidates.length > 1;
  const last = lastFigure(finding, group);

  return html(isTime ? "details.finding" : "div.finding", { open: isTime && isOpen },
    html(isTime ? "summary" : "div", {}, html("h3", {}, drawHeadline(finding)),
      isMedian && html("span.note.basis", {}, ` Median of ${check.candidates.length} boots.`)),
    isTime && html("div.columns", {},
      html("div", {}, facts([
        ["Phase", finding.phase],
        ["Baseline's median", finding.new ? "no boot had it" : time(finding.baseline_ns)],
        [figureName(finding, check), time(finding.candidate_ns)],
        isMedian && known(last) && ["Last boot", time(last)],
        known(finding.budget_ns) && ["Budget", time(finding.budget_ns)],
        finding.text && ["Cause", html("bdi", {}, finding.text)],
        isCompared && !finding.cause &&
          [capital(STATES.running), difference(finding.running_change_ns, 0)],
        isCompared && finding.kind === "unit" &&
          [capital(STATES.waiting), difference(finding.waiting_change_ns, 0)],
        ["p-value", known(finding.p_value) ? finding.p_value.toPrecision(2) : "not tested"],
        finding.since && [finding.drift ? "Drifting since" : "Slow since",
          ["boot ", literal(shortId(finding.since)), finding.since.or_earlier && ", or earlier"]],
        finding.largest && ["Largest part", literal(finding.largest)],
        finding.effects.length > 0 && ["With it", shortList(finding.effects.map(drawEffect), 4)],
      ]), html("div.controls", {}, links(finding))),
      drawStack(finding, check)));
}

function drawBudget({ kind, name, value, limit }) {
  const amount = kind === "count" ? count : time;

  return [literal(name), `: ${amount(value)}, limit ${amount(limit)}`];
}

function drawUnusedBudget({ kind, name, why }) {
  const whys = {
    never: "no boot has had it",
    absent: "the boots judged have no figure for it",
    unavailable: "this machine does not measure it",
  };

  return [`${kind} `, literal(name), `: ${whys[why]}`];
}

// `links` gives the buttons that lead from a finding to the charts.
function drawFindings(group, links) {
  const { check } = group;
  const cards = check.findings.map((finding, i) =>
    drawFinding(finding, group, i < OPEN_FINDINGS, links));
  const list = (name, title, items) =>
    items.length > 0 && html(`div.${name}`, {}, html("h3", {}, title), shortList(items, 8));

  return section("findings", "Findings",
    cards.length === 0 && html("p.note", {}, check.verdict === "pass" ? "None." :
      "None, but that is not a pass: see the reason above."),
    cards.length > 0 && check.verdict === "inconclusive" &&
      html("p.note", {}, "These are suspects, which the check could not confirm."),
    cards.slice(0, SHOWN_FINDINGS),
    cards.length > SHOWN_FINDINGS && html("details", {},
      html("summary", {}, count(cards.length - SHOWN_FINDINGS, "smaller finding")),
      cards.slice(SHOWN_FINDINGS)),
    list("budgets", "Over budget", check.budgets.map(drawBudget)),
    list("unused", "Unused budgets", (check.unused_budgets ?? []).map(drawUnusedBudget)),
    list("changes", "What changed", check.changes.map((change) => literal(change.text))));
}

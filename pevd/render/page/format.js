// SPDX-License-Identifier: GPL-2.0
// Figures and words. What is unknown is null or undefined, and each function passes that on.
"use strict";

const PHASES = ["kernel", "initrd", "userspace"];

// The page's only words for what a task is doing.
const STATES = { running: "running", waiting: "waiting for a CPU", asleep: "asleep" };
// The state that each event's stacks show, and that each of an owner's times is spent in.
const STATE_OF_EVENT = { cpu_clock: STATES.running, off_cpu: STATES.asleep };
const TASK_TIMES = [["running_ns", STATES.running], ["waiting_ns", STATES.waiting],
  ["blocked_ns", STATES.asleep]];

function capital(text) {
  return text[0].toUpperCase() + text.slice(1);
}

function known(value) {
  return value !== null && value !== undefined;
}

// As pevctl prints it, but for 0.
function time(ns) {
  if (!known(ns))
    return null;
  if (ns <= 0)
    return ns < 0 ? `-${time(-ns)}` : "0";

  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "us"];
  return `${(ns / size).toFixed(3)} ${unit}`;
}

// Of a long time, in its two largest units.
function longTime(ns) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const first = units.findIndex(([, size], i) => ns / 1e9 + 0.5 >= size || i === 2);
  const [[large, size], [small, step]] = units.slice(first);
  const n = Math.round(ns / 1e9 / step);

  return [[Math.floor(n / (size / step)), large], [n % (size / step), small]]
    .filter(([part]) => part > 0).map((pair) => pair.join(" ")).join(" ") || time(ns);
}

// So many a second. A rate of time is a percentage, of one CPU or one task.
function rate(value, unit) {
  const [n, suffix] = unit === "ns" ? [100 * value, "%"] : [value, "/s"];

  if (!known(value))
    return null;
  // What happened at all never reads as none.
  return (n > 0 && n < 9.95 ? n.toFixed(Math.max(1, Math.ceil(Math.log10(0.95 / n)))) :
    count(Math.round(n))) + suffix;
}

function difference(after, before) {
  if (!known(after) || !known(before))
    return null;
  return (after > before ? "+" : "") + time(after - before);
}

function percent(part, whole) {
  return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

// A part that is there at all never reads as none.
function shareOf(part, whole) {
  return part > 0 && part < whole / 2000 ? "under 0.1%" : percent(part, whole);
}

function count(n, noun) {
  return n.toLocaleString("en") + (noun ? ` ${noun}${n === 1 ? "" : "s"}` : "");
}

// In UTC, so that all who read the page see the same.
function date(boot) {
  if (!known(boot.realtime_ns))
    return null;
  return `${new Date(boot.realtime_ns / 1e6).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

function median(values) {
  const sorted = values.filter(known).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;

  return sorted.length ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : null;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, value ?? 0), 0);
}

// Of one phase, or with no name of them all.
function phaseTime(boot, name) {
  const phases = boot.phases.filter((phase) => !name || phase.name === name);

  return phases.length ? phases.at(-1).end_ns - phases[0].start_ns : null;
}

function shortId(boot) {
  return boot.boot_id.slice(0, 8);
}

function hasLoss(boot) {
  return boot.gaps.some((gap) => gap.loss);
}

// A unit can be a culprit in both of its phases.
function culpritName({ kind, culprit, phase, cause, unit }) {
  const name = cause ? cause + (unit && unit !== cause ? ` in ${unit}` : "") : culprit;

  if (kind === "phase")
    return `the ${phase} phase`;
  return (kind === "unit" || cause) && phase === "initrd" ? `${name} (initrd)` : name;
}

// A finding as one about the initcall, module or unit that its cause is part of, if it has one.
function hostOf(finding) {
  return { kind: finding.host_kind, culprit: finding.culprit, phase: finding.phase };
}

// Of a finding, or of one of its effects.
function isAboutCpu({ metric }) {
  return metric.includes("_cpu_");
}

// The last candidate's initcalls, modules and units, each with its `phase` and any `finding`.
function ownersOf(group) {
  return group.blame.flatMap((phase) => phase.owners.map((row) => {
    const owner = { ...row, phase: phase.name };

    owner.finding = group.check.findings.find((finding) => isCulprit(owner, finding));
    // Init runs the built-in initcalls one by one, so it says nothing that one is critical.
    owner.critical &&= owner.kind !== "initcall";
    return owner;
  }));
}

function isCulprit(owner, finding) {
  const { kind, culprit, phase } = hostOf(finding);

  if (owner.kind === "cause")
    return owner.name === finding.cause && owner.cause_kind === finding.cause_kind &&
      owner.unit === finding.unit && owner.phase === phase;
  if (kind === "initcall" && owner.kind === "module")
    return owner.initcall === culprit && owner.name === culprit;
  return kind === owner.kind && culprit === owner.name &&
    (kind !== "unit" || phase === owner.phase);
}

// Only units are watched for more than their time running.
function hasTaskTime(owner, key) {
  return owner.kind === "unit" || key === "running_ns";
}

// One of TASK_TIMES.
function taskTime(owner, key) {
  return owner.partial && known(owner[key]) ? `≥ ${time(owner[key])}` : time(owner[key]);
}

function hasPathShares({ blame }) {
  return blame.some((phase) => known(phase.path_since_ns));
}

// What a `critical` owner is on.
function criticalName(group) {
  return `the critical ${hasPathShares(group) ? "path" : "chain"}`;
}

function theLastBoot({ latest }) {
  return ["The last boot, ", literal(shortId(latest))];
}

function isUnfinished(owner) {
  return known(owner.start_ns) && !known(owner.duration_ns);
}

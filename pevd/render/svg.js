// SPDX-License-Identifier: GPL-2.0
// Zoom and search for the boxes that svg.c draws.
"use strict";

const MIN_LABELLED = 24; // pixels
const MIN_VISIBLE = 0.2;

const root = document.documentElement;
const area = document.getElementById("boxes");
const details = document.getElementById("details");

const boxes = Array.from(area.children, (element) => {
	const [row, start, weight] = element.dataset.box.split(" ").map(Number);
	const name = element.querySelector("text").textContent;
	return { element, name, row, start, weight, end: start + weight };
});
const boxOf = new Map(boxes.map((box) => [box.element, box]));
const all = boxes[0];
const fromLeft = boxes.slice(1).sort((a, b) => a.start - b.start || a.row - b.row);
let zoomed = all;

function html(parent, tag, properties) {
	const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
	return parent.appendChild(Object.assign(element, properties));
}

// The controls are made here, so that a picture without scripts has none.
const holder = root.appendChild(document.createElementNS(root.namespaceURI, "foreignObject"));
for (const [name, value] of Object.entries({ x: "45%", y: 6, width: "54%", height: 32 }))
	holder.setAttribute(name, value);
const controls = html(holder, "div", { id: "controls" });
const matched = html(controls, "span", { id: "matched" });
const whole = html(controls, "span", { id: "whole", textContent: "of the whole" });
const input = html(controls, "input", { id: "search", type: "search", placeholder: "Search ( / )" });
const reset = html(controls, "button", { id: "reset", textContent: "Reset zoom" });

function zoom(target) {
	const pixels = area.width.baseVal.value;

	zoomed = target;
	reset.disabled = target === all;
	whole.hidden = target === all || !input.value;
	if (target.weight === 0)
		return;

	for (const { element, row, start, end } of boxes) {
		const left = Math.max(start, target.start);
		const share = (Math.min(end, target.end) - left) / target.weight;

		if (element.classList.toggle("hidden", share * pixels < MIN_VISIBLE))
			continue;
		element.classList.toggle("narrow", share * pixels < MIN_LABELLED);
		element.classList.toggle("below", row < target.row);
		element.setAttribute("x", `${(100 * (left - target.start)) / target.weight}%`);
		element.setAttribute("width", `${100 * share}%`);
	}
}

// In either case. Names are full of brackets and plus signs, so the text also matches as it stands.
function matcher(text) {
	const hasText = (name) => name.toLowerCase().includes(text.toLowerCase());

	try {
		const pattern = new RegExp(text, "i");
		return (name) => hasText(name) || pattern.test(name);
	} catch {
		return hasText;
	}
}

function search(text) {
	const matches = text ? matcher(text) : () => false;
	let weight = 0;
	let covered = 0;

	for (const box of fromLeft) {
		// A match above another match is already counted.
		if (box.element.classList.toggle("match", matches(box.name)) && box.start >= covered) {
			weight += box.weight;
			covered = box.end;
		}
	}

	whole.hidden = zoomed === all || !text;

	const percent = (100 * weight) / (all.weight || 1);
	const share = percent > 0 && percent < 0.05 ? "under 0.1" : percent.toFixed(1);
	matched.textContent = text && `Matched ${share}%`;
}

area.addEventListener("click", (event) => zoom(boxOf.get(event.target.parentNode) ?? zoomed));
area.addEventListener("mouseover", (event) => {
	details.textContent = event.target.parentNode.querySelector("title").textContent;
});
area.addEventListener("mouseout", () => (details.textContent = ""));
reset.addEventListener("click", () => zoom(all));
input.addEventListener("input", () => search(input.value));
window.addEventListener("resize", () => zoom(zoomed));
window.addEventListener("keydown", (event) => {
	if (event.key === "Escape") {
		search((input.value = ""));
		zoom(all);
	} else if (event.key === "/" && event.target !== input) {
		event.preventDefault();
		input.focus();
	}
});

root.setAttribute("width", "100%");
zoom(all);

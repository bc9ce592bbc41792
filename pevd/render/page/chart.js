// SPDX-License-Identifier: GPL-2.0
// What the charts share: axes, labels, the tooltip and the keyboard.
"use strict";

const CHARACTER_WIDTH = 7.3; // pixels, of charts.css's monospace
const LONG_CHART = 64; // rows, from which on a chart scrolls by itself
const NARROW_CHART = 600; // pixels, below which a chart has no room for labels at its sides
const LEAST_CHART = 240; // pixels, below which a chart scrolls sideways

function chartWidth(element) {
  return Math.max(element.clientWidth, LEAST_CHART);
}

function howToZoom(item, other = "") {
  return matchMedia("(hover: none) and (pointer: coarse)").matches ?
    `Tap ${item} for its figures. Tap it again${other} to zoom.` :
    `Click ${item}${other} to zoom; Esc zooms out.`;
}

// About `n` round times from `from` to `to`, each with its label.
function ticks(from, to, n) {
  const rough = Math.max((to - from) / n, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const reach = Math.max(Math.abs(from), Math.abs(to));
  const [size, unit] = reach >= 1e9 ? [1e9, "s"] : reach >= 1e6 ? [1e6, "ms"] : [1e3, "us"];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step)));
  const first = Math.ceil(from / step);

  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step)
    .map((at) => ({ at, label: at === 0 ? "0" : `${(at / size).toFixed(digits)} ${unit}` }));
}

// As much of a name as fits.
function fit(text, pixels) {
  const characters = Array.from(text.slice(0, 2 * pixels));
  let room = Math.floor(pixels / CHARACTER_WIDTH);
  const end = characters.findIndex((c) => (room -= c >= "\u2e80" ? 2 : 1) < 0);

  if (end < 0 && text.length <= 2 * pixels)
    return text;
  return end < 3 ? "" : `${characters.slice(0, end - 1).join("")}…`;
}

// Calls `draw` whenever the element's width has changed, a frame later so that drawing may resize.
function onResize(element, draw) {
  let width = element.clientWidth;

  new ResizeObserver(() => requestAnimationFrame(() => {
    if (width !== (width = element.clientWidth))
      draw();
  })).observe(element);
}

const tip = {
  element: document.getElementById("tip"),

  show(content, x, y) {
    const { clientWidth, clientHeight } = document.documentElement;

    fill(this.element, content).hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.element;
    const top = y + 18 + height > clientHeight ? y - height - 18 : y + 18;

    this.element.style.left = `${Math.max(0, Math.min(x + 12, clientWidth - width - 8))}px`;
    this.element.style.top = `${Math.max(0, top)}px`;
  },

  hide() {
    this.element.hidden = true;
  },
};

// The items of a chart, which a pointer or the arrow keys inspect. It is one stop for the tab key.
// A finger cannot hover, so its first tap on an item shows the tooltip, and the next is the click.
//
//   describe(item)          the tooltip
//   activate(item)          on a click, Enter or space
//   neighbour(item, key)    where an arrow key leads; by default along the order of add()
class Items {
  constructor(holder, { describe, activate, neighbour }) {
    const itemAt = (event) => this.items.get(event.target.closest(".item"));
    const along = (item, key) => {
      const all = [...this.elements.keys()];
      return all[all.indexOf(item) + (key === "ArrowUp" || key === "ArrowLeft" ? -1 : 1)];
    };

    Object.assign(this, { holder, describe });
    this.clear();
    setAttributes(holder, {
      pointermove: (event) => itemAt(event) && !event.buttons ?
        tip.show(describe(itemAt(event)), event.clientX, event.clientY) : tip.hide(),
      pointerdown: (event) => {
        this.isTouch = event.pointerType !== "mouse";
        this.tapped = tip.element.hidden ? null : this.tapped;
      },
      pointerleave: () => tip.hide(),
      focusout: () => tip.hide(),
      focusin: (event) => itemAt(event) && this.arrive(itemAt(event)),
      click: (event) => {
        const item = itemAt(event);

        if (item && this.isTouch && (item !== this.tapped || !activate))
          tip.show(describe((this.tapped = item)), event.clientX, event.clientY);
        else if (item)
          activate?.(item);
      },
      keydown: (event) => {
        const item = itemAt(event);

        if (item && event.key.startsWith("Arrow") && !event.altKey)
          this.focus((neighbour ?? along)(item, event.key));
        else if (item && activate && (event.key === "Enter" || event.key === " "))
          activate(item);
        else
          return;
        event.preventDefault();
      },
    });
  }

  // Draws anew with `draw`, and leaves the focus on the item that had it, or else the first.
  redraw(draw) {
    const hadFocus = this.holder.contains(document.activeElement);
    const focused = this.items.get(document.activeElement);

    this.clear();
    draw();
    tip.hide();
    if (hadFocus)
      (this.elements.get(focused) ?? this.stop)?.focus({ preventScroll: true });
  }

  clear() {
    Object.assign(this, { items: new Map(), elements: new Map(), stop: null, tapped: null });
  }

  add(item, label, element) {
    element.classList.add("item");
    setAttributes(element, { role: "img", "aria-label": label, tabindex: this.stop ? -1 : 0 });
    this.stop ??= element;
    this.items.set(element, item);
    this.elements.set(item, element);
    return element;
  }

  focus(item) {
    this.elements.get(item)?.focus();
  }

  arrive(item) {
    const element = this.elements.get(item);

    this.stop.setAttribute("tabindex", -1);
    (this.stop = element).setAttribute("tabindex", 0);
    if (!element.matches(":focus-visible"))
      return;

    element.scrollIntoView({ block: "nearest" });
    const box = (element.querySelector(".bar") ?? element).getBoundingClientRect();
    tip.show(this.describe(item), box.left, box.top + Math.min(box.height, 20) / 2);
  }
}

// SPDX-License-Identifier: GPL-2.0
// Elements and controls. Strings only ever become text nodes, so no name can be markup.
"use strict";

// Children may be nested lists. Those that are null or false are left out, as are such attributes.
function fill(element, ...children) {
  const content = document.createDocumentFragment();

  for (const child of children.flat(Infinity))
    if (known(child) && child !== false)
      content.append(child);
  element.replaceChildren(content);
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function")
      element.addEventListener(name, value);
    else if (known(value) && value !== false)
      element.setAttribute(name, value);
  return element;
}

// A selector is a tag and its classes, as in "p.note". A function listens to the event of its name.
function build(namespace, selector, attributes, children) {
  const [tag, ...classes] = selector.split(".");
  const element = setAttributes(document.createElementNS(namespace, tag), attributes);

  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}

function html(selector, attributes = {}, ...children) {
  return build("http://www.w3.org/1999/xhtml", selector, attributes, children);
}

function svg(selector, attributes = {}, ...children) {
  return build("http://www.w3.org/2000/svg", selector, attributes, children);
}

// Text from the system. It is isolated, so that right-to-left text in it moves nothing around it.
function literal(text) {
  return known(text) ? html("bdi.literal", { dir: "ltr" }, text) : unknown();
}

function unknown() {
  return html("span.unknown", {}, "unknown");
}

function button(label, click) {
  return html("button", { type: "button", click }, label);
}

// Buttons of which at most one is pressed. `options` are pairs of a value and its label.
function choice(label, options, choose) {
  const buttons = options.map(([value, text]) => button(text, () => choose(value)));
  const element = html("span.choice", { role: "group", "aria-label": label }, buttons);
  const show = (chosen) =>
    options.forEach(([value], i) => buttons[i].setAttribute("aria-pressed", value === chosen));

  return { element, show };
}

function menu(label, options, choose) {
  const select = html("select", { change: () => choose(options[select.selectedIndex][0]) },
    options.map(([, text]) => html("option", {}, text)));
  const show = (chosen) => (select.selectedIndex = options.findIndex(([v]) => v === chosen));

  return { element: html("label", {}, label, " ", select), show };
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

// `search` gets a test for names, or null while the box is empty.
function searchBox(label, search) {
  const input = html("input", { type: "search", placeholder: label, "aria-label": label,
    input: () => search(input.value ? matcher(input.value) : null) });

  return input;
}

// `rows` are pairs of a term and its value. Those that are false are left out.
function facts(rows) {
  return html("dl", {}, rows.filter(Boolean).map(([term, value]) =>
    [html("dt", {}, term), html("dd", {}, value ?? unknown())]));
}

// The first items, and the others behind a control.
function shortList(items, limit, more = `${count(items.length - limit)} more`) {
  const list = (some) => html("ul", {}, some.map((item) => html("li", {}, item)));

  if (items.length <= limit + 1)
    return items.length > 0 && list(items);
  return [list(items.slice(0, limit)),
    html("details", {}, html("summary", {}, more), list(items.slice(limit)))];
}

// `entries` are pairs of a swatch's classes and its meaning.
function legend(entries) {
  return html("div.legend", {}, entries.filter(Boolean).map(([classes, text]) =>
    html("span", {}, html(`i.swatch.${classes}`), text)));
}

function section(name, title, ...children) {
  return html(`section.${name}`, { tabindex: -1 }, html("h2", {}, title), children);
}

function onEscape(target, act) {
  target.addEventListener("keydown", (event) => event.key === "Escape" && act());
}

function goTo(element) {
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

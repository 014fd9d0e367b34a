"use strict";

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);
const taskName = (app) => app.task + (app.sample === null ? "" : `@${app.sample}`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const withQuery = (path, fields) => `${path}?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
const distinct = (values) => [...new Set(values)];

/** An element. Strings among its children stay text. */
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) element.setAttribute(name, value);
  for (const child of children.flat()) element.append(child);
  return element;
}

const mark = (word) => make("span", { class: `mark ${word}` }, word);

function menu(name, title, choices) {
  const options = choices.map(([value, text]) => make("option", { value }, text));
  return make("label", {}, title, make("select", { name }, options));
}

const among = (name, title, values) => (values.length ? [menu(name, title, [["", "Any"], ...values.map((value) => [value, value])])] : []);

/** Keep a view's state in its address, so that it can be linked to and Back returns to it. */
function keepInAddress(view, query) {
  history.replaceState(null, "", `#${view}?${query}`);
  settledAddress = location.hash;
}

function followForm(form, view, draw) {
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    keepInAddress(view, query);
    draw(query);
  };
}

const ROWS_AT_ONCE = 200;
const rowLimit = (query, atOnce = ROWS_AT_ONCE) => Math.max(Number(query.get("rows")) || 0, atOnce);

function showMoreRows(view, query, draw, atOnce = ROWS_AT_ONCE) {
  query.set("rows", rowLimit(query, atOnce) + 5 * atOnce);
  keepInAddress(view, query);
  draw(query);
}

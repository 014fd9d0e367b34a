"use strict";

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);
const taskName = (app) => app.task + (app.sample === null ? "" : `@${app.sample}`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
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

/** Keep a form's state in the address, so that a view can be linked to and Back returns to it. */
function followForm(form, view, draw) {
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", `#${view}?${query}`);
    draw(query);
  };
}

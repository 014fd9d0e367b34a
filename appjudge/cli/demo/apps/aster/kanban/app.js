const COLUMNS = ["To do", "Doing", "Done"];
const cards = [
  { title: "Write brief", column: 0 },
  { title: "Book venue", column: 0 },
  { title: "Design poster", column: 1 },
  { title: "Set date", column: 2 },
];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function move(card, column) {
  if (card) card.column = column;
  render();
}

function cardView(card) {
  const view = make("div", { className: "card", draggable: true });
  const next = make("button", { textContent: "→", ariaLabel: "Move to the next column" });
  next.addEventListener("click", () => move(card, (card.column + 1) % COLUMNS.length));
  view.addEventListener("dragstart", event => event.dataTransfer.setData("text/x-card", cards.indexOf(card)));
  view.append(make("span", { textContent: card.title }), next);
  return view;
}

function render() {
  document.getElementById("board").replaceChildren(...COLUMNS.map((name, column) => {
    const own = cards.filter(card => card.column === column);
    const section = make("section");
    section.append(make("h2", { textContent: `${name} (${own.length})` }), ...own.map(cardView));
    section.ondragenter = section.ondragover = event => event.preventDefault();
    section.ondrop = event => move(cards[event.dataTransfer.getData("text/x-card")], column);
    return section;
  }));
}

document.querySelector("form").addEventListener("submit", event => {
  event.preventDefault();
  const title = document.getElementById("title").value.trim();
  document.getElementById("error").textContent = title ? "" : "Enter a title";
  if (title) cards.push({ title, column: 0 });
  event.target.reset();
  render();
});
render();

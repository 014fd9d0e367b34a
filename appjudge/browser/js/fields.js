// Puts values into fields, with the events that a person's input would send.

const { closeness, fold, isField, takesText, SUBSTRING } = api;

// How the element takes input.
api.fieldKind = (element) => {
  if (element.matches(":disabled")) return "disabled";
  if (element.readOnly) return "read-only";
  if (takesText(element) && api.reach(element).obstacle) return "covered";
  if (element.matches("select")) return "select";
  if (element.matches("input") && isField(element)) return element.type;
  return isField(element) ? "text" : "none";
};

api.focus = (element) => element.focus();
api.isChecked = (element) => element.checked;

const announce = (element) => {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
};

// Sets a slider, date or colour as its picker would. Returns the value that the field took.
api.setValue = (element, value) => {
  element.focus();
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, value);
  const taken = element.value;
  announce(element);
  return taken;
};

api.isChoice = (element) =>
  Boolean(element.closest("label, button, a, li, [role], [onclick]")) ||
  element.matches("input") ||
  api.listening.has(element) ||
  getComputedStyle(element).cursor === "pointer";

const sendKey = (element, type, key) => {
  const code = (type === "keypress" ? key : key.toUpperCase()).charCodeAt(0);
  const codes = type === "keypress" ? { charCode: code, keyCode: code } : { keyCode: /[a-z\d]/i.test(key) ? code : 0 };
  return element.dispatchEvent(
    new KeyboardEvent(type, { key, ...codes, bubbles: true, cancelable: true, composed: true }),
  );
};

// A value goes in at one stroke, so that no half of it is acted on. Returns what the field's key filter lets by.
api.beforeTyping = (element, value) => {
  element.focus();
  const passes = (key) =>
    !/[ -~]/.test(key) ||
    ((!/[a-z\d]/i.test(key) || sendKey(element, "keydown", key)) && sendKey(element, "keypress", key));
  const accepted = value.length > 100 ? value : [...value].filter(passes).join("");
  element.select ? element.select() : getSelection().selectAllChildren(element);
  return accepted;
};

let edited = null;
api.afterTyping = (element, lastKey) => {
  element ??= [document, ...api.shadowRoots].findLast((root) => root.activeElement)?.activeElement;
  if (!element || !isField(element)) return;
  api.typed.set(element, api.fieldValue(element));
  edited = element;
  if (lastKey) sendKey(element, "keyup", lastKey);
};

// `change` is sent only when a person leaves the field, which no step says in so many words.
api.commitTyping = () => {
  const [element, pending] = [edited, edited?.matches(":focus")];
  edited = null;
  if (pending) (element.blur(), element.focus());
  return Boolean(pending);
};

api.chooseOption = (element, wanted) => {
  const options = [...element.options];
  const fitting = options
    .map((option) =>
      option.disabled ? Infinity : option.value === wanted ? 0.5 : closeness(fold(option.label), fold(wanted)),
    )
    .map((near) => (near === SUBSTRING ? Infinity : near)); // Or "0%" would choose "10%".
  const best = Math.min(...fitting);
  if (best === Infinity) return { chosen: false, labels: options.map((option) => option.label.toWellFormed()) };
  element.focus();
  options[fitting.indexOf(best)].selected = true;
  announce(element);
  return { chosen: true };
};

// Works out which control a target stands for, and puts values into it with the events of a person's input.

const { closeness, fold, get, is, isField, takesText, SUBSTRING } = api;

const CODE_EDITOR = ".CodeMirror, .cm-editor, .monaco-editor, .ace_editor";
const RICH_EDITOR = "[contenteditable]:not([contenteditable=false]), .ProseMirror, .ql-editor";
const OPENER = "[role=combobox], [aria-haspopup]:not([aria-haspopup=false])";
const TOGGLE = "[role=checkbox], [role=switch], [role=menuitemcheckbox], [aria-pressed]";
const RADIO = "[type=radio], [role=radio], [role=menuitemradio]";
const GROUP = "[role=radiogroup], [role=listbox], [role=tablist]";
const BUTTON = "button, [role=button], summary, a[href]";
const FIELD = "textarea, select, input:not([type=button], [type=submit], [type=reset], [type=image], [type=hidden])";
const WIDGET = [CODE_EDITOR, RICH_EDITOR, FIELD, OPENER, TOGGLE, RADIO, GROUP, "[role=slider]"].join();

api.keepRelated = (element, key, name, ...values) => {
  const other = api[name](element, ...values);
  if (other) api.keepElement(key, other);
  return Boolean(other);
};

// Component libraries keep an unseen copy of a field for forms to read, and mark it as hidden from screen readers.
const isDrawn = (element) => {
  const { width, height } = element.getBoundingClientRect();
  if (element.ariaHidden === "true" || width <= 1 || height <= 1) return false;
  return element.checkVisibility({ visibilityProperty: true });
};

const widgetsIn = (root, selector = WIDGET) => {
  const all = [root, ...(root.shadowRoot ?? root).querySelectorAll(selector)];
  const usable = (each) => isDrawn(each) || (is(each, "[type=checkbox], [type=radio]") && each.labels.length);
  const widgets = all.filter((each) => is(each, selector) && usable(each));
  const outermost = widgets.filter((each) => !widgets.some((other) => other !== each && other.contains(each)));
  // An editor's toolbar is not what a step fills.
  const editors = outermost.filter((each) => is(each, `${CODE_EDITOR}, ${RICH_EDITOR}`));
  const hasToolbar = outermost.every((each) => editors.includes(each) || !is(each, "input, textarea"));
  return editors.length === 1 && hasToolbar ? editors : outermost;
};

const isBox = (element) => is(element, "input") && element.maxLength === 1;

// The one control in a part of the page. Radio buttons, a slider's thumbs and a code's boxes each count as one.
const soleWidget = (root, selector) => {
  const widgets = widgetsIn(root, selector);
  if (widgets.length > 1 && widgets.every((each) => is(each, RADIO))) return root;
  const areOne = widgets.every(isBox) || widgets.every((each) => each.role === "slider");
  return widgets.length === 1 || areOne ? widgets[0] : undefined;
};

// Generated forms often put a caption over a control without tying the two together.
const widgetBeside = (caption, selector) => {
  const widget = nearestWidget(caption, selector);
  // It belongs to another caption if it has a label of its own, and is one choice of several if it starts a row.
  // A label with no words only draws a switch.
  const startsARow = is(widget, "button") && is(widget.nextElementSibling, "button");
  const labels = is(widget, RADIO) ? [] : [...(widget?.labels ?? [])];
  const isLabelled = labels.some((label) => !label.contains(caption) && /[\p{L}\p{N}]/u.test(label.textContent));
  return isLabelled || (startsARow && !is(widget, OPENER)) ? undefined : widget;
};

const nearestWidget = (caption, selector) => {
  for (let at = caption, climbs = 0; climbs < 3 && at.parentElement && at !== document.body; climbs++) {
    const next = at.nextElementSibling && soleWidget(at.nextElementSibling, selector);
    if (next) return next;
    at = at.parentElement;
    if (at !== document.body && widgetsIn(at, selector).length) return soleWidget(at, selector);
  }
};

// An editor or a picker hides the field that it was made from, and is placed next to it.
const visibleReplacement = (field) => {
  const [before, after] = [field.previousElementSibling, field.nextElementSibling];
  if (is(field, "[type=checkbox], [type=radio], select"))
    return field.ariaHidden === "true" && is(before, "button") && is(before, WIDGET) ? before : field;
  const editors = widgetsIn(field.parentElement ?? field, `${CODE_EDITOR}, ${RICH_EDITOR}`);
  if (is(after, CODE_EDITOR) || (after && after === field._flatpickr?.altInput)) return after;
  return editors.length === 1 && field.parentElement !== document.body ? editors[0] : field;
};

const respondsToClicks = (element) =>
  Boolean(element.onclick) || api.listening.has(element) || getComputedStyle(element).cursor === "pointer";

api.isLabel = (element) => Boolean(element.closest("label, legend"));

api.widgetOf = (named, beside = true) => {
  const element = named.closest("label")?.control && !named.closest(WIDGET) ? named.closest("label").control : named;
  const editor = element.closest(CODE_EDITOR) ?? element.closest(RICH_EDITOR);
  if (editor) return editor;
  if (isField(element)) return isDrawn(element) ? element : visibleReplacement(element);
  const control = element.closest(`${BUTTON}, ${OPENER}, ${TOGGLE}, ${RADIO}, [role=slider]`);
  if (control) return is(element, GROUP) ? element : control;
  const inner = soleWidget(element);
  if (inner || !beside || (respondsToClicks(element) && !api.isLabel(element))) return inner ?? element;
  const tied = element.htmlFor && element.getRootNode().getElementById(element.htmlFor);
  if (tied && !tied.contains(element)) return api.widgetOf(tied, false);
  return widgetBeside(element) ?? (api.isLabel(element) ? widgetBeside(element, BUTTON) : null) ?? element;
};

// The part of an editor that takes the keys.
const inputOf = (element) => {
  const editor = element.closest(CODE_EDITOR);
  if (!editor) return element;
  const inputs = [".cm-content, .native-edit-context, .inputarea, .ace_text-input", "textarea, [contenteditable]"];
  return inputs.map((selector) => editor.querySelector(selector)).find(Boolean) ?? element;
};

// The controls like this one that stand together with it.
const rowOf = (element, belongs) => {
  let row = [element];
  for (let at = element.parentElement, climbs = 0; at && climbs < 3; at = at.parentElement, climbs++) {
    const widgets = widgetsIn(at);
    if (!widgets.every(belongs) || !widgets.includes(element)) break;
    row = widgets;
    if (element.role === "slider" && at.offsetWidth + at.offsetHeight > 4 * element.offsetWidth) break;
  }
  return row;
};
const partsOf = (element) => {
  const row = rowOf(element, isBox(element) ? isBox : (each) => each.role === "slider");
  return row.slice(row.indexOf(element));
};
api.countParts = (element) => partsOf(element).length;
api.part = (element, index) => partsOf(element)[index];

// What sort of control the element is, and why it cannot take input now, if it cannot.
api.describeField = (element) => {
  const input = inputOf(element);
  const kinds = [
    [CODE_EDITOR, "code"],
    [RICH_EDITOR, "rich text"],
    ["select", "select"],
    ["textarea", "text"],
    [FIELD, isBox(element) ? "boxes" : element.type],
    ["[role=slider]", "slider"],
    [RADIO, "radio"],
    [TOGGLE, "checkbox"],
    [GROUP, "group"],
    [`${OPENER}, ${BUTTON}`, "opener"],
    ["*", soleWidget(element) === element ? "group" : respondsToClicks(element) ? "opener" : "none"],
  ];
  const kind = kinds.find(([selector]) => is(element, selector))[1];
  const isLocked =
    input.readOnly ||
    input.ariaReadOnly === "true" ||
    input.contentEditable === "false" ||
    element.CodeMirror?.getOption("readOnly");
  let obstacle = null;
  if (is(element, ":disabled, [aria-disabled=true], [data-disabled='']")) obstacle = "disabled";
  else if (takesText(element) && !isDrawn(element) && !element.checkVisibility()) obstacle = "hidden";
  else if ((takesText(element) || kind === "code") && api.reach(element).obstacle) obstacle = "covered";
  else if (isLocked) obstacle = "read-only";
  return { kind, obstacle };
};

api.saysItOpens = (element) => is(element, OPENER);
api.isEmbeddedEditor = (element) => is(element, "iframe") || Boolean(element.querySelector("iframe"));

// An editor keeps its own caret. In any other field, typing goes on from the end of what is there.
api.focus = (element) => {
  const input = inputOf(element);
  const hadCaret = is(input, ":focus") || input.contains(getSelection().anchorNode);
  input.focus();
  if (element.isContentEditable && !hadCaret && !element.closest(CODE_EDITOR)) {
    getSelection().selectAllChildren(element);
    getSelection().collapseToEnd();
  }
};

api.isChecked = (element) => element.checked ?? (element.ariaChecked ?? element.ariaPressed) === "true";

// A restyled checkbox is clicked through its label.
api.handle = (element) => (isDrawn(element) ? element : ([...(get(element, "labels") ?? [])].find(isDrawn) ?? element));

api.isDraggableAt = (x, y) => Boolean(document.elementFromPoint(x, y)?.closest("[draggable=true]"));

const announce = (element) => {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
};

// Sets a slider, date or colour as its picker would. Returns the value that the field took, or null if it refused.
api.setValue = (element, value) => {
  const before = element.value;
  const set = (text) => Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, text);
  element.focus();
  set(value);
  const taken = element.value;
  if (value && !taken) return (set(before), null);
  announce(element);
  return taken;
};

// A slider's value and range, and how far on the screen its thumb is from where `wanted` would be.
api.readSlider = (thumb, wanted) => {
  const [now, least, most] = [thumb.ariaValueNow, thumb.ariaValueMin ?? 0, thumb.ariaValueMax ?? 100].map(Number);
  const isUpright = thumb.ariaOrientation === "vertical";
  const length = (element) => element.getBoundingClientRect()[isUpright ? "height" : "width"];
  let track = thumb;
  while (track.parentElement && length(track) < 3 * length(thumb) && length(thumb) < 60) track = track.parentElement;
  const [box, own] = [track.getBoundingClientRect(), thumb.getBoundingClientRect()];
  const share = Math.min(Math.max((wanted - least) / (most - least), 0), 1) || 0;
  const offset = isUpright
    ? [0, box.bottom - share * box.height - (own.top + own.height / 2)]
    : [box.left + share * box.width - (own.left + own.width / 2), 0];
  return { now, least, most, offset };
};

const sendKey = (element, type, key) => {
  const code = (type === "keypress" ? key : key.toUpperCase()).charCodeAt(0);
  const codes = type === "keypress" ? { charCode: code, keyCode: code } : { keyCode: /[a-z\d]/i.test(key) ? code : 0 };
  return element.dispatchEvent(
    new KeyboardEvent(type, { key, ...codes, bubbles: true, cancelable: true, composed: true }),
  );
};

// A value is entered all at once, so that the app never acts on half of it.
// Returns what the field's key filter accepts, or null if the field is a mask that has written the keys in by itself.
api.beforeTyping = (element, value) => {
  element.focus();
  element.select();
  const before = element.value;
  const passes = (key) =>
    !/[ -~]/.test(key) ||
    ((!/[a-z\d]/i.test(key) || sendKey(element, "keydown", key)) && sendKey(element, "keypress", key));
  const accepted = value.length > 100 ? value : [...value].filter(passes).join("");
  if (accepted !== value && element.value !== before) return null;
  element.select();
  return accepted;
};

// Returns whether the editor took the text. One that leaves pasting to the browser does not.
api.pasteInto = (editor, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const options = { clipboardData, bubbles: true, cancelable: true, composed: true };
  return !inputOf(editor).dispatchEvent(new ClipboardEvent("paste", options));
};

const focused = () => [document, ...api.shadowRoots].findLast((root) => root.activeElement)?.activeElement;
api.isTypingInAField = () => Boolean(focused() && (takesText(focused()) || focused().editContext));

let composed = null;
addEventListener(
  "input",
  (event) => (composed = event.isComposing ? [event.composedPath()[0], event.composedPath()[0].value] : null),
  true,
);
api.rewroteComposition = () => {
  const [field, value] = composed ?? [];
  composed = null;
  return Boolean(field) && (field !== focused() || field.value !== value);
};

// Returns what the field now holds.
let edited = null;
api.afterTyping = (element, lastKey) => {
  element = element ? inputOf(element) : focused();
  if (!element || !isField(element)) return;
  api.typed.set(element, api.fieldValue(element));
  edited = element;
  if (lastKey) sendKey(element, "keyup", lastKey);
  return api.fieldValue(element).toWellFormed();
};

// `change` is sent only when a person leaves the field, which no step says in so many words.
api.commitTyping = () => {
  const [element, pending] = [edited, is(edited, ":focus")];
  edited = null;
  if (pending) (element.blur(), element.focus());
  return Boolean(pending);
};

// The best of some options, each a {label, value}. A part of a word is no match, or "0%" would choose "10%".
api.bestOption = (options, wanted) => {
  const distance = ({ label, value }) => (value === wanted ? 0.5 : closeness(fold(label), fold(wanted)));
  const fitting = options.filter((option) => distance(option) < SUBSTRING);
  return fitting.sort((a, b) => distance(a) - distance(b) || a.disabled - b.disabled)[0];
};

api.chooseOption = (element, wanted) => {
  const options = [...element.options];
  const best = api.bestOption(options, wanted);
  if (best && !is(best, ":disabled")) {
    element.focus();
    best.selected = true;
    announce(element);
  }
  const labels = options.map((option) => option.label.toWellFormed());
  return { labels, found: Boolean(best), disabled: is(best, ":disabled") };
};

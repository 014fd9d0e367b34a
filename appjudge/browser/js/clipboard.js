// Gives the page a clipboard of its own, since the real one is shared by every page of the browser.

const { is } = api;

const MAX_LENGTH = 1_000_000;

const execCommand = Document.prototype.execCommand;
const held = () => api.carried.clipboard ?? {};

const hold = (items) => {
  const text = items["text/plain"] ?? Object.values(items)[0] ?? "";
  if (Object.values(items).some((value) => value.length > MAX_LENGTH)) {
    return api.report("limit", "the page copied more than appjudge's clipboard holds");
  }
  api.keep("clipboard", items);
  api.report("notice", `copied to the clipboard: ${text}`);
};

// Whatever is not text is held as a data: URL.
const isText = (type) => type.startsWith("text/") || !type.startsWith("image/");
const toBlob = (type, value) =>
  new Blob([isText(type) ? value : Uint8Array.from(atob(value.split(",")[1]), (c) => c.charCodeAt(0))], { type });

const focused = () => {
  let element = document.activeElement ?? document.documentElement;
  while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
};

const send = (type, clipboardData) =>
  focused().dispatchEvent(new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }));

const mayEdit = (inputType, details) =>
  is(focused(), ":read-write") &&
  focused().dispatchEvent(
    new InputEvent("beforeinput", { inputType, ...details, bubbles: true, cancelable: true, composed: true }),
  );

const selected = () => {
  const field = focused();
  if (field.type === "password") return {};
  if (field.selectionEnd > field.selectionStart) {
    return { "text/plain": field.value.slice(field.selectionStart, field.selectionEnd) };
  }
  const selection = getSelection();
  if (!String(selection)) return {};
  const holder = document.implementation.createHTMLDocument().body;
  holder.append(selection.getRangeAt(0).cloneContents());
  return { "text/plain": String(selection), ...(holder.children.length && { "text/html": holder.innerHTML }) };
};

const copy = (type) => {
  const data = new DataTransfer();
  const isLeftToUs = send(type, data);
  if (isLeftToUs && type === "cut" && !is(focused(), ":read-write")) return;
  const items = isLeftToUs ? selected() : Object.fromEntries(data.types.map((each) => [each, data.getData(each)]));
  if (!Object.keys(items).length) return;
  hold(items);
  if (isLeftToUs && type === "cut" && mayEdit("deleteByCut")) execCommand.call(document, "delete");
};

const paste = () => {
  const { "text/plain": text, "text/html": html } = held();
  const data = new DataTransfer();
  for (const [type, value] of Object.entries(held())) {
    if (isText(type)) data.setData(type, value);
    else data.items.add(new File([toBlob(type, value)], type.replace("/", "."), { type }));
  }
  if (!send("paste", data) || !(text || html)) return;
  const isRich = focused().isContentEditable;
  if (!mayEdit("insertFromPaste", isRich ? { dataTransfer: data } : { data: text })) return;
  if (isRich && html) execCommand.call(document, "insertHTML", false, html);
  else if (text) execCommand.call(document, "insertText", false, text);
};

const commands = { copy: () => copy("copy"), cut: () => copy("cut"), paste };

// The browser still decides which keys copy and paste, and the app may still prevent them.
for (const [type, command] of Object.entries(commands)) {
  const replace = (event) => {
    if (!event.isTrusted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    command();
  };
  addEventListener(type, replace, true);
}

Document.prototype.execCommand = function (name, ...rest) {
  const command = String(name).toLowerCase();
  if (!Object.hasOwn(commands, command)) return execCommand.call(this, name, ...rest);
  commands[command]();
  return true;
};

api.pasteIfFocused = () => {
  const hasFocus = top === globalThis || document.hasFocus();
  if (hasFocus) paste();
  return hasFocus;
};

if (navigator.clipboard) {
  Object.assign(navigator.clipboard, {
    readText: async () => held()["text/plain"] ?? "",
    writeText: async (text) => hold({ "text/plain": String(text) }),
    read: async () => {
      const blobs = Object.entries(held()).map(([type, value]) => [type, toBlob(type, value)]);
      return blobs.length ? [new ClipboardItem(Object.fromEntries(blobs))] : [];
    },
    write: async ([item]) => {
      const items = {};
      for (const type of item.types) {
        const blob = await item.getType(type);
        items[type] = isText(type) ? await blob.text() : `data:${type};base64,${await api.base64(blob)}`;
      }
      hold(items);
    },
  });
}

// Hands the page a file: through the chooser that a click opens, or by dropping it.
//
// The chooser is noticed here, and not by Playwright, whose event may take any amount of real time to arrive.

const { is } = api;

const FILE_INPUT = "input[type=file]";

let offer = null;

const noticeChooser = (event) => {
  const [input] = event.composedPath();
  if (offer && is(input, FILE_INPUT)) Object.assign(offer, { input, event });
};
addEventListener("click", noticeChooser, true);

// A click on an input that is not in the document never reaches the window.
for (const name of ["click", "dispatchEvent", "showPicker"]) {
  const native = HTMLInputElement.prototype[name];
  HTMLInputElement.prototype[name] = function (...values) {
    if (offer && this.type === "file" && name === "showPicker") offer.input = this;
    else if (offer && this.type === "file") this.addEventListener("click", noticeChooser, { once: true });
    return native.apply(this, values);
  };
}

const handleOf = (file) => ({
  kind: "file",
  name: file.name,
  getFile: async () => file,
  queryPermission: async () => "granted",
  requestPermission: async () => "granted",
  createWritable: async () => {
    const parts = [];
    return {
      write: async (part) => void parts.push(part.type === "write" ? part.data : part),
      close: async () => void (file = new File(parts, file.name, { type: file.type })),
    };
  },
});

if (globalThis.showOpenFilePicker) {
  globalThis.showOpenFilePicker = async () => {
    api.report("notice", "a file chooser opened");
    if (!offer) throw new DOMException("The user aborted a request.", "AbortError");
    offer.taken = true;
    return [handleOf(offer.file)];
  };
}

const transferOf = (file) => {
  const transfer = new DataTransfer();
  transfer.items.add(file);
  return transfer;
};

api.offerFile = (name, type, base64) => {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  offer = { file: new File([bytes], name, { type, lastModified: Date.now() }) };
};
api.withdrawFile = () => void (offer = null);

const accepts = (input, { name, type }) =>
  !input.accept.trim() ||
  input.accept
    .toLowerCase()
    .split(",")
    .map((kind) => kind.trim().replace(/\*(\/\*)?$/, ""))
    .some((kind) => (kind.startsWith(".") ? name.toLowerCase().endsWith(kind) : type.startsWith(kind)));

// Returns a remark.
api.giveFile = (input) => {
  const { file } = offer;
  const remark = accepts(input, file) ? "" : `the chooser suggests only ${input.accept}, and was overridden`;
  input.files = transferOf(file).files;
  for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return remark;
};

// Returns a remark if a chooser has opened since the file was offered.
api.answerChooser = () => {
  if (offer?.taken) return "";
  if (offer?.input && !offer.event?.defaultPrevented) return api.giveFile(offer.input);
};

// The file input that the element is, or is the caption of. A button must open the chooser by itself.
api.fileInputOf = (element) => {
  if (is(element, FILE_INPUT)) return element;
  const widget = element.closest("label")?.control ? null : api.widgetOf(element);
  return is(widget, FILE_INPUT) && widget;
};
api.isDisabledInput = (element) => is(element.closest("label")?.control ?? element, ":disabled");

// A file that a script made has no entry on disk, which libraries ask for in order to tell it from a folder.
const giveEntries = (file) => {
  const entry = { isFile: true, isDirectory: false, name: file.name, fullPath: `/${file.name}` };
  DataTransferItem.prototype.webkitGetAsEntry = function () {
    return this.kind === "file" ? { ...entry, file: (callback) => callback(file) } : null;
  };
  DataTransferItem.prototype.getAsFileSystemHandle = async function () {
    return this.kind === "file" ? handleOf(file) : null;
  };
};

// Sends one event of a drag to what lies under the middle of the element. Returns whether the page accepted it.
api.dragFile = (element, type) => {
  giveEntries(offer.file);
  if (element.isConnected) {
    const box = element.getBoundingClientRect();
    offer.place = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
  }
  const under = element.getRootNode().elementFromPoint?.(offer.place.clientX, offer.place.clientY);
  const receiver = under ?? document.elementFromPoint(offer.place.clientX, offer.place.clientY) ?? element;
  const options = { ...offer.place, bubbles: true, cancelable: true, composed: true };
  return !receiver.dispatchEvent(new DragEvent(type, { ...options, dataTransfer: transferOf(offer.file) }));
};

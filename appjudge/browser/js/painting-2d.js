// The queue of a 2D canvas. Calls start to wait when the whole canvas is cleared or filled, which also discards the
// paint that was waiting. Meanwhile a twin context of one pixel has the present state. It answers the app's questions,
// and throws the errors that the real one would.

const PAINTS = /^(clearRect|fillRect|strokeRect|fill|stroke|fillText|strokeText|drawImage)$/;
const PATHS = /^(beginPath|closePath|moveTo|lineTo|\w+CurveTo|arc|arcTo|ellipse|rect|roundRect)$/;
const STATES = /^(save|restore|reset|clip|scale|rotate|translate|transform|(re)?setTransform|setLineDash)$/;
const QUESTIONS = /^(getTransform|getLineDash)$/;
const STATELESS = /^(create(\w+Gradient|ImageData)|getContextAttributes|isContextLost)$/;
const TEXT_STATE =
  "font textAlign textBaseline direction letterSpacing wordSpacing fontKerning fontStretch fontVariantCaps textRendering";
// These values depend on the page's styles at the time of the call.
const RELATIVE = /currentcolor|(var|url)\(/i;
const ABSOLUTE_FONT = /^(?!.*(bolder|lighter))[\w\s.-]*?\d(px|pt)\b/i;

const prototype = CanvasRenderingContext2D.prototype;
const native = Object.getOwnPropertyDescriptors(prototype);
const get = (context, name) => native[name].get.call(context);
const later = queueMicrotask.bind(globalThis);
const queues = new WeakMap();
const users = new WeakMap(); // For each gradient, pattern and path, the queues that have been given it.
const stops = new WeakMap(); // The colours of each gradient that leaves no part of the plane out.

const getContext = api.nativeGetContext;
const onePixel = () => {
  const canvas = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas");
  return getContext.call(Object.assign(canvas, { width: 1, height: 1 }), "2d");
};

let palette;
const isOpaque = (style) => {
  if (typeof style === "string") return style[0] === "#";
  const colours = stops.get(style) ?? [];
  const asStyle = (colour) => {
    for (const each of ["transparent", colour]) native.fillStyle.set.call((palette ??= onePixel()), each);
    return get(palette, "fillStyle");
  };
  return colours.length > 0 && colours.map(asStyle).every(isOpaque);
};

class Queue extends api.PaintQueue {
  twin = onePixel();
  depth = 0; // Of `save`.
  clippedAt = Infinity; // The depth of the first clip that is in effect.
  movedAt = Infinity; // The same for the transforms that the browser has yet to round.
  isPainting = false; // Whether the present task has asked for paint.
  hasRoundedFont = false; // Whether it was given a size that `font` does not give back exactly.
  readers = new Set(); // The queues in which a `drawImage` of this canvas waits.

  constructor(context) {
    super(context.canvas);
    this.context = context;
  }

  covers(name, [x, y, width, height]) {
    const { twin, context } = this;
    if (this.clippedAt < Infinity || !Number.isFinite(x + y + width + height)) return false;
    const { a, b, c, d, e, f } = native.getTransform.value.call(twin);
    // Far beyond the canvas, the browser's arithmetic is coarser than ours.
    const spans = (from, to, size) =>
      Math.min(from, to) <= 0 && Math.max(from, to) >= size && Math.abs(from - to) < 1e6;
    if (b || c || !spans(a * x + e, a * (x + width) + e, context.canvas.width)) return false;
    if (!spans(d * y + f, d * (y + height) + f, context.canvas.height)) return false;
    const isPlain = () =>
      get(twin, "globalAlpha") === 1 &&
      get(twin, "globalCompositeOperation") === "source-over" &&
      get(twin, "filter") === "none";
    return name === "clearRect" || (isPlain() && isOpaque(get(twin, "fillStyle")));
  }

  discardPaint() {
    const calls = this.calls ?? [];
    // Only a clip can outlast the path from which it was made.
    const hasClip = calls.some(({ name }) => name === "clip");
    const pathStart = hasClip ? 0 : calls.findLastIndex(({ name }) => name === "beginPath");
    const rounding = calls.findLastIndex(({ name }) => name === "round");
    const kept = calls.filter((call, at) => {
      return call.name === "round" ? at === rounding : !call.paint && !(call.path && at < pathStart);
    });
    if (rounding >= 0) calls[rounding].values = [true];
    this.run(kept.splice(0, rounding > 0 ? kept.indexOf(calls[rounding]) : kept.length));
    this.frames = [];
    this.hold(kept);
  }

  // The browser multiplies transforms in single precision, and starts again from the exact product after each task that
  // paints. A transform that outlasts its task needs that too, or the edges of shapes would be shaded differently.
  endTask = () => {
    if (this.movedAt < Infinity) this.calls?.push({ method: this.round, owner: this, values: [], name: "round" });
    [this.isPainting, this.movedAt] = [false, Infinity];
  };

  // Reading a canvas on which something has been painted has the same effect as the end of a task.
  round(isOverwritten) {
    const calls = isOverwritten ? [["save"], ["resetTransform"], ["clearRect", 0, 0, 1, 1], ["restore"]] : [];
    for (const [name, ...values] of calls) native[name].value.apply(this.context, values);
    const { canvas } = this.context;
    if (canvas.width && canvas.height) native.createPattern.value.call(this.twin, canvas, "repeat");
  }

  beforeChange() {
    if (!this.readers.size) return;
    for (const reader of this.readers) reader.flush();
    this.readers.clear();
  }

  resize(call) {
    this.beforeChange();
    call();
    native.reset.value.call(this.twin);
    this.follow("reset");
    this.hold();
  }

  follow(name) {
    switch (name) {
      case "save":
        return this.depth++;
      case "restore":
        this.depth &&= this.depth - 1;
        if (this.clippedAt > this.depth) this.clippedAt = Infinity;
        if (this.movedAt > this.depth) this.movedAt = Infinity;
        return;
      case "clip":
        return (this.clippedAt = Math.min(this.clippedAt, this.depth));
      case "scale":
      case "rotate":
      case "translate":
      case "transform":
        return (this.movedAt = Math.min(this.movedAt, this.depth));
      case "reset":
        [this.depth, this.clippedAt, this.movedAt] = [0, Infinity, Infinity];
    }
  }

  // Whether an object will be the same when a call that was given it is carried out. It may replace it with a copy.
  keeps(values, at) {
    const value = values[at];
    if (value instanceof CanvasGradient || value instanceof CanvasPattern || value instanceof Path2D) {
      const known = users.get(value) ?? [];
      return known.includes(this) || users.set(value, [...known, this]);
    }
    if (value instanceof DOMMatrix) return (values[at] = DOMMatrix.fromMatrix(value));
    if (Array.isArray(value)) return value.every(Number.isFinite) && (values[at] = [...value]);
    const source = api.queueOf(value);
    return source instanceof Queue && source !== this && !source.isOff && source.readers.add(this);
  }

  turnOff() {
    this.beforeChange();
    super.turnOff();
  }

  take(call) {
    const { method, values } = call;
    for (let at = 0; at < values.length; at++) {
      if (Object(values[at]) === values[at] && !this.keeps(values, at)) this.flush();
    }
    this.calls ? this.add(call) : method.apply(this.context, values);
  }
}

api.queueMakers.CanvasRenderingContext2D = (context) => queues.set(context, new Queue(context));

const replace = (name, handle) => {
  const method = native[name].value;
  prototype[name] = function (...values) {
    const queue = queues.get(this);
    if (name === "drawImage" || name === "createPattern") api.queueOf(values[0])?.beforeRead();
    return queue && !queue.isOff ? handle(queue, method, values) : method.apply(this, values);
  };
};

const paint = (name) => (queue, method, values) => {
  queue.beforeChange();
  if (!queue.isPainting) (queue.isPainting = true), later(queue.endTask);
  const isText = name.endsWith("Text");
  if (isText && queue.calls && document.fonts.status === "loading") queue.flush();
  if ((name === "clearRect" || name === "fillRect") && queue.covers(name, values)) queue.discardPaint();
  const isPlain = (value, at) => Number.isFinite(value) || (isText && !at && typeof value === "string");
  const cannotThrow = values.length === method.length && values.every(isPlain);
  if (queue.calls && (!cannotThrow || name === "drawImage")) method.apply(queue.twin, values);
  queue.take({ method, owner: queue.context, values, name, paint: true, path: false });
};

const change = (name, path) => (queue, method, values) => {
  if (name === "reset") queue.beforeChange();
  method.apply(queue.twin, values);
  if (!path) queue.follow(name);
  queue.take({ method, owner: queue.context, values, name, paint: false, path });
};

// How text is measured depends on the canvas's place in the document, so the real context does it.
const measure = (queue, method, values) => {
  const { context, twin } = queue;
  if (queue.hasRoundedFont) queue.flush();
  if (!queue.calls) return method.apply(context, values);
  native.save.value.call(context);
  try {
    for (const name of TEXT_STATE.split(" ")) {
      if (get(context, name) !== get(twin, name)) native[name].set.call(context, get(twin, name));
    }
    return method.apply(context, values);
  } finally {
    native.restore.value.call(context);
  }
};

const isRounded = (font) => {
  const [, size = 0, unit] = /([\d.]+)(px|pt)/.exec(font) ?? [];
  const pixels = unit === "pt" ? (size * 4) / 3 : Number(size);
  return Math.fround(pixels) !== Math.fround(pixels.toPrecision(6));
};

const ask = (queue, method, values) => method.apply(queue.calls ? queue.twin : queue.context, values);

const atOnce = (name) => (queue, method, values) => {
  if (name === "putImageData") queue.beforeChange();
  queue.flush();
  return method.apply(queue.context, values);
};

for (const [name, { value, get: getter, set: setter }] of Object.entries(native)) {
  if (setter) {
    const set = change(name, false);
    const isRelative = (text) => RELATIVE.test(text) || (name === "font" && !ABSOLUTE_FONT.test(text));
    Object.defineProperty(prototype, name, {
      get() {
        const queue = queues.get(this);
        return getter.call(queue?.calls ? queue.twin : this);
      },
      set(given) {
        const queue = queues.get(this);
        if (typeof given === "string" && isRelative(given)) queue?.turnOff();
        if (name === "font" && queue && isRounded(given)) queue.hasRoundedFont = true;
        queue && !queue.isOff ? set(queue, setter, [given]) : setter.call(this, given);
      },
    });
  } else if (PAINTS.test(name)) replace(name, paint(name));
  else if (PATHS.test(name) || STATES.test(name)) replace(name, change(name, PATHS.test(name)));
  else if (QUESTIONS.test(name)) replace(name, ask);
  else if (name === "measureText") replace(name, measure);
  else if (value && name !== "constructor" && !STATELESS.test(name)) replace(name, atOnce(name));
}

api.wrap(prototype, ["createLinearGradient"], (call, _, [x0, y0, x1, y1]) => {
  const gradient = call();
  if (Math.hypot(x1 - x0, y1 - y0) >= 1) stops.set(gradient, []);
  return gradient;
});
api.wrap(prototype, ["createRadialGradient"], (call, _, [x0, y0, r0, x1, y1, r1]) => {
  const gradient = call();
  if (Math.abs(r1 - r0) - Math.hypot(x1 - x0, y1 - y0) >= 1) stops.set(gradient, []);
  return gradient;
});

const changing = (call, object) => (users.get(object)?.forEach((queue) => queue.flush()), call());
api.wrap(CanvasGradient.prototype, ["addColorStop"], (call, gradient, [, colour]) => {
  changing(call, gradient);
  stops.get(gradient)?.push(String(colour));
});
api.wrap(CanvasPattern.prototype, ["setTransform"], changing);
api.wrap(Path2D.prototype, ["addPath", ...Object.keys(native).filter((name) => PATHS.test(name))], changing);

// Text that was drawn before its font arrived stays in the fallback font.
document.fonts.addEventListener("loading", api.paint);
api.wrap(document.fonts, ["add", "delete", "clear"], (call) => (api.paint(), call()));

// Every frame is run, but only what someone sees is painted. A canvas's calls wait in a queue, in their order. Paint
// that later calls are certain to overwrite leaves the queue, and the rest is carried out before anything can see it.
// js/painting-2d.js and js/painting-webgl.js say which calls can wait, and what overwrites what.

// A picture that is being built up gains nothing by waiting, and painting much of it at once could look like a hang.
const MAX_FRAMES = 3;
const MAX_SIZE = 500_000; // In calls, or their worth of copied data.

const QUEUE = Symbol.for("appjudge.queue"); // Another frame's scripts may read this frame's canvas.
const waiting = new Set();
const streamed = new WeakSet();

api.PaintQueue = class {
  // Each is {method, owner, values}, and has `paint` if it changes pixels. Null while calls are carried out at once.
  calls = null;
  size = 0;
  frames = []; // Those in which the waiting paint was asked for.

  constructor(canvas) {
    this.isOff = streamed.has(canvas);
    Object.defineProperty(canvas, QUEUE, { value: this });
  }

  add(call, size = 1) {
    this.calls.push(call);
    if (call.paint && this.frames.at(-1) !== api.frameNumber()) this.frames.push(api.frameNumber());
    if ((this.size += size) > MAX_SIZE || this.frames.length > MAX_FRAMES) this.flush();
  }

  // From now on, these calls wait, and so do those that follow.
  hold(calls = []) {
    if (this.isOff) return;
    Object.assign(this, { calls, size: calls.length, frames: calls.length ? this.frames : [] });
    waiting.add(this);
  }

  run(calls) {
    for (const { method, owner, values } of calls) method.apply(owner, values);
  }

  flush() {
    if (!this.calls) return;
    const { calls } = this;
    this.calls = null;
    waiting.delete(this);
    this.run(calls);
  }

  turnOff() {
    this.flush();
    this.isOff = true;
  }

  beforeRead() {
    this.flush();
  }
};

api.queueOf = (canvas) => canvas?.[QUEUE];
api.paint = () => waiting.forEach((queue) => queue.flush());

// For each kind of context, by the name of its class, what gives it a queue.
api.queueMakers = {};
const canvases = HTMLCanvasElement.prototype;
api.nativeGetContext = canvases.getContext;
api.wrap(canvases, ["getContext"], (call, canvas) => {
  const context = call();
  if (context && !canvas[QUEUE]) api.queueMakers[context[Symbol.toStringTag]]?.(context);
  return context;
});

// Everything that can read a canvas, apart from the 2D and WebGL contexts of a canvas element.
const reading = (call, owner, values) => {
  for (const each of [owner, values[0], values[0]?.source]) if (each?.localName) each[QUEUE]?.beforeRead();
  return call();
};
api.wrap(canvases, ["toDataURL", "toBlob"], reading);
api.wrap(globalThis, ["createImageBitmap"], reading);
api.wrap(OffscreenCanvasRenderingContext2D.prototype, ["drawImage", "createPattern"], reading);
api.wrap(globalThis.GPUQueue?.prototype, ["copyExternalImageToTexture"], reading);
api.wrap(canvases, ["captureStream"], (call, canvas) => (streamed.add(canvas), canvas[QUEUE]?.turnOff(), call()));
globalThis.VideoFrame &&= new Proxy(VideoFrame, {
  construct: (target, values, kind) => reading(() => Reflect.construct(target, values, kind), null, values),
});

// Setting a canvas's size clears it.
const resizing = (call, canvas, name, value) => (canvas[QUEUE] ? canvas[QUEUE].resize(call, name, value) : call());
for (const name of ["width", "height"]) {
  const original = Object.getOwnPropertyDescriptor(canvases, name);
  Object.defineProperty(canvases, name, {
    ...original,
    set(value) {
      resizing(() => original.set.call(this, value), this, name, value);
    },
  });
}
const isSize = (name) => /^(width|height)$/i.test(name);
api.wrap(canvases, ["setAttribute"], (call, canvas, [name, value]) =>
  isSize(name) ? resizing(call, canvas, name, value) : call(),
);
api.wrap(canvases, ["setAttributeNS", "removeAttribute", "removeAttributeNS"], (call, canvas, values) => {
  if (values.some(isSize)) canvas[QUEUE]?.turnOff();
  return call();
});

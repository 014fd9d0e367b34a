// The queue of a WebGL canvas. Calls start to wait when the canvas is cleared, which the browser does itself for each
// frame unless `preserveDrawingBuffer` is set. A draw is discarded if all that it wrote is cleared before any draw that
// is kept could read it. A call that is not listed here, such as a question or a copy, first empties the queue.

const DRAWS = /^(multiDraw|draw(Arrays|Elements|RangeElements))/;
const CHANGES = new RegExp(
  "^(uniform(\\d|Matrix)|vertexAttrib|(en|dis)able|bind(Buffer|Framebuffer|Renderbuffer|Sampler|Texture|VertexArray)|" +
    "blend|stencil|depth|clear(Color|Depth|Stencil)|colorMask|cullFace|frontFace|lineWidth|polygonOffset|scissor|" +
    "viewport|useProgram|activeTexture|pixelStorei|texParameter|tex(Sub)?Image|buffer(Sub)?Data|deleteBuffer|flush)",
);
// These neither depend on a call that can wait, nor change what it does.
const STATELESS =
  /^(create|isContextLost|get(\w+Location|Active|Shader|Program|Extension|SupportedExtensions|ContextAttributes))/;
// After these, a draw does more than paint, or paints in ways that are not followed here.
const UNFOLLOWED = /^(begin|loseContext|framebufferTexture(Multi|Pixel)|\w+iOES$)/;
const MAX_COPY = 1 << 22; // Bytes.
const BYTES_PER_CALL = 100;

const GL = WebGL2RenderingContext;
const [COLOR, DEPTH, STENCIL] = [GL.COLOR_BUFFER_BIT, GL.DEPTH_BUFFER_BIT, GL.STENCIL_BUFFER_BIT];
const SCREEN = null;
const queues = new WeakMap(); // By context, and by extension.

class Queue extends api.PaintQueue {
  enabled = new Set();
  masked = 0; // The buffers that a clear would not overwrite entirely.
  target = SCREEN;
  readTarget = SCREEN;
  attachments = new WeakMap(); // For each framebuffer, all that was ever attached to it.
  unit = 0;
  textures = []; // For each texture unit, what is bound to it.
  program = null;
  units = new WeakMap(); // For each program that has samplers, the units that they may name.
  hasFramebuffers = false;
  paintedIn; // The last frame in which the screen was painted.

  constructor(gl) {
    super(gl.canvas);
    this.gl = gl;
    this.isPreserved = gl.getContextAttributes()?.preserveDrawingBuffer;
  }

  // Once a frame has been shown, reading its buffer gives nothing.
  get isSpent() {
    return !this.isPreserved && this.paintedIn !== api.frameNumber();
  }

  beforeRead() {
    if (!this.isSpent) this.flush();
  }

  resize(call, name, value) {
    if (Math.trunc(value) !== this.gl.canvas[name]) this.flush();
    call();
  }

  mask(buffer, isWritten) {
    this.masked = isWritten ? this.masked & ~buffer : this.masked | buffer;
  }

  // Goes back through the queue, noting for each target which of its buffers will be overwritten before they are read.
  discardPaint() {
    const overwritten = new Map();
    const isNeeded = ({ paint }) => {
      if (!paint) return true;
      const { target, writes, clears, reads } = paint;
      const later = overwritten.get(target) ?? 0;
      if (writes && !(writes & ~later)) return false;
      for (const other of overwritten.keys()) {
        if (other !== target && this.attachments.get(other)?.some((each) => reads.includes(each))) {
          overwritten.delete(other);
        }
      }
      overwritten.set(target, clears ? later | clears : later & ~writes);
      return true;
    };
    const calls = (this.calls ?? []).reverse().filter(isNeeded).reverse();
    const first = calls.findIndex(({ paint }) => paint?.writes);
    this.run(calls.splice(0, first < 0 ? calls.length : first));
    this.frames = [...new Set(calls.flatMap(({ paint }) => (paint?.writes ? paint.frame : [])))];
    this.hold(calls);
  }

  // The entry that this adds only tells `discardPaint` of the clear.
  overwriteScreen(clears) {
    this.calls?.push({ method() {}, paint: { target: SCREEN, writes: 0, clears, reads: [] } });
    this.discardPaint();
  }

  // What a draw does, or a clear of the given buffers.
  describe(buffers) {
    const { target, enabled } = this;
    const paint = { target, clears: 0, reads: [...(this.attachments.get(target) ?? [])], frame: api.frameNumber() };
    if (buffers === undefined) {
      paint.writes = COLOR | (enabled.has(GL.DEPTH_TEST) && DEPTH) | (enabled.has(GL.STENCIL_TEST) && STENCIL);
      for (const unit of this.units.get(this.program) ?? []) paint.reads.push(...(this.textures[unit]?.values() ?? []));
    } else {
      const all = COLOR | DEPTH | STENCIL;
      paint.writes = buffers || all;
      const isWhole = !(buffers & ~all || enabled.has(GL.SCISSOR_TEST) || enabled.has(GL.RASTERIZER_DISCARD));
      if (isWhole) paint.clears = buffers & ~this.masked;
    }
    if (target === SCREEN) {
      if (this.isSpent) this.overwriteScreen(COLOR | DEPTH | STENCIL);
      else if (paint.clears & COLOR) this.overwriteScreen(paint.clears);
      this.paintedIn = paint.frame;
    }
    return paint;
  }
}

const attach = (queue, binding, image) => {
  const framebuffer = binding === GL.READ_FRAMEBUFFER ? queue.readTarget : queue.target;
  const images = queue.attachments.get(framebuffer) ?? [];
  if (framebuffer && image && !images.includes(image)) queue.attachments.set(framebuffer, [...images, image]);
};

let samplerTypes;
const hasSamplers = (gl, program) => {
  samplerTypes ??= Object.keys(GL).flatMap((name) => (name.includes("SAMPLER_") ? GL[name] : []));
  const uniforms = { length: gl.getProgramParameter(program, GL.ACTIVE_UNIFORMS) };
  return Array.from(uniforms).some((_, at) => samplerTypes.includes(gl.getActiveUniform(program, at)?.type));
};

// The state on which it depends what a draw reads and writes.
const FOLLOWED = {
  enable: (queue, feature) => queue.enabled.add(feature),
  disable: (queue, feature) => queue.enabled.delete(feature),
  colorMask: (queue, ...channels) => queue.mask(COLOR, channels.every(Boolean)),
  depthMask: (queue, flag) => queue.mask(DEPTH, flag),
  stencilMask: (queue, bits) => queue.mask(STENCIL, (bits & 255) === 255),
  stencilMaskSeparate: (queue) => queue.mask(STENCIL, false),
  bindFramebuffer(queue, binding, framebuffer) {
    if (binding === GL.FRAMEBUFFER || binding === GL.DRAW_FRAMEBUFFER) queue.target = framebuffer ?? SCREEN;
    if (binding === GL.FRAMEBUFFER || binding === GL.READ_FRAMEBUFFER) queue.readTarget = framebuffer ?? SCREEN;
  },
  deleteFramebuffer(queue, framebuffer) {
    for (const name of ["target", "readTarget"]) if (queue[name] === framebuffer) queue[name] = SCREEN;
  },
  framebufferTexture2D: (queue, binding, _, __, texture) => attach(queue, binding, texture),
  framebufferRenderbuffer: (queue, binding, _, __, renderbuffer) => attach(queue, binding, renderbuffer),
  framebufferTextureLayer: (queue, binding, _, texture) => attach(queue, binding, texture),
  activeTexture: (queue, unit) => (queue.unit = unit - GL.TEXTURE0),
  bindTexture: (queue, kind, texture) => (queue.textures[queue.unit] ??= new Map()).set(kind, texture),
  useProgram: (queue, program) => (queue.program = program),
  linkProgram: (queue, program) => hasSamplers(queue.gl, program) && queue.units.set(program, new Set([0])),
  uniform1i: (queue, _, unit) => unit >= 0 && unit < 256 && queue.units.get(queue.program)?.add(Math.trunc(unit)),
  uniform1iv: (queue, _, units) => [...units].forEach((unit) => FOLLOWED.uniform1i(queue, _, unit)),
};

const kindOf = (value) => (value === null || value === undefined ? value : value.constructor);

// A copy that the app cannot change while the call waits, or `undefined` if there is none.
const kept = (value) => {
  if (Array.isArray(value) || ArrayBuffer.isView(value) || value instanceof ArrayBuffer) {
    return value.byteLength > MAX_COPY ? undefined : value.slice?.(0);
  }
  return value[Symbol.toStringTag]?.startsWith("WebGL") ? value : undefined;
};

const replace = (owner, name, method) => {
  const [isDraw, follow] = [DRAWS.test(name), FOLLOWED[name]];
  const isPaint = isDraw || name === "clear";
  const canWait = isPaint || CHANGES.test(name);
  const isUnfollowed = UNFOLLOWED.test(name);
  // An error must be thrown where the app made the call, so a call waits only if one like it has been accepted.
  const accepted = [];
  const isAccepted = (values) =>
    accepted.some((kinds) => kinds.length === values.length && kinds.every((kind, at) => kind === kindOf(values[at])));

  owner[name] = function (...values) {
    const queue = queues.get(this);
    if (!canWait || name.startsWith("tex")) for (const value of values) api.queueOf(value)?.beforeRead();
    if (isUnfollowed) queue?.turnOff();
    if (!queue || queue.isOff) return method.apply(this, values);
    if (name === "readPixels" && queue.isSpent && !queue.hasFramebuffers) return method.apply(this, values);
    const isKnown = canWait && isAccepted(values);
    const paint = isPaint && queue.describe(isDraw ? undefined : values[0] >>> 0);
    let [size, result] = [1, undefined];
    const copy = (value) => {
      if (Object(value) !== value) return value;
      size += (value.byteLength ?? 0) / BYTES_PER_CALL;
      return kept(value) ?? (queue.flush(), value);
    };
    if (!isKnown) queue.flush();
    const copies = queue.calls && values.map(copy);
    if (queue.calls) queue.add({ method, owner: this, values: copies, paint }, size);
    else result = method.apply(this, values);
    if (canWait && !isKnown) accepted.push(values.map(kindOf));
    follow?.(queue, ...values);
    return result;
  };
};

// There are hundreds of methods, so they are replaced only in a page that uses them.
const replaced = new WeakSet();
const replaceMethods = (object) => {
  const prototype = Object.getPrototypeOf(object);
  if (replaced.has(prototype)) return;
  replaced.add(prototype);
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (typeof value === "function" && name !== "constructor" && !STATELESS.test(name)) replace(prototype, name, value);
  }
  api.wrap(prototype, ["createFramebuffer"], (call, gl) => {
    if (queues.has(gl)) queues.get(gl).hasFramebuffers = true;
    return call();
  });
  api.wrap(prototype, ["getExtension"], (call, gl) => {
    const extension = call();
    if (extension) replaceMethods(extension), queues.set(extension, queues.get(gl));
    return extension;
  });
};

api.queueMakers.WebGLRenderingContext = api.queueMakers.WebGL2RenderingContext = (gl) => {
  replaceMethods(gl);
  queues.set(gl, new Queue(gl));
};

// An offscreen canvas has no queue, but its textures may come from a canvas that has one.
api.wrap(OffscreenCanvas.prototype, ["getContext"], (call) => {
  const context = call();
  if (context?.drawArrays) replaceMethods(context);
  return context;
});

// Remembers the text that is drawn on each 2D canvas, so that a game's score can be read like any other.

const MAX_TEXTS = 100;
const MIN_COVER_AREA = 200; // Square pixels. Checking every particle would slow the game down.

const drawn = new WeakMap(); // For each canvas, its texts by position.
const context = CanvasRenderingContext2D.prototype;

const after = (name, listener) => {
  const original = context[name];
  context[name] = function (...values) {
    original.apply(this, values);
    listener(this, ...values);
  };
};

const place = (ctx, x, y) => ctx.getTransform().transformPoint({ x, y });

for (const name of ["fillText", "strokeText"]) {
  after(name, (ctx, text, x, y) => {
    const texts = drawn.get(ctx.canvas) ?? drawn.set(ctx.canvas, new Map()).get(ctx.canvas);
    const transform = ctx.getTransform();
    const at = transform.transformPoint({ x, y });
    const onCanvas = at.x >= 0 && at.y >= 0 && at.x <= ctx.canvas.width && at.y <= ctx.canvas.height;
    if (!onCanvas || ctx.globalAlpha === 0) return;
    if (texts.size >= MAX_TEXTS) texts.delete(texts.keys().next().value);
    texts.set(`${Math.round(at.x)},${Math.round(at.y)}`, {
      text: String(text),
      x: at.x,
      y: at.y,
      time: api.pageTime(),
      style: { font: ctx.font, textAlign: ctx.textAlign, textBaseline: ctx.textBaseline },
      transform,
    });
  });
}

// Paint that is not opaque covers only the text of earlier frames: a dimmed score is still on show.
const cover = (ctx, opaque, x, y, width, height) => {
  const texts = drawn.get(ctx.canvas);
  if (!texts?.size || Math.abs(width * height) < MIN_COVER_AREA) return;
  const [a, b] = [place(ctx, x, y), place(ctx, x + width, y + height)];
  for (const [key, text] of texts) {
    const inside = (text.x - a.x) * (text.x - b.x) <= 0 && (text.y - a.y) * (text.y - b.y) <= 0;
    if (inside && (opaque() || text.time < api.pageTime())) texts.delete(key);
  }
};

after("clearRect", (ctx, ...box) => cover(ctx, () => true, ...box));
after("fillRect", (ctx, ...box) => cover(ctx, () => ctx.globalAlpha === 1 && ctx.fillStyle[0] === "#", ...box));
const lastRect = new WeakMap();
after("beginPath", (ctx) => lastRect.delete(ctx));
after("rect", (ctx, ...box) => lastRect.set(ctx, box));
after("fill", (ctx) => lastRect.has(ctx) && cover(ctx, () => false, ...lastRect.get(ctx)));
after("drawImage", (ctx, image, ...numbers) =>
  cover(ctx, () => false, ...(numbers.length === 2 ? [...numbers, image.width, image.height] : numbers.slice(-4))),
);

// Setting either clears the canvas.
for (const name of ["width", "height"]) {
  const original = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, name);
  Object.defineProperty(HTMLCanvasElement.prototype, name, {
    ...original,
    set(value) {
      original.set.call(this, value);
      drawn.delete(this);
    },
  });
}

api.drawnText = (canvas) => [...(drawn.get(canvas)?.values() ?? [])].map(({ text }) => text.trim()).filter(Boolean);

// Each text with its middle, as shares of the canvas's width and height.
api.drawnPlaces = (canvas) =>
  [...(drawn.get(canvas)?.values() ?? [])].map(({ text, x, y, style, transform }) => {
    const size = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), style).measureText(text);
    const across = (size.actualBoundingBoxRight - size.actualBoundingBoxLeft) / 2;
    const down = (size.actualBoundingBoxDescent - size.actualBoundingBoxAscent) / 2;
    const shift = transform.transformPoint({ x: across, y: down, w: 0 });
    return { text, across: (x + shift.x) / canvas.width, down: (y + shift.y) / canvas.height };
  });

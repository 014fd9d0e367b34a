// Whether an icon looks filled in, which shows a state: a liked heart, or a star of a rating.

const { is } = api;

const MIN_STRENGTH = 0.3; // A mid-grey on white is just below this.
const MIN_OPACITY = 0.6;
const MIN_SHARE_OF_STRONGEST = 0.65;

// Red, green, blue and alpha from 0 to 1. A computed colour may be in any colour space, so a canvas converts it.
const { fillRect, clearRect, getImageData } = OffscreenCanvasRenderingContext2D.prototype;
const { OffscreenCanvas } = globalThis;
const colours = new Map();
let pixel;
const channelsOf = (colour) => {
  if (!colours.has(colour)) {
    pixel ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    pixel.fillStyle = colour;
    for (const draw of [clearRect, fillRect]) draw.call(pixel, 0, 0, 1, 1);
    colours.set(
      colour,
      [...getImageData.call(pixel, 0, 0, 1, 1).data].map((channel) => channel / 255),
    );
  }
  return colours.get(colour);
};

const lightness = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue;

const contrastWithBackground = (icon, colour) => {
  for (const element of api.pathOf(icon)) {
    const { backgroundColor, backgroundImage } = getComputedStyle(element);
    if (backgroundImage !== "none") return 1; // It cannot be told.
    const background = channelsOf(backgroundColor);
    if (background[3] > 0.5) return Math.abs(lightness(colour) - lightness(background));
  }
  return 1 - lightness(colour);
};

// The icon's fill, and its `strength`: how far that stands out, by its colourfulness and its contrast.
const paintOf = api.cached((icon) => {
  const own = getComputedStyle(icon);
  const shapes = [...icon.querySelectorAll("path, polygon, circle, rect")].map((shape) => getComputedStyle(shape));
  const { fill, fillOpacity } =
    shapes.length && shapes.every((shape) => shape.fill === shapes[0].fill) ? shapes[0] : own;
  if (fill.startsWith("url")) return { isGradient: true, strength: 0 };
  const colour = channelsOf(fill === "none" ? "transparent" : fill);
  const opacity = colour[3] * fillOpacity * own.opacity;
  const chroma = Math.max(...colour.slice(0, 3)) - Math.min(...colour.slice(0, 3));
  const wrapper = getComputedStyle(icon.parentElement ?? icon).opacity;
  const strength = opacity && opacity * (chroma + contrastWithBackground(icon, colour) / 2);
  return { opacity, strength, rendered: strength * wrapper };
});

// The icons of the same name in a row with this one, each perhaps in a button of its own. Empty if there are none.
const rowOf = (icon) => {
  for (const holder of api.pathOf(icon).slice(1, 4)) {
    if (holder.childElementCount > 20) break;
    const { top } = icon.getBoundingClientRect();
    const isPeer = (each) =>
      api.iconName(each) === api.iconName(icon) && Math.abs(each.getBoundingClientRect().top - top) < 8;
    const row = [...holder.querySelectorAll("svg")].filter(isPeer);
    if (row.length >= 3) return row;
  }
  return [];
};

// "filled", "dimmed", "gradient", or "" for an empty outline. Undefined if the icon's fill says nothing about a state.
api.fillOf = (icon) => {
  if (!is(icon, "svg")) return;
  const { isGradient, opacity, strength, rendered } = paintOf(icon);
  const row = rowOf(icon).map((each) => paintOf(each).rendered ?? 0);
  const isWeaker = (each) => each < MIN_SHARE_OF_STRONGEST * Math.max(...row);
  // Other icons are drawn with a fill even when they look like outlines, so only a difference in a row means anything.
  const isOutline = icon.getAttribute("fill") === "none" || getComputedStyle(icon).stroke !== "none";
  if (!isOutline && !row.some(isWeaker)) return;
  if (isGradient) return "gradient";
  if (opacity < 0.05) return "";
  return opacity < MIN_OPACITY || strength < MIN_STRENGTH || isWeaker(rendered) ? "dimmed" : "filled";
};

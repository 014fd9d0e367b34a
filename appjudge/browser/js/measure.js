// Measurements for the static checks.

const { is } = api;

api.overflow = () => {
  const root = document.scrollingElement ?? document.documentElement;
  const hidden = [document.documentElement, document.body].some(
    (element) => element && /hidden|clip/.test(getComputedStyle(element).overflowX),
  );
  return hidden ? 0 : root.scrollWidth - window.innerWidth;
};

api.viewport = () => [window.innerWidth, window.innerHeight];

api.isStillLoading = () => document.readyState !== "complete";

api.pageHeight = () => document.documentElement.scrollHeight;

// The computed colours of the main parts, since a model cannot read exact values off a screenshot.
api.colours = () => {
  const hex = (colour) => {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g)?.map(Number) ?? [];
    if (!colour.startsWith("rgb")) return colour;
    const digits = [red, green, blue].map((part) => Math.round(part).toString(16).padStart(2, "0")).join("");
    return alpha === 0 ? null : `#${digits}` + (alpha < 1 ? ` at ${Math.round(alpha * 100)}%` : "");
  };
  const describe = ({ element, style }) => {
    const background = style.backgroundImage.includes("gradient")
      ? style.backgroundImage.replace(/rgba?\([^)]*\)/g, (colour) => hex(colour) ?? "transparent").slice(0, 100)
      : hex(style.backgroundColor);
    return `${element.localName}: text ${hex(style.color)}` + (background ? ` on ${background}` : "");
  };
  const isPanel = ({ style, box }) => box.width * box.height > 40_000 && hex(style.backgroundColor);
  const parts = api
    .scan(2000)
    .filter((node) => node.shown && (is(node.element, "body, header, nav, footer, h1, button") || isPanel(node)));
  return [...new Set(parts.map(describe))].slice(0, 10);
};

// axe-core waits on timers, so it is given real ones; and it must not meet the app's module loader or its classes.
api.audit = async (source) => {
  const { setTimeout, clearTimeout } = api.native;
  const scope = { ...api.globals, setTimeout, clearTimeout, define: undefined, module: undefined };
  new Function(...Object.keys(scope), source)(...Object.values(scope));
  const { violations } = await globalThis.axe.run(document, {
    runOnly: ["wcag2a", "wcag2aa"],
    resultTypes: ["violations"],
    iframes: false,
    preload: false,
  });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, help, nodes }) => `${help} (${id}, ${nodes.length}×)`);
};

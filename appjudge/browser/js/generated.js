// Finds the elements that may have text in a ::before or an ::after.
//
// To tell the style of one that does not exist, the browser computes it anew each time. Doing that for every element
// takes a quarter of a scan, so the style sheets are asked first.

const PSEUDO_ELEMENT = /(?<!\\)::(before|after)/g;
const FONTS_ONLY = "https://fonts.googleapis.com/";

let rulesBySheet = new WeakMap();
const changing = (call) => ((rulesBySheet = new WeakMap()), call());
api.wrap(CSSStyleSheet.prototype, ["insertRule", "addRule", "replaceSync"], changing);
api.wrap(CSSStyleSheet.prototype, ["replace"], (call) => call().then((sheet) => changing(() => sheet)));
for (const { prototype } of [CSSGroupingRule, CSSStyleRule]) api.wrap(prototype, ["insertRule"], changing);

// The rules for those pseudo-elements, and the imports, which may load later.
const relevant = (rules) =>
  [...rules].flatMap((rule) => {
    const isRelevant = rule instanceof CSSImportRule || rule.selectorText?.match(PSEUDO_ELEMENT);
    return [...(isRelevant ? [rule] : []), ...(rule.cssRules?.length ? relevant(rule.cssRules) : [])];
  });

const isRelative = ({ parentRule: outer }) =>
  Boolean(outer) && (outer instanceof CSSStyleRule || outer instanceof CSSScopeRule || isRelative(outer));

// Throws if the sheet is from another origin, or if a selector has no meaning by itself.
const selectorsIn = (sheet) => {
  if (!sheet || sheet.href?.startsWith(FONTS_ONLY)) return [];
  if (!rulesBySheet.has(sheet)) rulesBySheet.set(sheet, relevant(sheet.cssRules));
  return rulesBySheet.get(sheet).flatMap((rule) => {
    if (rule instanceof CSSImportRule) return selectorsIn(rule.styleSheet);
    if (!rule.style.content && !rule.cssRules?.length && !rule.style.animationName) return [];
    if (isRelative(rule)) throw new Error("a nested rule");
    return rule.selectorText.replace(PSEUDO_ELEMENT, ":where(*)");
  });
};

// Null if any element may.
api.withGeneratedText = () => {
  if (api.shadowRoots.length) return null;
  try {
    const selectors = [...document.styleSheets, ...document.adoptedStyleSheets].flatMap(selectorsIn);
    return new Set(selectors.length ? document.querySelectorAll(selectors.join()) : []);
  } catch {
    return null;
  }
};

/** Runs in each document. Reads it as a person does. */
function readPage() {
  if (window.__page) return;
  const { Map, Set } = window; // The app may go on to declare classes of these names.
  const FIELD =
    "input:not([type=button], [type=submit], [type=reset], [type=image]), select, textarea, [contenteditable]";
  const TOGGLE = "[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]";
  const WIDGET = `${FIELD}, ${TOGGLE}, [role=combobox], [role=slider]`;
  const CONTROL = `${WIDGET}, input, button, summary, a[href], [role=button], [role=link], [role=tab], [role=option], [role^=menuitem]`;
  const TRANSFORMS = {
    uppercase: (text) => text.toUpperCase(),
    lowercase: (text) => text.toLowerCase(),
    capitalize: (text) => text.replace(/(?<!\S)\p{L}/gu, (first) => first.toUpperCase()),
  };
  const [typed, drawn] = [new WeakMap(), new WeakMap()];

  const fold = (text) =>
    text
      .replace(/[\uff00-\uffef]+/g, (wide) => wide.normalize("NFKC"))
      .replace(/[‘’]/g, "'")
      .replace(/[“”]/g, '"')
      .replace(/\s+/g, " ")
      .replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, "")
      .trim();

  // Where text is drawn on a canvas, as shares of its width and height.
  const centreOf = (context, text, x, y) => {
    const box = context.measureText(text);
    const [across, down] = [
      box.actualBoundingBoxRight - box.actualBoundingBoxLeft,
      box.actualBoundingBoxDescent - box.actualBoundingBoxAscent,
    ];
    const centre = context.getTransform().transformPoint({ x: x + across / 2, y: y + down / 2 });
    return { across: centre.x / context.canvas.width, down: centre.y / context.canvas.height };
  };
  const drawnOn = (element) => [...(drawn.get(element)?.values() ?? [])];
  const context2d = CanvasRenderingContext2D.prototype;
  for (const name of ["fillText", "strokeText", "clearRect", "fillRect"]) {
    const draw = context2d[name];
    context2d[name] = function (...values) {
      if (!drawn.has(this.canvas)) drawn.set(this.canvas, new Map());
      const texts = drawn.get(this.canvas);
      if (name.endsWith("Text"))
        texts.set(`${values[1]},${values[2]}`, { text: String(values[0]), ...centreOf(this, ...values) });
      else if (values[2] >= this.canvas.clientWidth && values[3] >= this.canvas.clientHeight) texts.clear();
      return draw.apply(this, values);
    };
  }
  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    return attachShadow.call(this, { ...options, mode: "open" });
  };

  // The rendered elements, in order. One that is transparent is `present` but not `shown`, as it may appear on hover.
  const scan = () => {
    const nodes = [];
    const visit = (element, parent) => {
      const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
      if (element.matches("head, script, style, noscript, template, defs, title")) return "";
      if (style.display === "none" && !element.labels?.length) return "";
      const clips = !element.matches("html, body") && /hidden|clip/.test(style.overflow) && style.display !== "inline";
      const clip = style.position === "fixed" ? new DOMRect(0, 0, window.innerWidth, window.innerHeight) : parent?.clip;
      const isOutside =
        clip &&
        box.width > 0 &&
        style.position !== "absolute" &&
        (box.right <= clip.left || box.left >= clip.right || box.bottom <= clip.top || box.top >= clip.bottom);
      const matrix = style.transform === "none" ? {} : new DOMMatrix(style.transform);
      const turned = Boolean(parent?.turned) !== matrix.m33 < 0;
      const gone =
        parent?.gone ||
        style.display === "none" ||
        (clips && Math.min(box.width, box.height) <= 1) ||
        (turned && style.backfaceVisibility === "hidden") ||
        (matrix.is2D && !matrix.a && !matrix.b);
      const transparent = parent?.transparent || style.opacity === "0";
      const present = !gone && !isOutside && style.visibility === "visible";
      const node = { element, parent, style, box, turned, gone, transparent, present, shown: present && !transparent };
      node.clip = /auto|scroll/.test(style.overflow) && !isOutside ? null : clips && !isOutside ? box : clip;
      nodes.push(node);
      let children = element.assignedNodes?.().length
        ? element.assignedNodes()
        : (element.shadowRoot ?? element).childNodes;
      if (element.matches("details:not([open])")) children = element.querySelectorAll(":scope > summary");
      if (element.matches("select, textarea, canvas, iframe, video")) children = [];
      const generated = (which) =>
        !(element instanceof SVGElement) &&
        /^"(.*)"$/.exec(getComputedStyle(element, which).content)?.[1].replace(/\p{Co}/gu, "");
      const inner = [...children].map((child) =>
        child.localName ? visit(child, node) : child.nodeType === 3 ? child.data : "",
      );
      node.children = [generated("::before"), ...inner, generated("::after")].filter(Boolean);
      return node;
    };
    if (document.documentElement) visit(document.documentElement);
    return nodes;
  };

  const valuesOf = (element) => {
    if (element.matches("select"))
      return [[...element.selectedOptions].map((each) => each.label).join(", "), element.value];
    const ticked = element.matches("input") ? element.checked : element.ariaChecked === "true";
    if (element.matches(TOGGLE)) return ticked ? ["true", "checked", element.value ?? ""] : ["false", "unchecked"];
    return [element.matches("input, textarea") ? element.value : (element.ariaValueNow ?? element.innerText ?? "")];
  };

  const textOf = (node, options = {}) => {
    if (options.naming && node.wording !== undefined) return node.wording;
    const { element, style } = node;
    const isRead = options.naming ? node.present : node.shown;
    const styled = (options.styled && TRANSFORMS[style.textTransform]) || String;
    let text = node.children
      .map((child) => (child.element ? textOf(child, options) : isRead ? styled(child) : ""))
      .join("");
    if (isRead && !options.naming) {
      const showsValue =
        element.matches("input, textarea, select") &&
        !element.matches(`${TOGGLE}, [type=range], [type=color], [type=password]`);
      if (showsValue) text = ` ${valuesOf(element)[0]} `;
      if (typed.has(element) && typed.get(element) === valuesOf(element)[0]) text = "";
      if (drawn.has(element))
        text = ` ${drawnOn(element)
          .map((each) => each.text)
          .join(" ")} `;
    }
    const isInline = /^(inline|contents)/.test(style.display) && !element.matches("br, button, text");
    const isJoined = options.laidOut
      ? node.parent?.style.display.endsWith("flex") || style.display === "inline"
      : isInline;
    const isSpaced =
      options.laidOut &&
      (parseFloat(node.parent?.style.columnGap) || style.margin !== "0px" || style.padding !== "0px");
    if (!isJoined || isSpaced) text = ` ${text} `;
    return options.naming ? (node.wording = text) : text;
  };

  // A heading or a caption stands for what follows it, up to the next of its kind.
  const section = (node) => {
    const heading = [node, node.parent].find((at) => at?.element.matches("h1, h2, h3, h4, h5, h6, legend, dt"));
    const hasText = (child) => fold(child.element ? textOf(child) : child);
    const children = [heading ?? node];
    for (let at = children[0]; at.parent; at = at.parent) {
      const following = at.parent.children.slice(at.parent.children.indexOf(at) + 1).filter(hasText);
      const isBlock = (child) => child.element && !child.style.display.startsWith("inline");
      const name = children[0].element.localName;
      const end = heading
        ? following.findIndex(
            (child) =>
              child.element?.matches(`${name}, :has(${name})`) && (at !== heading || child.element.matches(name)),
          )
        : following.findIndex((child, index) => index && (isBlock(child) || isBlock(following[0])));
      children.push(
        ...following.slice(0, end < 0 ? undefined : end).map((child) => (child.element ? child : ` ${child} `)),
      );
      const isHeader =
        at.parent.element.matches("header, summary, [class*=head i], [class*=title i]") ||
        (heading ? !following.some((child) => child.box?.top >= heading.box.bottom - 1) : !following.length);
      if (end >= 0 || !isHeader || at.parent.element.matches("body, main, section, article, form, li, tr")) break;
    }
    return { ...node, children };
  };

  const pathOf = (node) => (node ? [node, ...pathOf(node.parent)] : []);

  const ownTexts = () =>
    scan()
      .filter((node) => node.shown && node.children.some((child) => child.trim?.()))
      .map((node) => ({ text: fold(textOf(node)), path: pathOf(node).map((each) => each.element) }));
  let textsBefore;
  const messages = new Map(); // For each element, where it was and the new texts that it has shown since the last action.

  window.__page = {
    fold,
    internals: { CONTROL, FIELD, TOGGLE, WIDGET, drawnOn, pathOf, scan, textOf, valuesOf },
    valuesOf: (element) => valuesOf(element).map(fold),
    noteTyping: (element) => typed.set(element, valuesOf(element)[0]),
    isDisabled: (element) =>
      Boolean((element.control ?? element).closest(":disabled:not(fieldset), [aria-disabled=true]")),
    isBlank: () =>
      !scan().some(
        (node) =>
          node.shown &&
          (node.children.some((child) => child.trim?.()) ||
            (node.box.width > 1 &&
              node.box.height > 1 &&
              node.element.matches(`${CONTROL}, canvas, svg, img, video, iframe`))),
      ),

    /** The text as it is written, and on further lines as styles change its case or spacing. With `texts`, only the innermost elements that hold them all. */
    text(element, isCaption, texts) {
      const nodes = scan();
      let node = element ? nodes.find((each) => each.element === element) : nodes[0];
      if (!node) return "";
      if (isCaption && !element.matches(CONTROL)) node = section(node);
      const holdsAll = (each) => each.element && texts.every((text) => fold(textOf(each)).includes(text));
      const innermost = (each) =>
        texts && each.children.some(holdsAll) ? each.children.filter(holdsAll).flatMap(innermost) : [each];
      const readings = innermost(node).flatMap((each) =>
        [{ styled: true }, {}, { laidOut: true }, { laidOut: true, styled: true }].map((options) =>
          textOf(each, options),
        ),
      );
      return [...new Set([...readings, element?.matches(FIELD) ? valuesOf(element)[0] : ""].map(fold))]
        .filter(Boolean)
        .join("\n");
    },

    beginAction() {
      textsBefore = new Set(ownTexts().map(({ text }) => text));
      messages.clear();
    },

    noteMessages() {
      for (const { text, path } of textsBefore ? ownTexts() : [])
        if (!textsBefore.has(text))
          messages.set(path[0], { path, texts: new Set(messages.get(path[0])?.texts).add(text) });
    },

    /** The messages in an element, or in those of a CSS selector. A text that keeps changing is a counter, and not one. */
    messagesIn(scope) {
      const isScope = (each) => (typeof scope === "string" ? each.matches(`:is(${scope})`) : each === scope);
      return [...messages.values()].flatMap(({ path, texts }) =>
        path.some(isScope) && texts.size <= 3 ? [...texts] : [],
      );
    },

    /** From now on, notes each element that shows the text, however briefly. */
    watchFor(text) {
      const seenIn = new WeakSet();
      const look = () => {
        if (
          !fold(document.body?.textContent ?? "")
            .toLowerCase()
            .includes(text.toLowerCase())
        )
          return;
        for (const node of scan())
          if (
            node.present &&
            fold(textOf(node, { naming: !node.shown && node.element.getAnimations().length > 0 })).includes(text)
          )
            pathOf(node).forEach((each) => seenIn.add(each.element));
      };
      new MutationObserver(look).observe(document, {
        subtree: true,
        childList: true,
        attributes: true,
        characterData: true,
      });
      this.wasShown = {
        ...this.wasShown,
        [text]: (element) => (look(), seenIn.has(element ?? document.documentElement)),
      };
    },
  };
}

/** Runs in each document. Reads it as a person does, and finds an element by what a person would call it. */
function readPage() {
  if (window.__page) return;
  const FIELD =
    "input:not([type=button], [type=submit], [type=reset], [type=image]), select, textarea, [contenteditable]";
  const TOGGLE = "[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]";
  const WIDGET = `${FIELD}, ${TOGGLE}, [role=combobox], [role=slider]`;
  const CONTROL = `${WIDGET}, input, button, summary, a[href], [role=button], [role=link], [role=tab], [role=option], [role^=menuitem]`;
  const [EXACT, NEARLY, WORDS, SUBSTRING] = [0, 1, 2, 3];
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
      const clip = style.position === "fixed" ? new DOMRect(0, 0, innerWidth, innerHeight) : parent?.clip;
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
        child.nodeType === 1 ? visit(child, node) : child.nodeType === 3 ? child.data : "",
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

  const labelBeside = (element) => {
    const next = element.matches("[type=checkbox], [type=radio], [role=checkbox], [role=radio]")
      ? "nextSibling"
      : "previousSibling";
    for (let at = element, climbs = 0; at && climbs < 3; at = at.parentElement, climbs++) {
      if (
        at.querySelectorAll("input:not([aria-hidden]), select:not([aria-hidden]), textarea, [role=combobox]").length > 1
      )
        break;
      for (let sibling = at[next]; sibling; sibling = sibling[next]) {
        if (sibling.ariaHidden === "true") continue;
        if (sibling.matches?.(`${CONTROL}, :has(${CONTROL})`) || sibling.control) break;
        const text = fold((sibling.querySelector?.("label") ?? sibling).textContent);
        if (/[\p{L}\p{N}]/u.test(text)) return text.length <= 60 ? text : "";
      }
    }
  };

  const namesOf = (node) => {
    const { element } = node;
    const wording = (each) =>
      each.nodeType === 3
        ? each.data
        : each.nodeType !== 1 || each.matches("select, textarea, style")
          ? ""
          : ` ${each.ariaLabel ?? each.alt ?? [...each.childNodes].map(wording).join("")} `;
    const names = [
      element.ariaLabel,
      ...[...(element.ariaLabelledByElements ?? []), ...(element.labels ?? [])].map(wording),
    ];
    if (element.matches(WIDGET) && !names.some(Boolean)) names.push(labelBeside(element));
    names.push(
      ...["placeholder", "title", "alt", "data-tooltip", "data-tip"].map((name) => element.getAttribute(name)),
    );
    if (element.matches(CONTROL) && !element.matches(FIELD))
      names.push(textOf(node, { naming: true }), wording(element), element.matches("input") && element.value);
    if (isOperable(node) && !fold(textOf(node, { naming: true }))) {
      const wrapper = element.parentElement?.querySelectorAll(CONTROL).length === 1 ? element.parentElement : element;
      const tooltips = [...wrapper.children].filter(
        (each) => each !== element && getComputedStyle(each).position === "absolute",
      );
      if (element.matches(CONTROL)) names.push(...tooltips.map((each) => each.textContent));
      for (const icon of [element, ...element.querySelectorAll("svg, i")].slice(0, 3)) {
        const classes = [...icon.classList].map(
          (each) => /^(?:lucide|fa|bi|ri|ti|ph|bx[sl]?|mdi|icon|feather)-(.+)/.exec(each)?.[1],
        );
        const found = [icon.dataset?.lucide, icon.dataset?.icon, ...classes].filter(Boolean);
        if (icon !== element || !node.parent.element.closest(CONTROL))
          names.push(...found.map((name) => `${name.replace(/-?\d+$/, "").replaceAll("-", " ")} icon`));
      }
    }
    names.push(...drawnOn(element).map((each) => each.text));
    const known = names.filter(Boolean).map(fold).filter(Boolean);
    return known.length || !element.matches(CONTROL) ? known : [kindOf(element)];
  };

  const kindOf = (element) => element.role ?? (element.matches("input") ? element.type : element.localName);

  const isOperable = ({ element, style }) =>
    element.matches(`${CONTROL}, [onclick], [draggable=true]`) ||
    Boolean(element.onclick) ||
    /pointer|grab/.test(style.cursor);

  const closeness = (text, wanted) => {
    if (text === wanted) return EXACT;
    [text, wanted] = [text.toLowerCase(), wanted.toLowerCase().replace(/(?<=.):$/, "")];
    if (text.replace(/^[^\p{L}\p{N}]+(?=\p{L})|(?<=\p{L})[^\p{L}\p{N}]+$|[\s:*]+$/gu, "") === wanted || text === wanted)
      return NEARLY;
    const pieces = text.split(wanted);
    const standsAlone = (after, at) => !/[\p{L}\p{N}]$/u.test(pieces[at]) && !/^[\p{L}\p{N}]/u.test(after);
    return pieces.length === 1 ? Infinity : pieces.slice(1).some(standsAlone) ? WORDS : SUBSTRING;
  };

  // How close a node comes to being called `wanted`. Of the nodes that hold the text, only the innermost count.
  const fitOf = (node, wanted) => {
    const fit = (each) => closeness((each.text ??= fold(textOf(each, { naming: true }))), wanted);
    const isInnermost = !node.children.some((child) => child.element && fit(child) < Infinity);
    return Math.min(
      isInnermost ? fit(node) : Infinity,
      node.element.matches(CONTROL) && kindOf(node.element) === wanted.toLowerCase() ? SUBSTRING : Infinity,
      ...(node.names ??= namesOf(node)).map((name) => closeness(name, wanted)),
    );
  };

  const pathOf = (node) => (node ? [node, ...pathOf(node.parent)] : []);

  // Where a click lands on the element, measured from its top left, and what lies over it.
  const aim = (element) => {
    const whole = element.getBoundingClientRect();
    const box = [...element.getClientRects()].find((part) => part.width && part.height) ?? whole;
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const places = [
      [0.5, 0.5],
      [0.5, 0.1],
      [0.5, 0.9],
      [0.1, 0.5],
      [0.9, 0.5],
    ].map(([across, down]) => {
      const [x, y] = [
        left + (Math.min(box.right, innerWidth) - left) * across,
        top + (Math.min(box.bottom, innerHeight) - top) * down,
      ];
      const hit = element.getRootNode().elementFromPoint?.(x, y);
      const reaches =
        !hit || element.contains(hit) || hit.contains(element) || hit.closest("label")?.control === element;
      return { x: x - whole.left, y: y - whole.top, hit: element.contains(hit), cover: reaches ? null : hit };
    });
    return places.find((place) => !place.cover) ?? places[0];
  };

  const isBehindADialog = (node, nodes) => {
    const isBackdrop = ({ shown, style, box }) =>
      shown &&
      style.position === "fixed" &&
      style.pointerEvents !== "none" &&
      box.width >= innerWidth - 20 &&
      box.height >= innerHeight - 20;
    const modal = document.querySelector("dialog:modal");
    if (modal) return !modal.contains(node.element);
    if (document.body.style.pointerEvents === "none")
      return node.style.pointerEvents === "none" && !node.element.closest("[role$=dialog]");
    const cover =
      (node.box.top > innerHeight || node.box.bottom < 0) && !pathOf(node).some(isBackdrop)
        ? document.elementFromPoint(1, 1)
        : aim(node.element).cover;
    return (
      Boolean(cover) &&
      pathOf(nodes.find((each) => each.element === cover)).some(
        (each) => each.style.position === "fixed" && !each.element.contains(node.element) && nodes.some(isBackdrop),
      )
    );
  };

  const ownTexts = () =>
    scan()
      .filter((node) => node.shown && node.children.some((child) => child.trim?.()))
      .map((node) => ({ text: fold(textOf(node)), path: pathOf(node).map((each) => each.element) }));
  let textsBefore;
  const messages = new Map(); // For each element, where it was and the new texts that it has shown since the last action.

  window.__page = {
    fold,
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

    /** Ranks the elements that are called `words`, or else the `selected` ones. Keeps the best, and counts its equals. */
    find(selected, { words, near, nth, purpose }) {
      const nodes = scan();
      const anchorFit = (node) =>
        Math.max(
          NEARLY,
          Math.min(
            fitOf(node, fold(near)),
            node.element.matches(FIELD) ? closeness(fold(valuesOf(node.element)[0]), fold(near)) : Infinity,
          ),
        );
      let anchors = near ? nodes.filter((node) => node.shown && anchorFit(node) < Infinity) : [];
      if (anchors.some((node) => !isBehindADialog(node, nodes)))
        anchors = anchors.filter((node) => !isBehindADialog(node, nodes));
      const closest = Math.min(...anchors.filter((node) => !node.element.matches(FIELD)).map(anchorFit));
      const around = new Set(anchors.filter((node) => anchorFit(node) <= closest).flatMap(pathOf));
      const matches = nodes.flatMap((node) => {
        const { element } = node;
        const fit = selected ? (selected.includes(element) ? EXACT : Infinity) : fitOf(node, fold(words));
        if (fit === Infinity || (near && !around.size)) return [];
        const label = nodes.find((each) => each.shown && each.element.control === element); // A restyled checkbox hides behind it.
        const handle = node.shown && node.box.width > 1 ? node : (label ?? node);
        const operable = pathOf(node).slice(0, 4).some(isOperable);
        if (!handle.shown && !(handle.present && (selected || operable))) return [];
        const isField = element.matches(FIELD);
        const suits =
          purpose === "point" && isField && !element.matches(`select, ${TOGGLE}`)
            ? 3
            : purpose !== "point" && isField
              ? 0
              : element.matches(CONTROL)
                ? 1
                : operable
                  ? 2
                  : 4;
        const distance = near
          ? pathOf(node)
              .find((at) => around.has(at))
              .element.querySelectorAll("*").length
          : 0;
        const isBehind = purpose !== "read" && isBehindADialog(handle, nodes);
        const tier = [
          !selected && purpose === "field" && !element.matches(WIDGET),
          isBehind || (purpose !== "read" && fit === SUBSTRING),
          Boolean(near) && purpose === "point" && !operable,
          distance,
          fit === NEARLY ? EXACT : fit,
          selected ? 0 : suits,
        ].map(Number);
        return {
          element: purpose === "point" ? handle.element : element,
          fit,
          handle,
          tier,
          rank: [...tier, Number(!handle.shown), fit],
        };
      });
      const best = matches.toSorted((a, b) => a.rank.map((part, at) => part - b.rank[at]).find(Boolean) ?? 0)[0];
      const equals = matches.filter(({ tier }) => String(tier) === String(best.tier));
      this.found = (nth === undefined ? best : equals.at(nth))?.element;
      this.spot = words && drawnOn(this.found).find(({ text }) => closeness(fold(text), fold(words)) === best.fit);
      const count = equals.filter(
        ({ fit, handle }) => (fit < SUBSTRING || /\p{Lo}/u.test(words)) && (handle.shown || isOperable(handle)),
      ).length;
      return this.found && { rank: best.rank, count };
    },

    /** The field that the element is, holds or labels. */
    fieldOf(element) {
      const editor =
        element.matches("textarea") && !element.checkVisibility() && element.nextElementSibling?.querySelector(FIELD);
      if (element.matches(WIDGET)) return editor || element;
      for (
        let at = element, climbs = 0;
        at && climbs < 3 && !element.closest("button");
        at = at.parentElement, climbs++
      ) {
        const fields = [...at.querySelectorAll(WIDGET)].filter(
          (each) =>
            (each.checkVisibility() || (each.matches(TOGGLE) && each.labels?.length)) && each.ariaHidden !== "true",
        );
        const field =
          at.control ?? fields.find((each) => element.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
        if (field) return field;
      }
      return element;
    },

    isCovered(element) {
      const nodes = scan();
      return nodes.some((node) => node.element === element && isBehindADialog(node, nodes));
    },

    /** The place of the drop-down's option with this label or value. A part of a word is no match, or "0%" would choose "10%". */
    optionFor(select, wanted) {
      const fits = [...select.options].map(({ label, value }) =>
        value === wanted ? (EXACT + NEARLY) / 2 : closeness(fold(label), fold(wanted)),
      );
      return fits.indexOf(Math.min(WORDS, ...fits));
    },

    /** What the field's key handlers let through. Null if it is a mask that has written the keys in by itself. */
    accepted(field, text) {
      const send = (type, key) => {
        const code = (type === "keypress" ? key : key.toUpperCase()).charCodeAt(0);
        const codes = { keyCode: code, charCode: type === "keypress" ? code : 0 };
        return field.dispatchEvent(new KeyboardEvent(type, { key, ...codes, bubbles: true, cancelable: true }));
      };
      const passes = (key) =>
        !/[ -~]/.test(key) || ((!/[a-z\d]/i.test(key) || send("keydown", key)) && send("keypress", key));
      const before = field.value;
      const kept = text.length > 100 ? text : [...text].filter(passes).join("");
      return kept !== text && field.value !== before ? null : kept;
    },

    /** Scrolls to the element, and says where to click. */
    reach(element, whole) {
      if (window !== top) element.scrollIntoView({ block: "nearest", behavior: "instant" }); // Its frame may be off screen.
      const box = element.getBoundingClientRect();
      if (!aim(element).hit || (whole && (box.top < 0 || box.bottom > innerHeight)))
        element.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
      const { x, y, cover } = aim(element);
      if (this.spot && !whole) return { x: this.spot.across * box.width, y: this.spot.down * box.height };
      return {
        x,
        y,
        isBlocked: Boolean(cover) || this.isDisabled(element),
        isToast: Boolean(cover?.closest("[role=status], [role=alert], [aria-live]")),
      };
    },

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

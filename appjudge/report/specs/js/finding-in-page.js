/** Runs in each document, after `readPage`. Finds an element by what a person would call it, and where to click it. */
function findInPage() {
  if (window.__page.find) return;
  const { Node, Set } = window; // The app may go on to declare classes of these names.
  const { fold } = window.__page;
  const { CONTROL, FIELD, TOGGLE, WIDGET, drawnOn, pathOf, scan, textOf, valuesOf } = window.__page.internals;
  const [EXACT, NEARLY, WORDS, SUBSTRING] = [0, 1, 2, 3];

  // A form's field hides the form's own property of the same name.
  const get = (element, name) => Reflect.get(Object.getPrototypeOf(element), name, element);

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
      ...[...(element.ariaLabelledByElements ?? []), ...(get(element, "labels") ?? [])].map(wording),
    ];
    if (element.matches(WIDGET) && !names.some(Boolean)) names.push(labelBeside(element));
    names.push(
      ...["placeholder", "title", "alt", "data-tooltip", "data-tip"].map((name) => element.getAttribute(name)),
    );
    if (element.matches(CONTROL) && !element.matches(FIELD))
      names.push(textOf(node, { naming: true }), wording(element), element.matches("input") && element.value);
    if (isOperable(node) && !fold(textOf(node, { naming: true }))) {
      const wrapper = element.parentElement?.querySelectorAll(CONTROL).length === 1 ? element.parentElement : element;
      const tooltips = [...get(wrapper, "children")].filter(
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
  const fitOf = (node, wanted, byKind = SUBSTRING) => {
    const fit = (each) => closeness((each.text ??= fold(textOf(each, { naming: true }))), wanted);
    const isInnermost = !node.children.some((child) => child.element && fit(child) < Infinity);
    return Math.min(
      isInnermost ? fit(node) : Infinity,
      node.element.matches(CONTROL) && kindOf(node.element) === wanted.toLowerCase() ? byKind : Infinity,
      ...(node.names ??= namesOf(node)).map((name) => closeness(name, wanted)),
    );
  };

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
        left + (Math.min(box.right, window.innerWidth) - left) * across,
        top + (Math.min(box.bottom, window.innerHeight) - top) * down,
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
      box.width >= window.innerWidth - 20 &&
      box.height >= window.innerHeight - 20;
    const modal = document.querySelector("dialog:modal");
    if (modal) return !modal.contains(node.element);
    if (document.body.style.pointerEvents === "none")
      return node.style.pointerEvents === "none" && !node.element.closest("[role$=dialog]");
    const cover =
      (node.box.top > window.innerHeight || node.box.bottom < 0) && !pathOf(node).some(isBackdrop)
        ? document.elementFromPoint(1, 1)
        : aim(node.element).cover;
    return (
      Boolean(cover) &&
      pathOf(nodes.find((each) => each.element === cover)).some(
        (each) => each.style.position === "fixed" && !each.element.contains(node.element) && nodes.some(isBackdrop),
      )
    );
  };

  Object.assign(window.__page, {
    /** Ranks the elements that are called `words`, or else the `selected` ones. Keeps the best, and counts its equals. */
    find(selected, { words, near, nth, purpose, twice }) {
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
      // With `near`, any control goes by its kind, unless something is called so.
      const isCalled = (node) =>
        fitOf(node, fold(words)) <= (isOperable(node) ? WORDS : NEARLY) && node.names[0] !== kindOf(node.element);
      const byKind = near && !selected && !nodes.some(isCalled) ? NEARLY : SUBSTRING;
      const matches = nodes.flatMap((node) => {
        const { element } = node;
        const named = selected ? (selected.includes(element) ? EXACT : Infinity) : fitOf(node, fold(words), byKind);
        const option = !selected && purpose === "field" && element.matches("select") && element.selectedOptions[0];
        const isByOption = named === Infinity && option && closeness(fold(option.label), fold(words)) <= NEARLY;
        const fit = isByOption ? WORDS : named;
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
          !selected && purpose === "field" && (isByOption || !element.matches(WIDGET)),
          isBehind || (purpose !== "read" && fit === SUBSTRING),
          Boolean(near) && purpose === "point" && !operable,
          distance,
          fit === NEARLY ? EXACT : fit,
          !selected && Boolean(twice) && element.matches("[type=checkbox], [role=checkbox]"), // Two clicks undo each other.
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
      if (!aim(element).hit || (whole && (box.top < 0 || box.bottom > window.innerHeight)))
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
  });
}

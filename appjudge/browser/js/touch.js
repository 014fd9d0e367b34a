// Without a touch screen, `element.ontouchstart = …` sets a plain property, which no event would call.

if (!("ontouchstart" in HTMLElement.prototype) && !api.callsTouchHandlers) {
  api.callsTouchHandlers = true;
  for (const type of ["touchstart", "touchmove", "touchend", "touchcancel"]) {
    const call = (event) => {
      for (const each of event.composedPath()) {
        if (Object.hasOwn(each, `on${type}`) && !event.cancelBubble) each[`on${type}`]?.(event);
      }
    };
    addEventListener(type, call, { passive: false });
  }
}

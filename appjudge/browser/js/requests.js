// Detects when the page relies on something that it cannot have here: a response, an image's pixels or its location.

const { Promise, Request, URL, HTMLImageElement } = globalThis;
const then = Promise.prototype.then;

const remote = (address) => {
  const url = URL.parse(address, document.baseURI);
  return url?.protocol.startsWith("http") && !config.origins.includes(url.origin) ? url.href.split("#")[0] : null;
};

const awaited = new Set();
const noteAwaited = (url) => awaited.has(url) || (awaited.add(url), api.tell("awaited", url));
const noteSent = (url) => queueMicrotask(() => awaited.has(url) || api.tell("unawaited", url));

const DOES_NOTHING =
  /^(function\s*\w*)?\s*(\([^)]*\)|\w+)\s*(=>)?\s*\{?\s*(null|undefined|void 0|console\.\w+\([^()]*\);?)?\s*\}?$/;
const matters = (handler) => typeof handler === "function" && handler !== console.error && !DOES_NOTHING.test(handler);

// `await` calls no method of a promise, but it does read its constructor.
const watched = (promise, url) => {
  let isOurRead = false;
  then.call(promise, null, () => {}); // With a network, there would have been no rejection to leave unhandled.
  return Object.defineProperties(promise, {
    constructor: { get: () => (isOurRead || noteAwaited(url), Promise) },
    then: {
      value(...handlers) {
        if (handlers.some(matters)) noteAwaited(url);
        isOurRead = true;
        const next = then.apply(promise, handlers);
        isOurRead = false;
        return awaited.has(url) ? next : watched(next, url);
      },
    },
  });
};

api.wrap(globalThis, ["fetch"], (call, _, [resource]) => {
  const url = remote(resource instanceof Request ? resource.url : resource);
  if (!url) return call();
  noteSent(url);
  return watched(call(), url);
});

const addresses = new WeakMap();
const listenedTo = new WeakSet();
const xhr = XMLHttpRequest.prototype;
api.wrap(xhr, ["open"], (call, request, values) => {
  addresses.set(request, remote(values[1]));
  if (values.length > 2 && !values[2]) listenedTo.add(request);
  return call();
});
api.wrap(xhr, ["addEventListener"], (call, request) => (listenedTo.add(request), call()));
api.wrap(xhr, ["send"], (call, request) => {
  const url = addresses.get(request);
  const isHeard = () =>
    listenedTo.has(request) || ["load", "loadend", "error", "readystatechange"].some((type) => request[`on${type}`]);
  if (url) queueMicrotask(() => (isHeard() ? noteAwaited(url) : noteSent(url)));
  return call();
});

// The app may be waiting for a picture that a script loads. One that is lazy may never load at all.
const decode = HTMLImageElement.prototype.decode;
const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
Object.defineProperty(HTMLImageElement.prototype, "src", {
  ...source,
  set(url) {
    source.set.call(this, url);
    queueMicrotask(() => {
      if (!this.complete && this.loading !== "lazy") decode.call(this).catch(() => {}); // work.js counts it.
    });
  },
});

// For each canvas, the remote picture that has been drawn on it.
const drawn = new WeakMap();
const pictureIn = (image) =>
  image instanceof HTMLImageElement
    ? image.currentSrc.startsWith("http") && remote(image.currentSrc)
    : drawn.get(image);
for (const context of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
  api.wrap(context.prototype, ["drawImage", "createPattern"], (call, { canvas }, [image]) => {
    const url = !drawn.has(canvas) && pictureIn(image);
    if (url) drawn.set(canvas, url);
    return call();
  });
  api.wrap(context.prototype, ["getImageData"], (call, { canvas }) => {
    // Our own scripts read pixels too, but have no address.
    if (drawn.has(canvas) && /https?:/.test(new Error().stack)) {
      api.tell("pixels", drawn.get(canvas));
      drawn.delete(canvas);
    }
    return call();
  });
}

const watches = new Map();
api.wrap(
  globalThis.Geolocation?.prototype,
  ["getCurrentPosition", "watchPosition"],
  (call, _, [found, failed, options]) => {
    const { promise, resolve } = Promise.withResolvers();
    const refused = (error) => {
      resolve();
      api.report("limit", "the page asked for its location, and the conditions give none");
      failed?.(error);
    };
    // The time-out would run in real time.
    const id = call([(position) => (resolve(), found(position)), refused, { ...options, timeout: undefined }]);
    api.track(promise);
    watches.set(id, resolve);
    return id;
  },
);
api.wrap(globalThis.Geolocation?.prototype, ["clearWatch"], (call, _, [id]) => (watches.get(id)?.(), call()));

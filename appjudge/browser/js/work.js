// Keeps count of the work that the browser does in real time, such as decoding and cryptography.
//
// This runs in workers too, so it uses nothing of `api` that it does not define.

const { Promise, MessageChannel } = globalThis;
const then = Promise.prototype.then;
const jobs = new Set();

api.isWorking = () => jobs.size > 0;
api.track = (promise) => {
  const end = () => void jobs.delete(job);
  const job = then.call(promise, end, end);
  jobs.add(job);
  return promise;
};

const turn = (api.turn = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  }));

// One job's result often starts the next, so each is followed by a turn of the event loop.
api.workDone = async (isWanted = () => true) => {
  while (jobs.size && isWanted()) {
    await Promise.all(jobs);
    await turn();
  }
};

// Replaces each method with `around(call, target, values)`.
api.wrap = (owner, names, around) => {
  for (const name of names) {
    const method = owner?.[name];
    if (typeof method !== "function") continue;
    owner[name] = function (...values) {
      return around((given = values) => method.apply(this, given), this, values);
    };
  }
};

api.trackUntil = (target, ...types) => {
  const listening = new AbortController();
  const ended = new Promise((resolve) => {
    for (const type of types) target.addEventListener(type, resolve, { signal: listening.signal });
  });
  api.track(ended.then(() => listening.abort()));
  return target;
};

// The app gets a promise of its own, so that a rejection that it ignores is still reported.
const promised = (call) => then.call(api.track(call()));
const subtle = globalThis.SubtleCrypto?.prototype;
api.wrap(subtle, Object.keys(subtle ?? {}), promised);
api.wrap(Blob.prototype, ["text", "arrayBuffer", "bytes"], promised);
api.wrap(WebAssembly, ["compile", "instantiate", "compileStreaming", "instantiateStreaming"], promised);
api.wrap(globalThis, ["createImageBitmap"], promised);
api.wrap(globalThis.HTMLImageElement?.prototype, ["decode"], promised);
api.wrap(OffscreenCanvas.prototype, ["convertToBlob"], promised);
api.wrap(globalThis.BaseAudioContext?.prototype, ["decodeAudioData"], promised);
api.wrap(Response.prototype, ["text", "json", "blob", "arrayBuffer", "bytes"], promised);

api.wrap(
  FileReader.prototype,
  ["readAsText", "readAsDataURL", "readAsArrayBuffer", "readAsBinaryString"],
  (call, reader) => {
    call();
    api.trackUntil(reader, "loadend");
  },
);
api.wrap(IDBFactory.prototype, ["open", "deleteDatabase"], (call) =>
  api.trackUntil(call(), "success", "error", "blocked"),
);
api.wrap(IDBDatabase.prototype, ["transaction"], (call) => api.trackUntil(call(), "complete", "abort"));
api.wrap(globalThis.HTMLCanvasElement?.prototype, ["toBlob"], (call, _, [callback, ...rest]) => {
  const { promise, resolve } = Promise.withResolvers();
  call([(blob) => (resolve(), callback(blob)), ...rest]);
  api.track(promise);
});

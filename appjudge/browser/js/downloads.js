// Captures the files that the page offers, so that they arrive in page time and the browser saves none of them.

const { fetch, Blob, File, FileReader, WritableStream } = globalThis;

api.base64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });

const sendDownload = async (name, blob) =>
  api.tell("download", [name, blob.size, blob.size <= config.maxBytes ? await api.base64(blob) : null]);

const download = async (url, name) => {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok) return api.report("notice", `the download of ${name || url} failed`);
  const blob = await response.blob();
  const served = /filename="?([^";]+)/.exec(response.headers.get("content-disposition"))?.[1];
  name = served || name || (url.startsWith("http") && new URL(url).pathname.split("/").pop()) || "download";
  // A browser gives a name that has no extension the one for its type.
  const extension = /^\w+\/(csv|json|pdf|png|html|plain)\b/.exec(blob.type)?.[1].replace("plain", "txt");
  await sendDownload(name.includes(".") || !extension ? name : `${name}.${extension}`, blob);
};

// This event comes for every link, whether or not it is in the document, and before its address can be revoked.
globalThis.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (event.downloadRequest !== null) {
    event.preventDefault();
    api.track(download(url, event.downloadRequest));
  } else if (!sameDocument && top === globalThis && /^(blob:|data:(text\/csv|application\/))/.test(url)) {
    api.tell("leaving");
  }
});

globalThis.showSaveFilePicker = async ({ suggestedName: name = "download" } = {}) => {
  let saved = new Blob();
  const createWritable = async () => {
    const parts = [];
    const write = async (part) =>
      void parts.push(typeof part?.type === "string" && "data" in Object(part) ? part.data : part);
    const close = () => api.track(sendDownload(name, (saved = new Blob(parts))));
    return Object.assign(new WritableStream({ write, close }), { write, close });
  };
  const granted = async () => "granted";
  const getFile = async () => new File([saved], name);
  return { kind: "file", name, createWritable, getFile, queryPermission: granted, requestPermission: granted };
};

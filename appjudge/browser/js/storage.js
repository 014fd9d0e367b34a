// Reads what the app has stored, and notices whether it stores anything.

const { Blob, TextDecoder } = globalThis;
const stores = {};

for (const [owner, name] of [
  [globalThis, "localStorage"],
  [globalThis, "sessionStorage"],
  [globalThis, "indexedDB"],
  [Document.prototype, "cookie"],
]) {
  const property = Object.getOwnPropertyDescriptor(owner, name);
  stores[name] = () => property.get.call(owner === globalThis ? owner : document);
  let isUsed = false;
  const noticing = (access) =>
    access &&
    function (...values) {
      // Until `carried` is set, only our own scripts have run.
      if (api.carried && !isUsed) api.tell("stores", (isUsed = true));
      return access.apply(this, values);
    };
  Object.defineProperty(owner, name, { ...property, get: noticing(property.get), set: noticing(property.set) });
}

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const readable = (_, value) => {
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Blob) return `${value.name ?? "a blob"} of ${value.size} bytes`;
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return new TextDecoder().decode(value);
  return typeof value === "bigint" ? String(value) : value;
};

const describe = (value) => {
  try {
    return typeof value === "string" ? value : api.native.stringify(value, readable);
  } catch {
    return "an object that refers to itself";
  }
};

const records = async (name) => {
  const database = await result(stores.indexedDB().open(name));
  const lines = [];
  for (const table of database.objectStoreNames) {
    const store = database.transaction(table).objectStore(table);
    const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
    keys.forEach((key, i) => lines.push(`${name}/${table}/${describe(key)} = ${describe(values[i])}`));
  }
  database.close();
  return lines;
};

const decoded = (text) => {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
};

// The lines have no headings, since an expectation could match their words by accident.
api.stored = async () => {
  const lines = [stores.localStorage(), stores.sessionStorage()]
    .flatMap((storage) =>
      Object.keys(storage)
        .sort()
        .map((key) => `${key} = ${storage.getItem(key)}`),
    )
    .concat(
      stores
        .cookie()
        .split("; ")
        .filter(Boolean)
        .map((pair) => decoded(pair.replace("=", " = "))),
    );
  for (const { name } of await stores.indexedDB().databases()) lines.push(...(await records(name)));
  return lines;
};

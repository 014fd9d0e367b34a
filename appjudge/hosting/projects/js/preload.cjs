// Loaded into every Node.js process of an app's server. It gives the server the page's date and seed, and lets
// each port be reached from outside the sandbox, through a Unix socket named after it.

const { errorMonitor } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");

const { sockets, date, seed, confined } = JSON.parse(process.env.APPJUDGE_SERVER);

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...values) {
  const [first] = values;
  const asked = Number((typeof first === "object" ? first?.port : typeof first === "function" ? 0 : first) ?? 0);
  if (Number.isNaN(asked)) return listen.apply(this, values);
  this.once("listening", () => expose(this, asked));
  // With no network of its own, it must neither take another server's port nor be open to other machines.
  const callbacks = values.filter((value) => typeof value === "function");
  return listen.apply(this, confined ? values : [0, "127.0.0.1", ...callbacks]);
};

function expose(server, asked) {
  const { address, port } = server.address() ?? {};
  if (!port) return;
  const host = address === "::" || address === "0.0.0.0" ? "127.0.0.1" : address;
  const bridge = net.createServer((outside) => {
    const inside = net.connect(port, host);
    outside.on("error", () => inside.destroy()).pipe(inside);
    inside.on("error", () => outside.destroy()).pipe(outside);
  });
  const socket = path.join(process.env.TMPDIR, sockets, String(asked));
  // A socket's file exists a moment before it takes connections, so it gets its name only then.
  const early = `${socket}.${process.pid}.${port}`;
  fs.rmSync(early, { force: true });
  listen.call(bridge, { path: early, exclusive: true }, () => {
    const { ino } = fs.statSync(early);
    fs.renameSync(early, socket);
    bridge.once("close", () => fs.statSync(socket, { throwIfNoEntry: false })?.ino === ino && fs.rmSync(socket));
  });
  bridge.on("error", () => {}).unref();
  server.once("close", () => bridge.close());
}

// A server may hide that it could not reach a database or another host. The log must show it.
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...values) {
  this.once(errorMonitor, ({ code, message, syscall, errors }) => {
    if (errors || /connect|getaddrinfo/.test(syscall)) console.error(`Could not connect (${code}): ${message}`);
  });
  return connect.apply(this, values);
};

if (date !== null) {
  const realNow = Date.now;
  const shift = date - realNow();
  const now = (Date.now = () => realNow() + shift);
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (target, values, subclass) => Reflect.construct(target, values.length ? values : [now()], subclass),
    apply: (target) => new target(now()).toString(),
  });

  // Mulberry32, with a seed other than the page's, so that the two do not make the same ids.
  let state = Math.imul(seed + 1, 0x85ebca6b);
  Math.random = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), 1 | state);
    bits = (bits + Math.imul(bits ^ (bits >>> 7), 61 | bits)) ^ bits;
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
}

// Runs first in every page of the Label Studio that `appjudge label serve` starts.
(() => {
  function banner(text, buttons = {}) {
    document.getElementById("appjudge-banner")?.remove();
    const box = Object.assign(document.createElement("div"), { id: "appjudge-banner", role: "alert", textContent: text });
    box.style.cssText = `position: fixed; top: 56px; left: 50%; translate: -50%; z-index: 99999; max-width: 640px;
      padding: 12px 16px; border: 1px solid #c9a93c; border-radius: 8px; background: #fff4d6; color: #26303b;
      font: 15px/1.45 system-ui, sans-serif; box-shadow: 0 4px 16px #0003`;
    const row = box.appendChild(document.createElement("div"));
    for (const [textContent, onclick] of Object.entries(buttons)) {
      const button = row.appendChild(Object.assign(document.createElement("button"), { textContent, onclick }));
      button.style.cssText = `margin: 10px 8px 0 0; padding: 4px 12px; border: 1px solid #8a94a0; border-radius: 5px;
        background: #fff; color: inherit; font: inherit; cursor: pointer`;
    }
    document.body.append(box);
    return box;
  }

  // Keys that were meant for the app do nothing to the form. Someone who starts with Tab can still work it by keyboard.
  let mode = "pointer";
  addEventListener("pointerdown", () => (mode = "pointer"), true);
  function onKey(event) {
    const isText = event.target.matches?.("textarea, input:not([type=radio], [type=checkbox])");
    if (!document.querySelector(".case .app") || isText) return;
    event.stopImmediatePropagation(); // Label Studio's own shortcuts undo, skip and submit.
    if (event.ctrlKey || event.metaKey || event.altKey || /^(Shift|CapsLock|F\d+|Page\w+)$/.test(event.key)) return;
    if (event.key === "Escape") return void (mode = "pointer");
    if (event.key === "Tab" && mode !== "typing") return void (mode = "keyboard");
    if (mode === "keyboard" && /^( |Enter|Arrow\w+)$/.test(event.key)) return;
    mode = "typing";
    event.preventDefault();
    if (!document.getElementById("appjudge-banner")) {
      const hint = banner("Click in the app first, so that your keys reach it. They changed no answer.");
      hint.style.pointerEvents = "none";
      setTimeout(() => hint.remove(), 4000);
    }
  }
  addEventListener("keydown", onKey, true);

  // When a Submit fails, Label Studio moves on and drops the answers. So the request is held until it succeeds, and
  // is kept in storage in case the page is closed first.
  const send = window.fetch.bind(window);
  const prefix = () => `appjudge-unsent:${window.APP_SETTINGS?.user?.id}:`;

  async function problemOf(response) {
    if (!response) return "Label Studio does not answer.";
    if (response.status === 401 || response.redirected) return "You are logged out. Log in again in another tab.";
    if (response.ok || response.status === 409) return null; // 409: an earlier try did arrive.
    const body = await response.json().catch(() => ({}));
    return body.detail ?? `Label Studio answered ${response.status}.`;
  }

  async function deliver(url, method, body) {
    const key = prefix() + new URL(url, location).pathname;
    localStorage.setItem(key, JSON.stringify([url, method, body]));
    for (;;) {
      const response = await send(url, { method, body, headers: { "Content-Type": "application/json" } }).catch(() => null);
      const problem = await problemOf(response);
      if (!problem) {
        localStorage.removeItem(key);
        return response;
      }
      await new Promise((retry) => {
        const box = banner(`Your answers are not saved yet. ${problem} They are kept in this browser.`, {
          "Try again": () => (box.remove(), retry()),
          "Discard them": () => (localStorage.removeItem(key), location.reload()),
        });
      });
    }
  }

  async function deliverEarlier() {
    for (const key of Object.keys(localStorage).filter((key) => key.startsWith(prefix()))) {
      await deliver(...JSON.parse(localStorage.getItem(key)));
    }
  }

  let earlier;
  window.fetch = async (resource, options = {}) => {
    const url = new URL(resource.url ?? resource, location);
    const call = `${options.method?.toUpperCase()} ${url.pathname.replace(/\/$/, "")}`;
    if (/^(POST \/api\/tasks\/\d+\/annotations|PATCH \/api\/annotations\/\d+)$/.test(call)) {
      const response = await deliver(url.href, options.method, options.body);
      if (response.status === 409) location.reload();
      return response;
    }
    if (/^(POST|PATCH) \/api\/.*drafts(\/\d+)?$/.test(call)) {
      // A draft that fails would put an error page over the answers.
      const response = await send(resource, options).catch(() => null);
      return response?.ok && !response.redirected ? response : Response.json({});
    }
    if (url.searchParams.get("id") === "next_task") await (earlier ??= deliverEarlier());
    return send(resource, options);
  };
})();

// Plays a recording from its contact sheet, so that the report shows the very frames that the judges saw.

const MAX_PLAY_SECONDS = 10; // A longer recording is played faster.
const MIN_FRAME_MILLISECONDS = 170; // No more than three flashes a second, however the frames differ.

/** It plays once, and only when asked. With reduced motion, the button steps to the next frame instead. */
function addPlayer(recording) {
  const { seconds, frames } = JSON.parse(recording.dataset.recording);
  const [, , width, height] = frames[0].box;
  const sheet = Object.assign(new Image(), { src: recording.querySelector("img").src });
  const canvas = make("canvas", { width, height, role: "img" });
  const slider = make("input", { type: "range", min: 0, max: frames.length - 1, value: 0, "aria-label": "Frame" });
  const [button, time] = [make("button", { type: "button" }), make("span", { "aria-hidden": true })];
  const isStepped = matchMedia("(prefers-reduced-motion: reduce)").matches;
  let timer;

  function show(at) {
    time.textContent = `${Number(frames[at].time.toFixed(2))} s`;
    slider.value = at;
    slider.ariaValueText = `${time.textContent}, frame ${at + 1} of ${frames.length}`;
    canvas.ariaLabel = `The frame at ${time.textContent}`;
    if (sheet.naturalWidth) canvas.getContext("2d").drawImage(sheet, ...frames[at].box, 0, 0, width, height);
  }

  function pause() {
    timer = clearTimeout(timer);
    button.textContent = isStepped ? "Next" : "Play";
  }

  function play(at) {
    show(at);
    if (at === frames.length - 1 || !recording.isConnected) return pause();
    button.textContent = "Pause";
    const delay = 1000 * (frames[at + 1].time - frames[at].time) * Math.min(1, MAX_PLAY_SECONDS / seconds);
    timer = setTimeout(play, Math.max(delay, MIN_FRAME_MILLISECONDS), at + 1);
  }

  button.onclick = () => {
    if (isStepped) show((slider.valueAsNumber + 1) % frames.length);
    else if (timer) pause();
    else play(slider.valueAsNumber % (frames.length - 1));
  };
  slider.oninput = () => (pause(), show(slider.valueAsNumber));
  sheet.onload = () => show(slider.valueAsNumber);
  pause();
  show(0);
  recording.prepend(make("div", { class: "player" }, canvas, make("p", {}, button, slider, time)));
}

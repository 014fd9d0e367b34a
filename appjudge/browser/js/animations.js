// Ties CSS animations to page time, and tells the animations that will end from those that will not.

const MAX_ANIMATION = 2000;
const MAX_MESSAGE = 10_000;

const { pageTime } = api;

const runningAnimations = () =>
  [document, ...api.shadowRoots]
    .flatMap((root) => root.getAnimations())
    .filter((animation) => animation.playState === "running" && animation.timeline instanceof DocumentTimeline);

let animatedUntil;
let animationEnded = false;
let loopRan; // Whether the last timer was a loop's. Undefined if none has fired since the animations last moved.
const fromLoop = new WeakMap(); // A countdown's ring restarts its transition every second, and never settles.

const attribute = (animation) => fromLoop.has(animation) || fromLoop.set(animation, Boolean(loopRan));

// An animation belongs to the timer that started it, and not to a clock that ticks at about the same time.
api.noteTimer = (isLoop) => {
  if (loopRan === !isLoop) runningAnimations().forEach(attribute);
  loopRan = isLoop;
};
api.takeAnimationEnded = () => [animationEnded, (animationEnded = false)][0];

api.animate = (atLeast) => {
  const elapsed = pageTime() - (animatedUntil ??= pageTime());
  if (elapsed < atLeast) return;
  animatedUntil = pageTime();
  for (const animation of runningAnimations()) {
    attribute(animation);
    animation.currentTime += elapsed * animation.playbackRate;
    animationEnded ||= animation.playState === "finished";
  }
  // SVG's own animations have a timeline for each drawing.
  const drawings = new Set(api.svgAnimations().map((each) => each.closest("svg:not(svg svg)")));
  for (const svg of drawings) if (svg && !svg.animationsPaused()) svg.setCurrentTime(svg.getCurrentTime() + elapsed / 1000);
  loopRan = undefined;
};

// These lists are live, so they cost nothing while the page does not change.
const svgLists = ["animate", "animateTransform", "animateMotion", "set"].map((name) => document.getElementsByTagName(name));
api.svgAnimations = () => svgLists.flatMap((list) => [...list]);

// Framer Motion starts an animation at `performance.now()`, but the timeline stands still while page time moves.
const startTime = Object.getOwnPropertyDescriptor(Animation.prototype, "startTime");
const shifted = (time, sign) =>
  typeof time === "number" ? time + sign * ((animatedUntil ?? pageTime()) - document.timeline.currentTime) : time;
Object.defineProperty(Animation.prototype, "startTime", {
  get() {
    return shifted(startTime.get.call(this), 1);
  },
  set(time) {
    startTime.set.call(this, shifted(time, -1));
  },
});

const timeLeft = (animation) => Math.ceil(animation.effect?.getComputedTiming().endTime - animation.currentTime);
const finiteAnimations = () => runningAnimations().filter((animation) => Number.isFinite(timeLeft(animation)));
const endsTransparent = (animation) => animation.effect.getKeyframes().at(-1)?.opacity === "0";

api.nextAnimationEnd = () =>
  finiteAnimations()
    .map(timeLeft)
    .sort((a, b) => a - b)[0];
// A message may fade out, or slide in and out again.
const mayShowBriefly = (animation) =>
  endsTransparent(animation) || (animation.effect.getKeyframes().length > 2 && timeLeft(animation) <= MAX_MESSAGE);
api.mayFlash = () => finiteAnimations().some((animation) => !fromLoop.get(animation) && mayShowBriefly(animation));

// A game or a simulation draws for ever, and must not run on unattended. A chart, or confetti over the page, ends.
const isGameCanvas = (canvas) =>
  canvas.checkVisibility() &&
  !canvas.$chartjs &&
  !canvas.closest("[_echarts_instance_]") &&
  !(getComputedStyle(canvas).pointerEvents === "none" && getComputedStyle(canvas).position === "fixed");

// Nothing says when an animation that a script draws will end, so it gets more time in steps, up to MAX_ANIMATION.
const scriptedAnimationFor = () => {
  const age = api.drawingFor();
  if (!(age < MAX_ANIMATION) || [...document.querySelectorAll("canvas")].some(isGameCanvas)) return 0;
  return Math.ceil(Math.min(Math.max(age / 2, 32), 250));
};

// With `keepMessages`, an animation is not waited for if it ends by fading out text that has only just appeared.
api.animatingFor = ({ keepMessages }) =>
  finiteAnimations()
    .filter((animation) => !fromLoop.get(animation) && timeLeft(animation) <= MAX_ANIMATION)
    .filter((animation) => !(keepMessages && endsTransparent(animation) && api.holdsNewText(animation.effect.target)))
    .map(timeLeft)
    .reduce((a, b) => Math.max(a, b), scriptedAnimationFor());

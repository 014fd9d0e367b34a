// Reads a calendar as a person does, whichever library drew it: the numbers from 1 to 28 or more, under a month's name.

const { fold, has, is, isNew, scan } = api;

const MAX_GAP = 6; // The pieces of text, such as a price or a week's number, that may stand between two days.
const MAX_HEADING = 40;

const pieces = (node) => {
  if (!node) return [];
  const isValue = node.shown && is(node.element, "select, input");
  const own = isValue ? [{ node, text: api.fieldValue(node.element) }] : [];
  const inner = node.children.flatMap((child) =>
    typeof child !== "string" ? pieces(child) : node.shown && child.trim() ? [{ node, text: fold(child) }] : [],
  );
  return [...own, ...inner];
};

const MONTHS = new Map();
for (const locale of [document.documentElement.lang, navigator.language, "en"]) {
  for (const month of ["long", "short"]) {
    try {
      const format = new Intl.DateTimeFormat(locale || "en", { month, timeZone: "UTC" });
      for (let index = 0; index < 12; index++)
        MONTHS.set(
          format
            .format(Date.UTC(2001, index, 15))
            .toLowerCase()
            .replace(/\.$/, ""),
          index,
        );
    } catch {} // The page's `lang` may name no language.
  }
}
const NUMERALS = "一 二 三 四 五 六 七 八 九 十 十一 十二".split(" ");
NUMERALS.forEach((numeral, index) => MONTHS.set(`${numeral}月`, index));
const NAME = `(?<![\\p{L}\\d])(${[...MONTHS.keys()].sort((a, b) => b.length - a.length).join("|")})`;
const YEAR = "(?<!\\d)((?:19|20)\\d\\d)(?!\\d)";
const FORMS = [
  `${NAME}\\W{0,4}(?:de )?${YEAR}`,
  `${YEAR}\\W{0,3}年?\\W{0,3}(?:${NAME}(?![a-z]|\\W{0,4}\\d{4})|(\\d\\d?) ?月)`,
  `${YEAR} ?[-/] ?(\\d\\d)(?![-/\\d])`,
];
const HEADING = new RegExp(FORMS.join("|"), "gu");

// The months that a text names, each counted from the year 0.
const monthsIn = (text) =>
  [...text.toLowerCase().matchAll(HEADING)].map(
    ([, name, year, leadingYear, lateName, number, isoYear, isoMonth]) =>
      12 * (year ?? leadingYear ?? isoYear) + (MONTHS.get(name ?? lateName) ?? (number ?? isoMonth) - 1),
  );

const grids = () => {
  const all = pieces(scan()[0]);
  const found = [];
  for (let start = 0, lastEnd = 0; start < all.length; start++) {
    if (!/^0?1$/.test(all[start].text)) continue;
    const days = [start];
    for (let at = start + 1; at < all.length && at - days.at(-1) <= MAX_GAP && days.length < 31; at++) {
      if (/^\d\d?$/.test(all[at].text) && Number(all[at].text) === days.length + 1) days.push(at);
    }
    if (days.length < 28) continue;
    const above = all.slice(Math.max(lastEnd, start - MAX_HEADING), start).map((piece) => piece.text);
    found.push({ days: days.map((at) => all[at].node), headings: monthsIn(above.join(" ")) });
    lastEnd = start = days.at(-1);
  }
  // Some pickers put the headings of all their months before the first of them.
  found.forEach((grid, index) => {
    const sharing = found.slice(index + 1).findIndex((next) => next.headings.length);
    const followers = sharing < 0 ? found.length - index - 1 : sharing;
    grid.month = grid.headings.at(-1 - followers) ?? grid.headings.at(-1) ?? found[index - 1]?.month + 1;
  });
  return found.filter((grid) => Number.isFinite(grid.month));
};

const floatsOver = (node, control) => {
  for (let at = node; at && !has(at.element, control); at = at.parent)
    if (/^(absolute|fixed)$/.test(at.style.position)) return !api.isCovered(node.element);
  return false;
};

// A page may have a calendar of its own, which is not this control's picker.
const gridsOf = (control) => {
  const isCaption = !api.isField(control) && !is(control, "button");
  const beside = isCaption ? [control.nextElementSibling] : [];
  const homes = [control, ...beside, ...api.controlledBy(control), control._flatpickr?.calendarContainer];
  const isInUse = api.isExpanded(control) || is(control, ":focus");
  const all = grids();
  const own = all.filter(({ days }) => isNew(days[14]) || homes.some((home) => has(home, days[14].element)));
  return own.length || !isInUse ? own : all.filter(({ days }) => floatsOver(days[14], control));
};

api.calendarFloats = (control) => gridsOf(control).some(({ days }) => floatsOver(days[14], control));
api.monthsShown = (control) => gridsOf(control).map((grid) => grid.month);

// The parts of the picker that pass a test, from the smallest element around the days that has any.
const partsAround = (control, test) => {
  const [grid] = gridsOf(control);
  const nodes = scan().filter((node) => (node.shown || node.faint) && node.element !== control);
  let at = grid?.days[0].element;
  for (let climbs = 0; at && at !== document.body && climbs < 10; at = at.parentElement, climbs++) {
    if (at !== control && has(at, control)) break;
    const parts = nodes.filter((node) => has(at, node.element) && test(node));
    if (parts.length) return parts.map((node) => node.element);
  }
  return [];
};

const hasClass = (element, pattern) => [...element.classList].some((name) => !name.includes(":") && pattern.test(name));
const isDisabled = (element) =>
  is(element, ":disabled, [aria-disabled=true], [data-disabled=true]") || hasClass(element, /disabled|unselectable/i);

const FORWARD = /next|forward|(chevron|arrow|angle|caret)[-_ ]?right|下|[›»>→▶❯]/i;
const BACKWARD = /prev|back(?!g|d)|(chevron|arrow|angle|caret)[-_ ]?left|上|[‹«<←◀❮]/i;
const clues = (element) => {
  const classes = [element, ...element.querySelectorAll("*")].flatMap((each) => [...each.classList]);
  const names = [element.ariaLabel, element.title, element.id, element.getAttribute("name"), element.textContent];
  return [...names, ...classes.filter((name) => !/[:[]/.test(name))].join(" ");
};

api.pagingButton = (control, forward) => {
  const [wanted, opposite] = forward ? [FORWARD, BACKWARD] : [BACKWARD, FORWARD];
  const turnsTheMonth = ({ element, control: isControl, clickable }) => {
    if (!(isControl || clickable) || /\d/.test(element.textContent)) return false;
    return wanted.test(clues(element)) && !opposite.test(clues(element)) && !/year|年/i.test(clues(element));
  };
  const buttons = partsAround(control, turnsTheMonth);
  return buttons.find((button) => !/[«»]|<<|>>|super|double/.test(clues(button))) ?? buttons[0];
};
api.isDisabledButton = isDisabled;

// A date of birth is hundreds of months away, and a real click for each would use up the step's time.
api.clickRepeatedly = async (button, times) => {
  for (; times > 0 && button.isConnected && !isDisabled(button) && button.checkVisibility(); times--) {
    button.click();
    await new Promise((resolve) => api.native.setTimeout(resolve));
  }
};

// Goes straight to the year, if the picker has a drop-down for it.
api.chooseYear = (control, year) => {
  const offers = ({ element }) => is(element, "select") && [...element.options].some((each) => each.label === year);
  const [years] = partsAround(control, offers);
  if (years) api.chooseOption(years, year);
};

api.day = (control, month, day) => gridsOf(control).find((grid) => grid.month === month)?.days[day - 1]?.element;

// The number and the elements around it that hold no other day.
const cell = (day) => {
  const around = [day];
  while (around.length < 4 && around.at(-1).parentElement.childElementCount < 4)
    around.push(around.at(-1).parentElement);
  return around;
};
api.describeDay = (day) => ({
  disabled: cell(day).some(isDisabled),
  selected: cell(day).some((each) => each.ariaSelected === "true"),
});

// Returns whether the picker has a way to set the time that we know.
api.setTime = (control, hour, minute) => {
  const flatpickr = control._flatpickr ?? control.previousElementSibling?._flatpickr;
  if (flatpickr?.hourElement) {
    flatpickr.setDate(new Date(flatpickr.selectedDates[0]).setHours(hour, minute), true);
    return true;
  }
  const field = scan().find((node) => isNew(node) && is(node.element, "input[type=time]"))?.element;
  if (field) api.setValue(field, [hour, minute].map((part) => String(part).padStart(2, "0")).join(":"));
  return Boolean(field);
};

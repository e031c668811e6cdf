// The page's state in its address, after the #. People keep such links, so `docs/guides/lab.md` states their format.

const FORMAT = 1;

/** @param {Record<string, string>} state */
export const linkTo = (state) => `#${new URLSearchParams({ format: String(FORMAT), ...state })}`;

/** The address of the page that is shown. The browser's own changes a moment before it says so. */
let shown = location.hash;

/**
 * Changes the address, without a new entry in the history, unless another page is about to open.
 * @param {string} link
 */
export function remember(link) {
  if (location.hash !== shown || link === shown) return;
  history.replaceState(null, "", link);
  shown = location.hash;
}

/** The link in the address, which the caller is to show. */
export function followLink() {
  shown = location.hash;
  return new URLSearchParams(shown.slice(1));
}

/** @param {URLSearchParams} link */
export const isNewer = (link) => Number(link.get("format")) > FORMAT;

/** @param {string | null} text */
export const wholeNumber = (text) =>
  /^\d+$/.test(text ?? "") && Number.isSafeInteger(Number(text)) ? Number(text) : null;

/** @param {Lesson} lesson @param {Position} at @param {boolean} steer */
export const lessonLink = (lesson, at, steer) =>
  linkTo({
    lesson: lesson.id,
    ...Object.fromEntries(lesson.knobs.map((knob, index) => [`knob.${knob.name}`, String(at.knobs[index])])),
    case: String(at.case),
    seed: String(at.seed),
    ...(steer && { steer: "1" }),
  });

/**
 * The position that a link asks for, as far as the lesson offers it. Null if it asks for none.
 * @param {URLSearchParams} link @param {Lesson} lesson @returns {Position | null}
 */
export function positionIn(link, lesson) {
  if (![...link.keys()].some((key) => /^(knob\..*|case|seed)$/.test(key))) return null;
  return {
    lesson: lesson.id,
    stamp: lesson.stamp,
    case: Math.min(wholeNumber(link.get("case")) ?? 0, lesson.cases.length - 1),
    knobs: lesson.knobs.map(
      (knob) => knob.values.find((value) => String(value) === link.get(`knob.${knob.name}`)) ?? knob.start,
    ),
    seed: wholeNumber(link.get("seed")) ?? lesson.seed,
  };
}

// What the student has predicted and found, kept in the browser, and the file that they hand in.

const FORMAT = 1;
const KEY = `mrsim-lab-${FORMAT}`;
const blank = () => ({ name: "", lessons: {} });
let book = blank();

/** Reads before each use, since another tab may have written. Without storage, the book lasts as long as the page. */
function current() {
  try {
    book = JSON.parse(localStorage.getItem(KEY)) ?? book;
  } catch {}
  return book;
}

function save(changed) {
  book = changed;
  try {
    localStorage.setItem(KEY, JSON.stringify(book));
  } catch {}
  dispatchEvent(new Event("notebook"));
}

/** Another set of lessons may use the same folder names. */
const keyOf = (lesson) => `${lesson.id}: ${lesson.title}`;

export const entry = (lesson) => current().lessons[keyOf(lesson)] ?? {};
export const write = (lesson, fields) =>
  save({ ...current(), lessons: { ...book.lessons, [keyOf(lesson)]: { ...entry(lesson), ...fields } } });
export const student = () => current().name;
export const sign = (name) => save({ ...current(), name });
export const clear = () => save(blank());

export function handIn({ version, lessons }) {
  const record = (lesson) => {
    const { choice = null, experiment = null, steering = null } = entry(lesson);
    const prediction = choice && { choice, text: lesson.choices[choice - 1], correct: choice === lesson.answer };
    return { id: lesson.id, title: lesson.title, prediction, experiment, steering };
  };
  return { format: FORMAT, version, name: student(), lessons: lessons.map(record) };
}

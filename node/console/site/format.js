// Numbers and times, as people read them.

const COUNT = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const SMALL = new Intl.NumberFormat('en', { maximumSignificantDigits: 1 });
/** @type {[name: string, millis: number, from: number][]} */
const UNITS = [
  ['days', 86_400_000, 2],
  ['h', 3_600_000, 1],
  ['min', 60_000, 1],
  ['s', 1000, 1],
];

/** About two lines of a title. */
const SHORT_LENGTH = 200;

/** What stands for a figure that does not exist. */
export const NONE = '–';

/** @param {number} number */
export const count = (number) => COUNT.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** What is not zero never shows as zero. @param {number | null | undefined} number */
export function decimal(number, digits = 2) {
  if (number == null) return NONE;
  const fixed = number.toFixed(digits);
  return (number !== 0 && Number(fixed) === 0 ? SMALL.format(number) : fixed).replace('-', '−');
}

/** @param {number} number */
export const signed = (number, digits = 2) => (number > 0 ? '+' : '') + decimal(number, digits);

/** Only none shows as 0%, and only all as 100%. @param {number | null | undefined} fraction */
export function percent(fraction) {
  if (fraction == null) return NONE;
  const whole = Math.round(fraction * 100);
  if (whole === 0 && fraction > 0) return '<1%';
  return whole === 100 && fraction < 1 ? '>99%' : `${whole}%`;
}

/** @param {number} bytes */
export const size = (bytes) => (bytes < 2 ** 30 ? `${count(bytes / 2 ** 20)} MiB` : `${count(bytes / 2 ** 30)} GiB`);

/** @param {string | number} time */
export const date = (time) => DATE.format(new Date(time));

/** @param {number | null | undefined} millis */
export function duration(millis) {
  if (millis == null) return NONE;
  const [name, unit] = UNITS.find(([, unit, from]) => millis >= unit * from) ?? ['ms', 1];
  const amount = millis / unit;
  const minutes = Math.round(millis / 60_000);
  if (name === 'h' && minutes % 60 > 0) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${name === 's' && amount < 10 ? amount.toFixed(1) : Math.round(amount)} ${name}`;
}

/** @param {string} time */
export function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 60_000) return ahead > 5000 ? 'within a minute' : 'just now';
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

/** @param {string} text */
export const shortened = (text) =>
  text.length > SHORT_LENGTH ? `${text.slice(0, SHORT_LENGTH).toWellFormed()}…` : text;

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

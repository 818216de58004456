// Numbers, times and the API's words, as people read them.

const COUNT = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
/** @type {[name: string, millis: number, from: number][]} */
const UNITS = [
  ['days', 86_400_000, 2],
  ['h', 3_600_000, 1],
  ['min', 60_000, 1],
  ['s', 1000, 1],
];

/** What stands for a figure that does not exist. */
export const NONE = '–';

/** @param {number} number */
export const count = (number) => COUNT.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {number | null | undefined} number */
export const decimal = (number, digits = 2) => number?.toFixed(digits).replace('-', '−') ?? NONE;

/** @param {number} number */
export const signed = (number, digits = 2) => (number > 0 ? '+' : '') + decimal(number, digits);

/** @param {number | null | undefined} fraction */
export const percent = (fraction) => (fraction == null ? NONE : `${Math.round(fraction * 100)}%`);

/** @param {number} bytes */
export const size = (bytes) => (bytes < 2 ** 30 ? `${count(bytes / 2 ** 20)} MiB` : `${count(bytes / 2 ** 30)} GiB`);

/** @param {string | number} time */
export const date = (time) => DATE.format(new Date(time));

/** Turns `escalated-on-age` into `Escalated on age`. @param {string} word */
export const words = (word) => word.charAt(0).toUpperCase() + word.slice(1).replace(/[-_]/g, ' ');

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

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

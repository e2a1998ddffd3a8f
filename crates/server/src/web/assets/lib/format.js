// Figures and times as people read them. A cell of data never goes through these.

const WHOLE = new Intl.NumberFormat("en");
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @type {(number: number | null | undefined) => string} */
export const count = (number) => (typeof number === "number" ? WHOLE.format(number) : "");

/** @type {(number: number | null) => string} */
export const brief = (number) => (number === null ? "" : (Math.abs(number) < 1e4 ? WHOLE : BRIEF).format(number));

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number | null} number */
export function bytes(number) {
  if (number === null) return "";
  const power = Math.floor(Math.log2(Math.max(number, 1)) / 10);
  return `${THREE_DIGITS.format(number / 1024 ** power)} ${["B", "KB", "MB", "GB", "TB", "PB", "EB"][power]}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "";
  if (seconds < 0.0001) return "<0.1 ms";
  if (seconds < 0.9995) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/**
 * In the browser's zone, without the date if that is today.
 * @param {number} seconds Since 1970.
 */
export function moment(seconds) {
  if (!seconds) return "";
  // Sweden writes dates as ISO 8601 does.
  const [day, time] = new Date(seconds * 1000).toLocaleString("sv").split(" ");
  return day === new Date().toLocaleDateString("sv") ? time : `${day} ${time}`;
}

/** @type {(kind: string) => string} */
export const tableKind = (kind) => kind.replace("VIRTUAL_", "").replace("_", " ").toLowerCase();

/** @type {(type: string) => boolean} */
export const isNumeric = (type) => /^(tinyint|smallint|int|bigint|float|double|decimal)\b/.test(type);

// A box is [left, top, right, bottom], in the scan's pixels.

export const centre = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const sides = ([left, top, right, bottom]) => [right - left, bottom - top];
export const holds = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;

export const between = ([x, y], [otherX, otherY]) =>
  [Math.min(x, otherX), Math.min(y, otherY), Math.max(x, otherX), Math.max(y, otherY)];

/** Of the symbols, the one whose box has its centre nearest the point. */
export function nearest(symbols, [x, y]) {
  const distance = ({ box }) => Math.hypot(centre(box)[0] - x, centre(box)[1] - y);
  return symbols.reduce((best, each) => (!best || distance(each) < distance(best) ? each : best), null);
}

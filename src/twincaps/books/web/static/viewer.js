// The scan with its boxes. A frame draws only what is in view, from a copy of about that size.

import { between, centre, holds, nearest, sides } from "./boxes.js";
import { onGestures } from "./gestures.js";

const STATES = ["sure", "unknown", "confirmed"];
const SMALLEST_COPY = 800;
const MAX_ZOOM = 12;
const GRIP = 14; // pixels of the screen, within which a drag takes hold of a point
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** The picture, then a half of its size, a quarter, and so on. */
export async function halvings(blob) {
  const copies = [await createImageBitmap(blob)];
  for (let last = copies[0]; Math.min(last.width, last.height) > SMALLEST_COPY; ) {
    const size = { resizeWidth: last.width >> 1, resizeHeight: last.height >> 1, resizeQuality: "medium" };
    copies.push((last = await createImageBitmap(last, size)));
  }
  return copies;
}

export class Viewer {
  symbols = [];
  chosen = null;
  lit = null;
  pending = null; // a box or a cut that is being placed
  marking = null; // while set, a drag gives it a box and does not pan
  overlay = null; // while set, it is drawn in place of the boxes
  #canvas;
  #copies = [];
  #size = [1, 1];
  #origin = [0, 0]; // where the scan's corner is on the canvas
  #scale = 1;
  #isFitted = true;
  #frame = 0;

  constructor(canvas, { tap, hover, drag, release }) {
    this.#canvas = canvas;
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.draw())).observe(canvas);
    onGestures(canvas, {
      tap: (point) => tap(this.#symbolAt(point), this.#inScan(point)),
      hover: (point) => hover(point && this.#symbolAt(point)),
      release,
      zoom: (point, factor) => this.zoom(factor, point),
      drag: (start, before, now) => {
        if (this.marking) this.marking(between(this.#inScan(start), this.#inScan(now)));
        else if (!drag(this.#inScan(start), this.#inScan(now), GRIP / this.#scale)) {
          this.#move(this.#origin.map((own, axis) => own + now[axis] - before[axis]));
        }
      },
    });
  }

  open(copies, size) {
    this.#copies.forEach((copy) => copy.close());
    [this.#copies, this.#size] = [copies, size];
    this.fit();
  }

  fit() {
    this.#scale = this.#fittingScale();
    this.#move(this.#view.map((side, axis) => (side - this.#size[axis] * this.#scale) / 2));
    this.#isFitted = true;
  }

  zoom(factor, point = this.chosen ? this.#onCanvas(centre(this.chosen.box)) : this.#view.map((side) => side / 2)) {
    const fixed = this.#inScan(point);
    this.#scale = Math.min(MAX_ZOOM, Math.max(this.#fittingScale() / 2, this.#scale * factor));
    this.#move(point.map((own, axis) => own - fixed[axis] * this.#scale));
  }

  reveal(box) {
    if (this.#isFitted) return;
    const shifts = this.#onCanvas(centre(box)).map((own, axis) => {
      const side = this.#view[axis];
      return own < 0.05 * side ? 0.25 * side - own : own > 0.95 * side ? 0.75 * side - own : 0;
    });
    this.#move(this.#origin.map((own, axis) => own + shifts[axis]));
  }

  draw() {
    this.#canvas.classList.toggle("marking", Boolean(this.marking));
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const [width, height] = this.#view.map((side) => Math.round(side * devicePixelRatio));
      if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
      const [scale, ...origin] = [this.#scale, ...this.#origin].map((own) => own * devicePixelRatio);
      this.#paint(this.#canvas, scale, origin, this.overlay ? [] : this.symbols);
    });
  }

  /** The chosen symbol among its neighbours, on a square canvas. */
  closeUp(canvas) {
    const box = this.marking ? this.pending : this.chosen?.box;
    if (!box) return canvas.getContext("2d").reset();
    const scale = canvas.width / (1.5 * Math.max(16, ...sides(box)));
    this.#paint(canvas, scale, centre(box).map((own) => canvas.width / 2 - own * scale), []);
  }

  #paint(canvas, scale, origin, symbols) {
    const context = canvas.getContext("2d");
    context.reset();
    if (!this.#copies.length) return;
    context.setTransform(scale, 0, 0, scale, ...origin);
    const copy = this.#copies.findLast(({ width }) => width >= this.#size[0] * scale) ?? this.#copies[0];
    context.drawImage(copy, 0, 0, ...this.#size);
    this.overlay?.(context, devicePixelRatio / scale);
    const [left, top] = origin.map((own) => -own / scale);
    const [right, bottom] = [left + canvas.width / scale, top + canvas.height / scale];
    const inView = symbols.filter(({ box }) => box[2] > left && box[0] < right && box[3] > top && box[1] < bottom);
    const outline = (boxes, name, pen, tint = 0) => {
      const own = colour(name);
      Object.assign(context, { strokeStyle: own, fillStyle: own, lineWidth: (pen * devicePixelRatio) / scale });
      for (const box of boxes.filter(Boolean)) {
        const rectangle = [box[0], box[1], ...sides(box)];
        context.globalAlpha = tint;
        if (tint) context.fillRect(...rectangle);
        context.globalAlpha = 1;
        context.strokeRect(...rectangle);
      }
    };
    for (const state of STATES) {
      const boxes = inView.filter((each) => each.state === state).map(({ box }) => box);
      outline(boxes, state, state === "sure" ? 0.6 : 1, state === "sure" ? 0 : 0.16);
    }
    if (symbols.length) outline([this.lit?.box], "chosen", 1.5);
    outline([!this.overlay && this.chosen?.box], "chosen", 2.5, symbols.length && 0.2);
    outline([this.pending], "unknown", 2.5);
  }

  get #view() {
    return [this.#canvas.clientWidth, this.#canvas.clientHeight];
  }

  #fittingScale() {
    return 0.97 * Math.min(...this.#view.map((side, axis) => side / this.#size[axis])) || 1;
  }

  #move(origin) {
    [this.#origin, this.#isFitted] = [origin, false];
    this.draw();
  }

  #inScan(point) {
    return point.map((own, axis) => (own - this.#origin[axis]) / this.#scale);
  }

  #onCanvas(point) {
    return point.map((own, axis) => own * this.#scale + this.#origin[axis]);
  }

  #symbolAt(point) {
    const place = this.#inScan(point);
    return nearest(this.symbols.filter(({ box }) => holds(box, place)), place);
  }
}

// Place a cut, or a new box, with the arrow keys or a pointer.

import { centre, sides } from "./boxes.js";
import { sheet } from "./sheet.js";

export const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };

/** The axis along which the page is written, and the way. */
export const writing = () => ({ ltr: [0, 1], rtl: [0, -1], ttb: [1, 1] })[sheet.page.direction];

const clamp = (value, least, most) => Math.round(Math.max(least, Math.min(most, value)));

export class Cut {
  hint = "Move the cut with the arrow keys, or tap the scan. Enter splits there, and Esc cancels.";

  constructor({ box }) {
    [this.box, [this.axis]] = [box, writing()];
    this.tap(centre(box));
  }

  get shape() {
    return this.box.map((side, place) => (place % 2 === this.axis ? this.at : side));
  }

  get request() {
    return ["split", { box: this.box, at: this.at }];
  }

  tap(point) {
    this.at = clamp(point[this.axis], this.box[this.axis] + 1, this.box[this.axis + 2] - 1);
  }

  nudge([, way]) {
    const at = this.at + way * Math.max(1, sides(this.box)[this.axis] / 20);
    this.tap([at, at]);
  }
}

export class NewBox {
  hint = "Drag a box on the scan. Or move this one with the arrow keys, size it with Shift, and press Enter.";

  /** It starts just after the symbol, if there is one. */
  constructor(symbol) {
    const [axis, way] = writing();
    const box = symbol?.box ?? [0, 0, 40, 40];
    this.step = Math.max(1, Math.max(...sides(box)) / 8);
    this.shape = box.map((side, place) => side + (place % 2 === axis) * way * sides(box)[axis]);
  }

  get request() {
    const box = this.shape.map((side, place) => clamp(side, place > 1, sheet.size[place % 2] - (place < 2)));
    return ["add-box", { box }];
  }

  tap(point) {
    const middle = centre(this.shape);
    this.shape = this.shape.map((side, place) => side + point[place % 2] - middle[place % 2]);
  }

  nudge([axis, way], isSizing) {
    if (!isSizing) this.shape[axis] += way * this.step;
    this.shape[axis + 2] = Math.max(this.shape[axis] + 2, this.shape[axis + 2] + way * this.step);
  }
}

// A canvas to draw one symbol on.

const PEN = 12;

export class Pad {
  #canvas;
  #context;
  #onChange;
  #strokes = []; // and pictures that were dropped or pasted. A stroke after one begins anew.
  #undone = [];
  #isDrawing = false;

  /** `onChange` gets its picture, or null if it is blank. */
  constructor(canvas, onChange) {
    [this.#canvas, this.#context, this.#onChange] = [canvas, canvas.getContext("2d"), onChange];
    Object.assign(this.#context, { lineWidth: PEN, lineCap: "round", lineJoin: "round", fillStyle: "#fff" });
    this.clear();
    canvas.onpointerdown = (event) => {
      if (!event.isPrimary || event.button) return;
      canvas.setPointerCapture(event.pointerId);
      [this.#isDrawing, this.#undone] = [true, []];
      this.#strokes.push([]);
      this.#lineTo(event);
    };
    canvas.onpointermove = (event) => {
      if (this.#isDrawing && event.isPrimary) this.#lineTo(event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!this.#isDrawing || !event.isPrimary) return;
      this.#isDrawing = false;
      this.#changed();
    };
  }

  /** With a stroke just taken back, one more undoing must not reach what is saved. */
  can(way) {
    return Boolean(this.#undone.length || (way === "undo" && this.#strokes.length));
  }

  undo() {
    this.#undone.push(...this.#strokes.splice(-1));
    this.#changed();
  }

  redo() {
    this.#strokes.push(...this.#undone.splice(-1));
    this.#changed();
  }

  clear() {
    [this.#strokes, this.#undone] = [[], []];
    this.#draw();
  }

  /** A browser cannot show every kind of picture that twincaps can read. */
  async show(file) {
    this.#strokes.push({ file, picture: await createImageBitmap(file).catch(() => null) });
    this.#undone = [];
    this.#changed();
  }

  #changed() {
    this.#draw();
    const last = this.#strokes.at(-1);
    if (Array.isArray(last)) this.#canvas.toBlob(this.#onChange);
    else this.#onChange(last?.file ?? null);
  }

  #lineTo({ offsetX, offsetY }) {
    const scale = this.#canvas.width / this.#canvas.clientWidth;
    this.#strokes.at(-1).push([offsetX * scale, offsetY * scale]);
    this.#draw();
  }

  #draw() {
    this.#context.fillRect(0, 0, this.#canvas.width, this.#canvas.height);
    const drawn = this.#strokes.slice(this.#strokes.findLastIndex(({ file }) => file) + 1);
    for (const stroke of drawn) this.#context.stroke(new Path2D(`M${stroke.join("L")}l0.1,0`));
    const { picture } = this.#strokes.at(-1) ?? {};
    if (!picture) return;
    const side = this.#canvas.width;
    const scale = (0.8 * side) / Math.max(picture.width, picture.height);
    const [width, height] = [picture.width * scale, picture.height * scale];
    this.#context.drawImage(picture, (side - width) / 2, (side - height) / 2, width, height);
  }
}

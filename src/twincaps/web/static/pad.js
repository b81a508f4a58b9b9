// A canvas to draw one symbol on.

const PEN = 12;

export class Pad {
  #canvas;
  #context;
  #last = null;

  constructor(canvas, onStrokeEnd) {
    this.#canvas = canvas;
    this.#context = canvas.getContext("2d");
    Object.assign(this.#context, { lineWidth: PEN, lineCap: "round", fillStyle: "#fff" });
    this.clear();
    canvas.onpointerdown = (event) => {
      if (!event.isPrimary || event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.#lineTo(event);
    };
    canvas.onpointermove = (event) => {
      if (this.#last && event.isPrimary) this.#lineTo(event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!this.#last || !event.isPrimary) return;
      this.#last = null;
      canvas.toBlob(onStrokeEnd);
    };
  }

  clear() {
    this.#context.fillRect(0, 0, this.#canvas.width, this.#canvas.height);
  }

  /** A browser cannot show every kind of picture that twincaps can read. */
  async show(file) {
    this.clear();
    const picture = await createImageBitmap(file).catch(() => null);
    if (!picture) return;
    const side = this.#canvas.width;
    const scale = (0.8 * side) / Math.max(picture.width, picture.height);
    const [width, height] = [picture.width * scale, picture.height * scale];
    this.#context.drawImage(picture, (side - width) / 2, (side - height) / 2, width, height);
  }

  #lineTo({ offsetX, offsetY }) {
    const scale = this.#canvas.width / this.#canvas.clientWidth;
    const [x, y] = [offsetX * scale, offsetY * scale];
    this.#context.beginPath();
    this.#context.moveTo(...(this.#last ?? [x + 0.1, y]));
    this.#context.lineTo(x, y);
    this.#context.stroke();
    this.#last = [x, y];
  }
}

// Mouse, pen and touch on one element, as taps, drags and zooms. Points are in its CSS pixels.

const WOBBLE = 5; // a press that moves less is a tap

export function onGestures(target, { tap, hover, drag, release, zoom }) {
  const pointers = new Map();
  const pointOf = (event) => [event.offsetX, event.offsetY];
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  let start = null;
  let hasMoved = false;

  target.onpointerdown = (event) => {
    target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, (start = pointOf(event)));
    hasMoved = pointers.size > 1;
  };
  target.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), pointOf(event)];
    if (!before) return hover(now);
    hasMoved ||= apart(start, now) > WOBBLE;
    if (!hasMoved) return;
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((point) => point !== now);
    if (other) zoom(other, apart(now, other) / Math.max(1, apart(before, other)));
    else drag(start, before, now);
  };
  target.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && !pointers.size) (hasMoved ? release : tap)(pointOf(event));
  };
  target.onpointercancel = (event) => pointers.delete(event.pointerId);
  target.onpointerleave = () => hover(null);
  target.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as small steps of a wheel, with Ctrl.
    zoom(pointOf(event), Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)));
  }, { passive: false });
}

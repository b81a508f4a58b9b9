// Elements are made here, never from markup, so that a label is always text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const thumbnail = (picture) =>
  element("img", { className: "symbol", src: `/api/pictures/${picture}`, alt: "", loading: "lazy" });

export const symbolPicture = (page, box) =>
  element("img", { src: `/api/pages/${page}/symbol?box=${box.join("&box=")}`, alt: "", loading: "lazy", draggable: false });

export const percent = (part, whole) => `${Math.floor((100 * part) / (whole || 1))}%`;

/** A menu that is open, or that the arrow keys are in, is left alone if it is the same. */
export function fill(select, options, value) {
  const isSame = options.length === select.length && options.every(([, own], place) => select[place].value === `${own}`);
  if (!isSame) select.replaceChildren(...options.map(([text, own]) => new Option(text, own)));
  options.forEach(([text], place) => select[place].text !== text && (select[place].text = text));
  select.value = value;
}

export function candidateButton({ label, picture }, onclick, note) {
  const name = element("bdi", {}, label);
  return element("button", { className: "candidate", title: label, onclick }, picture ? thumbnail(picture) : element("span", { className: "symbol" }), name, note);
}

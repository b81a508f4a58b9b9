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

export function candidateButton({ label, picture }, onclick, note) {
  const name = element("bdi", {}, label);
  return element("button", { className: "candidate", title: label, onclick }, thumbnail(picture), name, note);
}

/** The dialog's fields, and the pressed button's value as `choice`. Null if it was cancelled. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const fields = Object.fromEntries(new FormData(dialog.querySelector("form")));
      resolve(dialog.returnValue ? { ...fields, choice: dialog.returnValue } : null);
    };
  });
}

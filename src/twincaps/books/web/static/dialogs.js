// Questions. What was typed in one stays there until it has been saved.

import { byId, element } from "./dom.js";

/**
 * The dialog's fields, and the pressed button's value as `choice`. Null if it was cancelled.
 * `save` gets them first. If it fails, the dialog stays open and says why.
 */
export function ask(dialog, save = () => {}) {
  const form = dialog.querySelector("form");
  const refusal = element("p", { className: "refusal", role: "alert" });
  let [answers, isSaving] = [null, false];
  form.onsubmit = async (event) => {
    const choice = event.submitter.value;
    if (!choice) return;
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    try {
      const given = { ...Object.fromEntries(new FormData(form)), choice };
      await save(given);
      answers = given;
      dialog.close();
    } catch (error) {
      refusal.textContent = error.message;
      form.lastElementChild.before(refusal);
    }
    isSaving = false;
  };
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      refusal.remove();
      resolve(answers);
    };
  });
}

/** `choices` has each button's words by its value. The first is the usual one. */
export async function choose(title, words, choices) {
  const dialog = byId("question");
  const [heading, text, row] = dialog.querySelector("form").children;
  [heading.textContent, text.textContent] = [title, words];
  const buttons = Object.entries({ ...choices, "": "Cancel" }).map(([value, own]) => element("button", { value }, own));
  buttons[0].className = "main";
  row.replaceChildren(...buttons);
  return (await ask(dialog))?.choice;
}

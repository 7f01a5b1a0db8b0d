// Asks before an action, and reports briefly after one.
import { h } from "./dom.js";
import { button } from "./parts.js";

const TOAST_MS = 7000;
const MOST_TOASTS = 3;

/** Runs `act` once confirmed. The dialog stays open with the message if that fails. */
export function confirmAction({ title, content, confirm, act }) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.primary", confirm);
  const buttons = h(
    "div.row",
    submit,
    button("Cancel", () => dialog.close()),
  );
  const form = h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons);
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      submit.disabled = false;
    }
  }

  document.body.append(dialog);
  dialog.showModal();
}

export function toast(...content) {
  const shelf = document.getElementById("toasts");
  const message = shelf.appendChild(h("div", content));
  if (shelf.children.length > MOST_TOASTS) shelf.firstChild.remove();
  setTimeout(() => message.remove(), TOAST_MS);
}

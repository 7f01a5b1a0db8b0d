// Asks for the service's token.
import { field } from "../base/controls.js";
import { h } from "../base/dom.js";
import { keepToken } from "../service/token.js";

export function signInView(page, { refused, onToken }) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const remember = h("input", { type: "checkbox" });

  function onsubmit(event) {
    event.preventDefault();
    keepToken(input.value.trim(), { remember: remember.checked });
    onToken();
  }

  const help =
    "The value of DEPTHWATCH_TOKEN, or the content of the token file that the service named when it started.";
  page.append(
    h(
      "form.card.stack.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      refused && h("p.problem", { role: "alert" }, "The service did not accept that token."),
      field("Token", input, help),
      h("label.row", remember, "Remember on this device"),
      h("button.primary", "Sign in"),
    ),
  );
  input.focus();
}

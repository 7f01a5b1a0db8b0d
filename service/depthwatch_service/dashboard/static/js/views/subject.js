// The frame of a view about one thing, which may not exist or may be deleted while it is shown.
import { h, update } from "../base/dom.js";

/** Adds `content` to the page, hidden. Returns a function that awaits the thing, and shows one or the other. */
export function subjectFrame(page, ...content) {
  const body = h("div.stack", { hidden: true }, content);
  const notice = h("section.card.stack.close.narrow", { hidden: true });
  page.append(notice, body);
  return async (request) => {
    const found = await request.catch((error) => {
      if (error.status !== 404 && error.status !== 422) throw error;
      update(notice, h("h1", "Not found"), h("p", error.message), h("a", { href: "#/" }, "See all streams"));
    });
    [body.hidden, notice.hidden] = [!found, Boolean(found)];
    return found;
  };
}

// What the overview shows until there is a stream.
import { h } from "../base/dom.js";
import { note } from "../base/parts.js";
import { token } from "../service/token.js";

export function welcome() {
  const address = new URL(".", document.baseURI).href.slice(0, -1);
  const header = token() ? ` \\\n  -H "Authorization: Bearer $DEPTHWATCH_TOKEN"` : "";
  const way = (title, command) => h("div.stack.close", h("h2", title), h("pre", command));
  return h(
    "section.card.stack.narrow",
    h("h1", "Send your first rows"),
    h(
      "p",
      "A stream appears here with its first rows. It learns what is normal from the first 1,000, and then watches for changes.",
    ),
    way(
      "From any program",
      `curl ${address}/v1/streams/pump/rows${header} \\\n  --json '{"rows": [{"flow": 3.1, "heat": 61.0}]}'`,
    ),
    way("From a file", `depthwatch send readings.csv --stream pump --url ${address}`),
    way(
      "From a simulation that changes",
      `depthwatch simulate --stream trial --rate 100 --rows 3000 \\\n  --shift 3 --change-at 1500 --url ${address}`,
    ),
    token() && note("The commands take the token from DEPTHWATCH_TOKEN."),
    h("p", "You can also ", h("a", { href: "#/analyse" }, "analyse a file"), " without a stream."),
  );
}

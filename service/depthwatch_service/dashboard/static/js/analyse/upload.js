// Sends the chosen file to an analysis, and learns from the service which options each one takes.
import { ApiError, call } from "../service/api.js";

export function upload(analysis, file, entries, { format, signal }) {
  const body = new FormData();
  for (const [name, value] of [["file", file], ...entries]) body.append(name, value);
  return call("POST", analysis, { body, query: { format }, signal, as: format === "csv" ? "blob" : "json" });
}

/** Returns a function from an analysis's name to its options' schemas. Those of `columns` say how to read. */
export async function loadOptions() {
  const reference = await fetch("openapi.json")
    .then((response) => response.json())
    .catch(() => Promise.reject(new ApiError(0, "The service does not answer.")));
  return (analysis) => {
    const { file, ...options } =
      reference.paths[`/v1/${analysis}`].post.requestBody.content["multipart/form-data"].schema.properties;
    return options;
  };
}

export function save(blob, name) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  URL.revokeObjectURL(link.href);
}

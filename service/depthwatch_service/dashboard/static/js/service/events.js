// The WebSocket of alarms. It reconnects for ever, with longer and longer pauses.
import { token, tokenBytes } from "./token.js";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 10_000;
// The service sends a heartbeat after 15 quiet seconds, so a longer silence means a dead connection.
const SILENCE_MS = 40_000;

/** Calls `onMessage` with each message, and `onLoss` when the connection ends, until `signal` aborts. */
export async function followEvents({ onMessage, onLoss, signal }) {
  let pause = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    await listen(signal, (message) => {
      if (message.type !== "error") pause = FIRST_PAUSE_MS;
      onMessage(message);
    });
    onLoss();
    await new Promise((resume) => setTimeout(resume, pause * (0.5 + Math.random())));
    pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
  }
}

function listen(signal, onMessage) {
  const address = new URL("v1/events", document.baseURI);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address, ["depthwatch", ...(token() ? [bearerProtocol()] : [])]);
  return new Promise((resolve) => {
    let watchdog = setTimeout(end, SILENCE_MS);
    function end() {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", end);
      socket.close();
      resolve();
    }
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      onMessage(JSON.parse(data));
    };
    socket.onclose = end;
    signal.addEventListener("abort", end);
  });
}

function bearerProtocol() {
  return `bearer.${btoa(tokenBytes()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

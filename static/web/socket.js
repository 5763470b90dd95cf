// A conversation's socket, which comes back by itself and goes on where it left off.
import { call } from "./api.js";

const ENDINGS = { 4401: "signed-out", 4404: "deleted", 401: "signed-out", 404: "deleted" };
const CROWDED = 4429; // Too many are open. It is tried again, as one may be closed at any time.

/** `onLink` is told "live", "offline", "crowded", "signed-out" or "deleted". Gives a function that reconnects now, if need be. */
export function follow(conversation, after, { onFrame, onLink }) {
  let socket, timer, failures = 0;

  function connect() {
    if (socket) return;
    clearTimeout(timer);
    const query = new URLSearchParams({ after, language: document.documentElement.lang });
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/conversations/${conversation}/?${query}`);
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      if (frame.type === "state") {
        after = frame.seq;
        failures = 0;
        onLink("live");
      }
      onFrame(frame);
    };
    socket.onclose = ({ code }) => lost(code);
  }

  async function lost(code) {
    socket = null;
    // A browser does not say why a handshake was refused, so ask.
    const reason = code in ENDINGS || code === CROWDED || !failures ? code : await call("GET", `/api/conversations/${conversation}`).catch(({ status }) => status);
    if (socket) return;
    if (typeof reason === "number" && reason in ENDINGS) return onLink(ENDINGS[reason]);
    if (code === CROWDED) onLink("crowded");
    else if (failures) onLink("offline"); // One dropped socket that comes straight back is not worth a word.
    timer = setTimeout(connect, Math.min(250 * 2 ** failures++, 8000) * (0.75 + Math.random() / 2));
  }

  function drop() {
    if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
    socket = null;
  }

  // After a change of network, the old socket may look open for minutes.
  addEventListener("online", () => (drop(), connect()));
  addEventListener("offline", () => onLink("offline"));
  addEventListener("pagehide", drop);
  addEventListener("pageshow", connect);
  document.addEventListener("visibilitychange", () => document.hidden || connect());
  connect();
  return connect;
}

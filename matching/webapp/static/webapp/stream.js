// Live changes. Each connection starts from the saved cursor, so a lost network or a reload loses nothing.
import { ApiError, api, pause, setOnline, signedOut } from "./api.js";
import { apply, loadAll } from "./conversations.js";
import { announce, isSignedIn, state, token, update } from "./store.js";

const SILENCE_MS = 60_000; // The server sends a heartbeat every 25 seconds.

let socket;
let failures = 0;

export async function follow() {
  while (isSignedIn()) {
    const error = await connect().catch((failure) => failure);
    if (error.code === "authentication_failed") return signedOut();
    if (error.code === "invalid") state.cursor = null;
    if (error.code === "offline" && state.cursor) await poll().catch(() => {});
    if (error.code === "too_many_streams") await new Promise((done) => addEventListener("focus", done, { once: true }));
    else await pause(failures++, error);
  }
}

/** Some networks carry requests but no WebSocket. The same pages come this way, and a failure shows "Offline". */
async function poll() {
  for (let next = `changes/?cursor=${encodeURIComponent(state.cursor)}`; next; ) {
    const page = await api.get(next);
    next = page.next;
    await takePage({ ...page, more: Boolean(next) });
  }
}

/** Resolves when the connection ends, with the reason. */
async function connect() {
  if (!state.cursor) await loadAll();
  const mine = (socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/v1/stream/`));
  const { promise: ended, resolve: end } = Promise.withResolvers();
  const lose = () => end(new ApiError({ code: "offline" }));
  let silence = setTimeout(lose, SILENCE_MS);
  let work = Promise.resolve(); // Pages are applied in order, and none after one that failed.

  mine.onopen = () => mine.send(JSON.stringify({ token, cursor: state.cursor }));
  mine.onclose = lose;
  mine.onmessage = ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(lose, SILENCE_MS);
    const frame = JSON.parse(data);
    if (frame.type === "error") end(new ApiError({ ...frame.error, retry_after: frame.retry_after }));
    if (frame.type === "typing") announce("typing", frame.match_id);
    if (frame.type !== "changes") return;
    failures = 0;
    setOnline(true);
    work = work.then(() => takePage(frame));
    work.catch(end);
  };

  const reason = await ended;
  clearTimeout(silence);
  mine.onmessage = null;
  mine.close();
  await Promise.allSettled([work]);
  return reason;
}

async function takePage({ results, cursor, more }) {
  for (const change of results) await apply(change);
  update({ cursor });
  acknowledge();
  if (results.some(({ type }) => type === "like")) announce("like");
  if (results.length && !more) announce("news");
}

function sendFrame(frame) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
}

/** It stops the pushes for what has been shown, so a hidden window must not send it. */
function acknowledge() {
  if (!document.hidden) sendFrame({ type: "ack", cursor: state.cursor });
}
document.addEventListener("visibilitychange", acknowledge);

export const sendTyping = (match_id) => sendFrame({ type: "typing", match_id });

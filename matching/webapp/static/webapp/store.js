// What the app knows. It is kept on the device, so the app opens at once and without a network.

export const { name: APP_NAME } = document.documentElement.dataset;
export const IS_DEMO = "demo" in document.documentElement.dataset;

// In the demo each window is a device of its own, so that one browser can be two people.
export const storage = IS_DEMO ? sessionStorage : localStorage;
const KEPT_MESSAGES = 30;

export const token = storage.getItem("app:token");
export const state = {
  me: null,
  definitions: null, // The reply of attributes/.
  unread: { messages: 0, notifications: 0, likes: 0 },
  cards: [],
  cursor: null, // Of the changes. It is saved in one write with what they changed, so the two always agree.
  matches: {},
  messages: {}, // By match, oldest first.
  receipts: {}, // By raffle, the hash that came at its close.
  ...JSON.parse(storage.getItem("app:state")),
};

const topics = new EventTarget();

export function announce(topic, detail) {
  topics.dispatchEvent(new CustomEvent(topic, { detail }));
}

/** A screen passes its signal, which ends the subscription when the member leaves. */
export function on(topic, listener, signal) {
  topics.addEventListener(topic, (event) => listener(event.detail), { signal });
}

/** Draws now, and again after every change. */
export function watch(draw, signal) {
  draw();
  on("change", draw, signal);
}

export function update(changes) {
  Object.assign(state, changes);
  announce("change");
  if (!isSignedIn()) return;
  const messages = Object.entries(state.messages).map(([match, list]) => [match, list.slice(-KEPT_MESSAGES)]);
  try {
    storage.setItem("app:state", JSON.stringify({ ...state, messages: Object.fromEntries(messages) }));
  } catch {
    storage.removeItem("app:state"); // It is full. This can be fetched again, and the outbox needs the room.
  }
}

export const isSignedIn = () => Boolean(token) && storage.getItem("app:token") === token;

/** Starts again as this member, or as nobody. Nothing of the last member stays on the device or in memory. */
export function restart(session, route = "") {
  for (const key of Object.keys(storage)) if (key.startsWith("app:")) storage.removeItem(key);
  if (session) storage.setItem("app:token", session.token);
  history.replaceState(null, "", `#/${route}`);
  location.reload();
}

// Another tab has signed in or out.
addEventListener("storage", ({ key, storageArea }) => {
  if (storageArea === storage && key === "app:token") location.reload();
});

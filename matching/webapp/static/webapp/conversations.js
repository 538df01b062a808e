// Matches and messages: read once, and from then on kept up to date by changes.
import { api, everyPage, persistently } from "./api.js";
import { Outbox, randomId } from "./outbox.js";
import { announce, state, update } from "./store.js";

export const outbox = new Outbox("messages"); // Of {match, text, client_id}, and `error` once one is refused.
const earlierPages = new Map(); // By match, the `next` of its oldest page so far.

/** The cursor comes first, so whatever happens during the reading is also among the changes. */
export async function loadAll() {
  const { cursor } = await api.get("changes/?cursor=now");
  const matches = await everyPage("matches/");
  earlierPages.clear();
  update({ cursor, matches: Object.fromEntries(matches.map((match) => [match.id, match])), messages: {} });
}

/** Applying a change twice does no harm. */
export async function apply({ type, match_id: id, match, message, read, profile }) {
  if (type === "match") addMatch(match);
  else if (type === "unmatch") dropMatch(id);
  else if (type === "history") await reload(id);
  const known = state.matches[id];
  if (!known) return;
  if (read) Object.assign(known, read);
  if (profile) known.profile = profile;
  if (message) addMessages(id, [message]);
  if (type === "message" && message.sender !== state.me.id) announce("message", { match: known, message });
}

/** A match arrives both in the reply to a swipe and as a change. Whichever is first makes the moment. */
export function addMatch(match) {
  const known = state.matches[match.id];
  state.matches[match.id] = { unread: 0, last_message: null, ...known, ...match };
  update({ cards: state.cards.filter((card) => card.id !== match.profile.id) });
  if (!known) announce("match", match);
}

export function dropMatch(id) {
  delete state.matches[id];
  delete state.messages[id];
  earlierPages.delete(id);
  outbox.remove(...outbox.items.filter((item) => item.match === id));
  update();
}

async function reload(id) {
  try {
    state.matches[id] = await api.get(`matches/${id}/`);
    delete state.messages[id];
    earlierPages.delete(id);
    await loadMessages(id);
  } catch (error) {
    if (error.code !== "not_found") throw error;
    dropMatch(id);
  }
}

export const hasEarlier = (id) => Boolean(earlierPages.get(id));
export const isLoaded = (id) => earlierPages.has(id);

/** The newest page at the first call, and an earlier one at each later call. */
export async function loadMessages(id) {
  const page = await api.get(earlierPages.get(id) ?? `matches/${id}/messages/?limit=50`);
  earlierPages.set(id, page.next);
  addMessages(id, page.results);
  update();
}

export function addMessages(id, arrived) {
  if (!state.matches[id]) return;
  const keyOf = (message) => message.client_id ?? message.id;
  const all = new Map(state.messages[id]?.map((message) => [keyOf(message), message]));
  for (const message of arrived) if (!all.get(keyOf(message))?.is_retracted) all.set(keyOf(message), message);
  state.messages[id] = [...all.values()].sort((a, b) => new Date(a.created_at) - new Date(b.created_at));
  state.matches[id].last_message = state.messages[id].at(-1) ?? null;
}

export function send(match, text) {
  outbox.add({ match, text, client_id: randomId() }); // The id stays through every retry, so nothing arrives twice.
  flush();
}

/** One at a time, so that they arrive in the order in which they were written. */
export const flush = persistently(async () => {
  const item = outbox.items.find(({ error }) => !error);
  if (!item) return false;
  const { match, text, client_id } = item;
  try {
    addMessages(match, [await api.post(`matches/${match}/messages/`, { text, client_id })]);
    update();
    outbox.remove(item);
  } catch (error) {
    if (error.isPassing) throw error;
    if (error.code === "not_found") dropMatch(match);
    else outbox.put({ ...item, error: { code: error.code } }); // The member's words stay until they discard them.
    announce("refused", error);
  }
  return true;
});

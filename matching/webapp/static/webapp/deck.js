// The feed. A swipe never waits for the network: it joins a queue, and one request both sends the queue and brings
// the next cards, well before the last is reached.
import { ApiError, api, persistently } from "./api.js";
import { addMatch } from "./conversations.js";
import { Outbox } from "./outbox.js";
import { announce, state, update } from "./store.js";

const PAGE = 20;
const REFILL_BELOW = 8;
const LARGEST_BATCH = 100;
const GATHER_MS = 1500;

const outbox = new Outbox("swipes"); // Of {swipe, card} and {undo}, in the order in which they were made.
export const deck = { empty: null, lastPass: null };
let reading = { cursor: null, afresh: true }; // The cards kept from last time are shown until the first page comes.

export const isQueued = (id) => outbox.items.some(({ swipe }) => swipe?.profile === id);
export const queuedSwipes = () => outbox.items.length;
const without = (id) => state.cards.filter((card) => card.id !== id);

export function decide(card, decision, about = {}) {
  outbox.add({ swipe: { profile: card.id, decision, ...about }, card });
  if (decision === "pass") deck.lastPass = card;
  dropCard(card.id);
  // A like may be a match, so it goes at once. Passes wait for company.
  setTimeout(sync, decision === "like" || wantsCards() ? 0 : GATHER_MS);
}

export function undo() {
  const card = deck.lastPass;
  outbox.add({ undo: card.id });
  deck.lastPass = null;
  update({ cards: [card, ...without(card.id)] });
  sync();
}

export function dropCard(id) {
  update({ cards: without(id) });
  announce("answered", id);
}

/** For when the cards in hand may no longer suit, as after a change of preferences. */
export function startOver() {
  reading = { cursor: null, afresh: true };
  deck.empty = null;
  update({ cards: [] });
  sync();
}

function wantsCards() {
  if (reading.cursor) return state.cards.length < REFILL_BELOW;
  return reading.afresh || !(state.cards.length || deck.empty);
}

export const sync = persistently(async () => {
  const queue = outbox.items;
  if (queue[0]?.undo) await sendUndo(queue[0]);
  else if (queue.length || wantsCards()) await sendSwipes(queue);
  else return false;
  return true;
});

async function sendUndo(item) {
  try {
    const { profile } = await api.post("decisions/undo/", { profile: item.undo });
    if (!profile) throw new ApiError({ code: "not_found" });
  } catch (error) {
    if (error.isPassing) throw error;
    dropCard(item.undo);
    announce("refused", error);
  }
  outbox.remove(item);
}

async function sendSwipes(queue) {
  const firstUndo = queue.findIndex((item) => item.undo);
  const batch = queue.slice(0, Math.min(LARGEST_BATCH, firstUndo < 0 ? Infinity : firstUndo));
  const asked = reading;
  const more = wantsCards() && batch.length === queue.length ? { limit: PAGE, cursor: asked.cursor } : {};
  const swipes = batch.map((item) => item.swipe);
  const { outcomes, page, page_error } = await api.post("swipes/", { swipes, ...more }).catch((error) => {
    if (error.isPassing) throw error;
    return { outcomes: batch.map(() => ({ error })), page_error: error }; // Sent again, it would block the queue.
  });

  const errors = outcomes.map(({ error }) => error && new ApiError(error));
  outbox.remove(...batch.filter((_, index) => !errors[index]?.isPassing));
  outcomes.forEach(({ match }, index) => {
    if (match) addMatch(match);
    if (errors[index] && !errors[index].isPassing) refuse(batch[index].card, errors[index]);
  });

  if (asked === reading && page) takePage(page);
  else if (page_error?.code === "cursor_expired") reading = { cursor: null, afresh: true };
  else if (page_error && more.limit) failPage(new ApiError(page_error));
  const passing = errors.find((error) => error?.isPassing);
  if (passing) throw passing;
}

function refuse(card, error) {
  const isFinal = ["not_found", "already_decided"].includes(error.code);
  if (!isFinal) update({ cards: [card, ...without(card.id)] }); // As with `likes_spent`: the chance is not lost.
  announce("refused", error);
}

function takePage({ results, cursor, empty_reason, tightest_preference }) {
  // The server does not know of what was swiped while the page was on its way.
  const fresh = results.filter((card) => !isQueued(card.id));
  const top = state.cards[0];
  const kept = reading.afresh ? fresh.filter((card) => card.id === top?.id) : state.cards;
  const cards = [...kept, ...fresh.filter((card) => !kept.some(({ id }) => id === card.id))];
  const isEnd = !cards.length && !results.length && !cursor;
  deck.empty = isEnd ? { reason: empty_reason, loosen: tightest_preference } : null;
  reading = { cursor };
  update({ cards });
}

function failPage(error) {
  // The feed can be down while swipes still go through, so it does not hold up the queue.
  reading = { cursor: null };
  deck.empty = { error };
  update();
  if (error.retry_after) setTimeout(readAgain, Math.max(error.retry_after, 3) * 1000 * (1 + Math.random()));
}

function readAgain() {
  deck.empty = null;
  sync();
}

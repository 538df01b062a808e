// One conversation. What was kept on the device shows at once, and unsent messages wait at its end.
import { api, isOnline, persistently } from "../api.js";
import { profileCard } from "../card.js";
import { addMessages, hasEarlier, isLoaded, loadMessages, outbox, send } from "../conversations.js";
import { fill, h, icon, showList } from "../dom.js";
import { avatar } from "../photos.js";
import { announce, on, state, storage, update, watch } from "../store.js";
import { sendTyping } from "../stream.js";
import { button, confirm, header, iconButton, link, notice, sheet, speak } from "../ui.js";
import { clock, day, explain } from "../words.js";
import { report, safetyMenu } from "./safety.js";

const TYPING_EVERY_MS = 3000;
const TYPING_SHOWN_MS = 5000;

const opened = new Map(); // By match, the other person. Unmatching does not put them beyond a report.

export function chat({ id, signal, refresh }) {
  if (!state.matches[id]) {
    on("change", () => state.matches[id] && refresh(), signal);
    const other = opened.get(id);
    const ended = notice("chat", "This conversation has ended",
      link("Back to chats", "matches", "primary"),
      other && button(`Report ${other.name}`, () => report(other)));
    return [header("Chat", { back: "matches" }), state.cursor && ended];
  }
  const { profile, created_at } = state.matches[id];
  opened.set(id, profile);
  const list = h("ol.messages", { "aria-label": "Messages" });
  const typing = h("p.typing", { role: "status" });
  const earlier = button("Earlier messages", () => loadMessages(id), "ghost");
  const opening = h("div.opening", avatar(profile), h("small", `You matched on ${day(created_at)}`));
  const scroller = h("div.thread", h("div", earlier, opening, list, typing));

  let marked;
  const catchUp = persistently(async () => {
    if (signal.aborted || !state.matches[id]) return false;
    if (!isLoaded(id)) return loadMessages(id).then(() => true);
    const theirs = state.messages[id].findLast(({ sender }) => sender === profile.id);
    if (document.hidden || !state.matches[id].unread || !theirs || theirs === marked) return false;
    await api.post(`matches/${id}/read/`, { message: theirs.id }); // Only as far as was shown.
    marked = theirs;
    announce("news");
    return true;
  });

  watch(() => {
    if (!state.matches[id]) return refresh();
    showList(list, lines(id), (line) => bubble(id, line));
    earlier.hidden = !hasEarlier(id);
    opening.hidden = hasEarlier(id);
    catchUp();
  }, signal);
  document.addEventListener("visibilitychange", catchUp, { signal });

  let fading;
  on("typing", (match) => {
    if (match !== id) return;
    if (!typing.textContent) fill(typing, `${profile.name} is typing…`);
    clearTimeout(fading);
    fading = setTimeout(() => fill(typing), TYPING_SHOWN_MS);
  }, signal);
  on("message", ({ match, message }) => {
    if (match.id !== id) return;
    fill(typing);
    speak(`${profile.name}: ${message.text}`);
  }, signal);

  const showProfile = () => sheet(profile.name, () => profileCard(state.matches[id].profile));
  const actions = [
    iconButton("person", "See profile", showProfile),
    iconButton("more", "Unmatch, block or report", () => safetyMenu(profile, id)),
  ];
  return [header(profile.name, { back: "matches", actions }), scroller, composer(id, () => (scroller.scrollTop = 0))];
}

function lines(id) {
  const sent = state.messages[id] ?? [];
  const readUntil = new Date(state.matches[id].their_read_until);
  const myLast = sent.findLast(({ sender }) => sender === state.me.id);
  const statusOf = (message) => {
    if (message.is_held) return "Waiting for a moderator";
    if (message === myLast) return new Date(message.created_at) <= readUntil ? "Read" : "Sent";
  };
  // The stream may bring a message before the reply to sending it does.
  const arrived = new Set(sent.map(({ client_id }) => client_id));
  const unsent = outbox.items.filter((item) => item.match === id && !arrived.has(item.client_id));
  const waiting = isOnline ? "Sending…" : "Waiting for a connection";
  const whyUnsent = ({ error }) => (error ? `Not sent. ${explain(error)}` : waiting);
  return [
    ...sent.map((message, index) => {
      const isNewDay = index > 0 && day(sent[index - 1].created_at) !== day(message.created_at);
      return { ...message, status: statusOf(message), isNewDay };
    }),
    ...unsent.map((item) => ({ ...item, sender: state.me.id, status: whyUnsent(item) })),
  ];
}

function bubble(id, line) {
  const { profile } = state.matches[id];
  const isMine = line.sender === state.me.id;
  async function retract() {
    await api.delete(`matches/${id}/messages/${line.id}/`);
    addMessages(id, [{ ...line, text: "", is_retracted: true }]);
    update();
  }
  let action;
  if (line.error) action = iconButton("cross", "Discard this message", () => outbox.remove(line));
  else if (!isMine) action = iconButton("more", "Report this message", () => report(profile, line.id));
  else if (line.id && !line.is_retracted && !line.is_held) {
    const ask = () => confirm("Take this message back?", "Its text goes for both of you.", "Take it back", retract);
    action = iconButton("undo", "Take this message back", ask);
  }
  const notes = [line.is_note && "Sent with a like", line.created_at && clock(line.created_at), line.status];
  return h(`li.${isMine ? "mine" : "theirs"}${line.id ? "" : ".unsent"}`,
    line.isNewDay && h("time", day(line.created_at)),
    h("span.unseen", isMine ? "You:" : `${profile.name}:`),
    h("p.bubble.written", { dir: "auto" }, line.is_retracted ? h("i", "Message taken back") : line.text),
    action,
    h("small", notes.filter(Boolean).join(" · ")));
}

function composer(id, onSent) {
  const draft = `app:draft:${id}`;
  const attributes = { "aria-label": "Message", placeholder: "Write a message", rows: 1, maxlength: 4000, dir: "auto" };
  const input = h("textarea", { ...attributes, enterkeyhint: "send", oninput, onkeydown }, storage.getItem(draft));
  let typedAt = 0;

  function oninput() {
    storage.setItem(draft, input.value);
    if (Date.now() - typedAt < TYPING_EVERY_MS) return;
    typedAt = Date.now();
    sendTyping(id);
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (input.value.trim()) send(id, input.value.trim());
    storage.removeItem(draft);
    [input.value, typedAt] = ["", 0];
    input.focus();
    onSent();
  }
  return h("form.composer", { onsubmit }, input, h("button.icon.primary", { "aria-label": "Send" }, icon("send")));
}

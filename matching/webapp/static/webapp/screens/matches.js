// The list of matches, and the moment of a new one.
import { h, icon, showList } from "../dom.js";
import { avatar } from "../photos.js";
import { on, state, watch } from "../store.js";
import { button, header, link, notice, sheet, speak, toast } from "../ui.js";
import { when } from "../words.js";

export function celebrate({ id, profile }) {
  // It never takes the focus from someone who is writing or reading something else.
  const isBusy = document.querySelector("dialog[open], form");
  if (isBusy) return toast(`You matched with ${profile.name}.`);
  sheet("It’s a match", (close) => [
    h("div.couple", avatar(state.me), icon("heart"), avatar(profile)),
    h("p", "You and ", h("bdi", profile.name), " like each other."),
    link("Say hello", `chat/${id}`, "primary"),
    button("Keep looking", close, "ghost"),
  ], "moment");
}

export function matches({ signal }) {
  const fresh = h("ul.faces", { "aria-label": "New matches" });
  const talking = h("ul.rows", { "aria-label": "Conversations" });
  const none = notice("chat", "No matches yet", "When you and someone like each other, you can talk here.");
  const latest = (match) => new Date((match.last_message ?? match).created_at);
  watch(() => {
    const all = Object.values(state.matches).sort((a, b) => latest(b) - latest(a));
    showList(fresh, all.filter((match) => !match.last_message), face);
    showList(talking, all.filter((match) => match.last_message), row);
    none.hidden = all.length > 0 || !state.cursor;
  }, signal);
  on("message", ({ match }) => speak(`New message from ${match.profile.name}.`), signal);
  return [header("Chats"), fresh, talking, none];
}

const face = ({ id, profile }) => h("li", link([avatar(profile), h("bdi", profile.name)], `chat/${id}`, "face"));

function row({ id, profile, last_message: last, unread }) {
  const text = last.is_retracted ? "Message taken back" : last.text;
  return h("li", link([
    avatar(profile),
    h("span.lines", h("b", profile.name), h("small", last.sender === state.me.id && "You: ", h("bdi", text))),
    h("span.aside", h("small", when(last.created_at)), unread > 0 && h("b.badge", unread, h("span.unseen", " unread"))),
  ], `chat/${id}`, unread ? "row.unread" : "row"));
}

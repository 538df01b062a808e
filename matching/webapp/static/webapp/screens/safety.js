// Unmatching, blocking and reporting. These are never queued: the member must know at once whether one took effect.
import { api } from "../api.js";
import { dropMatch } from "../conversations.js";
import { deck, dropCard, sync } from "../deck.js";
import { announce, state } from "../store.js";
import { button, choices, closeSheets, confirm, field, form, go, sheet, toast, toggle } from "../ui.js";
import { REPORT_REASONS } from "../words.js";

function forget(card, text) {
  closeSheets();
  const match = Object.values(state.matches).find(({ profile }) => profile.id === card.id);
  if (location.hash.startsWith("#/chat/")) go("matches");
  if (match) dropMatch(match.id);
  if (deck.lastPass?.id === card.id) deck.lastPass = null;
  dropCard(card.id);
  sync();
  announce("news");
  toast(text);
}

export function safetyMenu(card, matchId) {
  const { id, name } = card;
  const unmatch = () => api.delete(`matches/${matchId}/`).then(() => forget(card, `You unmatched ${name}.`));
  const block = () => api.post("blocks/", { profile: id }).then(() => forget(card, `You blocked ${name}.`));
  const offer = (verb, effect, action) => button(verb, () => confirm(`${verb} ${name}?`, effect, verb, action));
  sheet(name, () => [
    matchId && offer("Unmatch", "The conversation ends for both of you, for good.", unmatch),
    offer("Block", "You vanish for each other, and any match ends. They are not told.", block),
    button("Report", () => report(card)),
  ]);
}

export function report(card, message) {
  async function submit(data) {
    const block = data.has("block");
    await api.post("reports/", { ...Object.fromEntries(data), profile: card.id, message, block });
    const thanks = "Thank you. A moderator will look at it.";
    closeSheets();
    if (block) forget(card, thanks);
    else toast(thanks);
  }
  sheet(message ? "Report this message" : `Report ${card.name}`, () =>
    form("Send report", submit,
      choices("What is wrong?", "reason", Object.entries(REPORT_REASONS), [], "radio"),
      field("Anything else that we should know", { tag: "textarea", name: "details", maxlength: 2000 }),
      toggle("Block them too", { name: "block", checked: true }, "They are told of neither.")));
}

// Notifications. Kinds that the app does not know are left out, since more will come.
import { api } from "../api.js";
import { h } from "../dom.js";
import { announce, state, update } from "../store.js";
import { header, link, notice, pagedList } from "../ui.js";
import { day, when } from "../words.js";

// Each gives the words, and where they lead.
const KINDS = {
  like: () => ["Someone likes you.", "likes"],
  match: ({ name, match }) => [`You matched with ${name}.`, `chat/${match}`],
  message: ({ name, preview, match }) => [`${name}: ${preview}`, `chat/${match}`],
  noon_batch: () => ["Today’s people are here.", "feed"],
  raffle_closed: ({ raffle }) => ["A raffle that you entered has closed.", `raffle/${raffle}`],
  raffle_win: ({ raffle, prize, claim_by }) => [`You won: ${prize}. Claim it by ${day(claim_by)}.`, `raffle/${raffle}`],
  warning: ({ reason }) => [`A warning from a moderator: ${reason}`, "settings"],
  held: () => ["Something of yours is waiting for a moderator.", "about"],
};

function row({ kind, data, read, created_at }) {
  if (kind === "raffle_closed") update({ receipts: { [data.raffle]: data.manifest_sha256, ...state.receipts } });
  if (!KINDS[kind]) return null;
  const [text, route] = KINDS[kind](data);
  const parts = [!read && h("span.unseen", "New:"), h("span.lines", text), h("small", when(created_at))];
  return h("li", link(parts, route, read ? "row" : "row.unread"));
}

export async function inbox() {
  const page = await api.get("notifications/");
  if (page.results.length) api.post("notifications/read/", {}).then(() => announce("news"));
  return [header("Notifications", { back: "feed" }), pagedList("ul.rows", page, row), notice("bell", "Nothing new")];
}

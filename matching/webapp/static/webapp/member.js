// The member's own profile and badges.
import { api } from "./api.js";
import { startOver } from "./deck.js";
import { update } from "./store.js";

export async function readMe() {
  const [me, unread] = await Promise.all([api.get("me/"), api.get("unread/")]);
  update({ me, unread, definitions: await api.get(`attributes/?language=${me.language}`) });
}

export const readBadges = async () => update({ unread: await api.get("unread/") });

/** Preferences hold both ways, so nearly any change can alter who suits. */
export async function changeMe(fields) {
  update({ me: await api.patch("me/", fields) });
  startOver();
}

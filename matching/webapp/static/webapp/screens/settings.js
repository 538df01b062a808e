// The member's account: privacy, a copy of their data, and leaving.
import { api } from "../api.js";
import { outbox } from "../conversations.js";
import { queuedSwipes, startOver } from "../deck.js";
import { h } from "../dom.js";
import { changeMe, readMe } from "../member.js";
import { avatar } from "../photos.js";
import { APP_NAME, restart, state } from "../store.js";
import { button, complain, confirm, field, form, header, link, pagedList, select, toast, toggle } from "../ui.js";
import { count, day } from "../words.js";

const PAGES = {
  photos: "Photos",
  about: "Profile",
  preferences: "Preferences and dealbreakers",
  privacy: "Privacy",
};

export function settings() {
  const { me, definitions } = state;
  const { likes_left } = me.allowance;
  const plan = [me.plan && `${me.plan.name} plan`, likes_left !== null && `${count(likes_left, "like")} left today`];
  const languages = definitions.languages.map(({ code, name }) => [code, name]);
  async function setLanguage({ target }) {
    await changeMe({ language: target.value }).then(readMe).then(() => toast("Saved."), complain);
    target.value = state.me.language;
  }
  const hint = "For e-mails, pushes and profile details.";
  const consequence = "Your profile, matches and messages go at once. This cannot be undone.";
  const askToDelete = () => confirm("Delete your account?", consequence, "Delete for good", erase);
  return [
    header("You"),
    h("div.opening", avatar(me), h("h2", me.name), h("small", me.email), h("small", plan.filter(Boolean).join(" · "))),
    h("ul.group", Object.entries(PAGES).map(([route, label]) => h("li", link(label, route, "row.onward")))),
    select("Language", "language", languages, me.language, { onchange: setLanguage, hint }),
    button("Download my data", download),
    button("Sign out", signOut),
    button("Delete my account", askToDelete, "ghost.warning"),
  ];
}

async function download() {
  const json = JSON.stringify(await api.get("account/export/"), null, 2);
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  h("a", { href, download: `${APP_NAME}-my-data.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function signOut() {
  // Without a network the token cannot be ended, but it must still leave this device.
  const leave = () => api.post("auth/sign-out/").finally(() => restart(null));
  const unsent = queuedSwipes() + outbox.items.length;
  if (!unsent) return leave();
  confirm("Sign out?", `You would lose ${count(unsent, "thing")} that could not be sent yet.`, "Sign out", leave);
}

const erase = () => api.delete("account/").then(() => restart(null, "deleted"));

/** Saves at once, and springs back if it could not. */
function setting(label, hint, checked, save) {
  async function onchange({ target }) {
    const wanted = target.checked;
    await save(wanted).then(() => toast("Saved."), (error) => {
      target.checked = !wanted;
      complain(error);
    });
  }
  return h("li", toggle(label, { checked, onchange }, hint));
}

export async function privacy({ refresh }) {
  const paths = ["me/", "notifications/settings/", "hidden-from/", "blocks/"];
  const [me, pushes, hidden, blocks] = await Promise.all(paths.map((path) => api.get(path)));
  function removable(text, since, verb, path) {
    const remove = button(verb, () => api.delete(path).then(startOver).then(refresh));
    remove.ariaLabel = `${verb} ${text}`;
    return h("li.row", h("span.lines", h("b", text), h("small", `Since ${day(since)}`)), remove);
  }
  const hide = (data) => api.post("hidden-from/", { contacts: data.getAll("contacts.0") }).then(refresh);
  return [
    header("Privacy", { back: "settings" }),
    h("ul.group",
      setting("Pause", "Nobody new sees you. Your matches stay.", me.paused, (paused) => changeMe({ paused })),
      setting("Incognito", "Only people whom you like can see you.", me.incognito, (incognito) =>
        changeMe({ incognito })),
      setting("Previews", "Pushes to your phone show names and text.", pushes.previews, (previews) =>
        api.put("notifications/settings/", { muted: pushes.muted, previews }))),
    h("h2", "Hide from people you know"),
    h("p.soft", "They will not get your card or your likes, even if they join later. ",
      "You may still see them, and a match stays."),
    form("Hide from them", hide,
      field("Their phone number or e-mail address", { name: "contacts.0", required: true, autocomplete: "off" })),
    pagedList("ul.group", hidden, ({ id, hint, created_at }) =>
      removable(hint, created_at, "Remove", `hidden-from/${id}/`)),
    h("h2", "Blocked"),
    !blocks.results.length && h("p.soft", "You have blocked nobody."),
    pagedList("ul.group", blocks, ({ profile, name, created_at }) =>
      removable(name || "Someone", created_at, "Unblock", `blocks/${profile}/`)),
  ];
}

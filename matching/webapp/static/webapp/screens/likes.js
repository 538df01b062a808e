// Those who like the member, and await an answer.
import { api } from "../api.js";
import { profileCard, questionLabel } from "../card.js";
import { decide, isQueued } from "../deck.js";
import { h, icon } from "../dom.js";
import { picture } from "../photos.js";
import { on } from "../store.js";
import { button, header, iconButton, link, notice, pagedList, sheet } from "../ui.js";
import { count } from "../words.js";
import { safetyMenu } from "./safety.js";

export async function likes({ signal, refresh }) {
  const page = await api.get("likes/");
  on("like", () => document.querySelector("dialog[open]") || refresh(), signal);
  const top = header("Likes");
  const discover = link("Discover people", "feed", "primary");
  if (page.withheld && page.count) {
    const text = "Your plan does not show who. Like them in Discover, and it is a match.";
    return [top, notice("heart", `You have ${count(page.count, "like")}`, text, discover)];
  }

  function tile(like) {
    if (isQueued(like.id)) return null;
    const node = h("li", button([
      like.photos[0] ? picture(like, like.photos[0], { small: true }) : icon("person"),
      h("span.caption",
        h("b", h("bdi", like.name), `, ${like.age}`),
        h("small", like.note || `${like.distance_km} km away`)),
    ], () => open(like), "tile"));
    on("answered", (id) => id === like.id && node.remove(), signal);
    return node;
  }
  // The style sheet shows the notice only while the list is empty.
  const none = notice("heart", "No likes waiting", "New ones appear here.", discover);
  return [top, pagedList("ul.tiles", page, tile), none];
}

function open(like) {
  let what = like.liked_photo ? "your photo" : "you";
  if (like.liked_prompt) what = `your answer to “${questionLabel(like.liked_prompt.question)}”`;
  sheet(`${like.name} likes ${what}`, (close) => {
    function answer(decision) {
      close();
      decide(like, decision);
      document.querySelector("h1").focus();
    }
    return [
      like.note && h("p.bubble.written", { dir: "auto" }, like.note),
      profileCard(like),
      h("div.controls",
        iconButton("cross", "Pass", () => answer("pass"), "round"),
        iconButton("heart", "Like", () => answer("like"), "round.like"),
        iconButton("more", "Block or report", () => safetyMenu(like), "round.small")),
    ];
  });
}

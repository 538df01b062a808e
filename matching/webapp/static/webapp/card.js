// One person, as others see them.
import { h, icon } from "./dom.js";
import { picture } from "./photos.js";
import { state } from "./store.js";
import { iconButton } from "./ui.js";
import { GENDERS, count } from "./words.js";

export const questionLabel = (question) => state.definitions.prompts.labels[question] ?? question;

function facts(card) {
  const answered = state.definitions.attributes.filter(({ key }) => key in card.attributes);
  return answered.map(({ key, label, options }) => {
    const named = [card.attributes[key]].flat().map((one) => options.find(({ key }) => key === one)?.label ?? one);
    return h("div", h("dt", label), h("dd", named.join(", ")));
  });
}

/** With `like`, each photo and prompt has a button that likes it. */
export function profileCard(card, like) {
  const likeButton = (label, about) => like && iconButton("heart", label, () => like(about), "corner");
  const photos = card.photos.map((photo, index) => [
    picture(card, photo, { alt: `${card.name}, photo ${index + 1}` }),
    likeButton(`Like photo ${index + 1}, with a note`, { photo: photo.key }),
  ]);
  const badge = card.verified && h("span.verified", { role: "img", "aria-label": "Verified" }, icon("check"));
  const friends = card.mutual_friends && count(card.mutual_friends, "mutual friend");
  const line = [GENDERS[card.gender], `${card.distance_km} km away`, friends].filter(Boolean).join(" · ");
  const prompt = ({ question, answer }) =>
    h("section.prompt", h("h3", questionLabel(question)), h("p.written", { dir: "auto" }, answer),
      likeButton(`Like “${questionLabel(question)}”, with a note`, { prompt: question }));
  return h("article.card",
    h("div.photo.cover",
      h("div.caption", h("h2", h("bdi", card.name), `, ${card.age}`, badge), h("p", line)),
      photos[0] ?? icon("person")),
    card.bio && h("p.written", { dir: "auto" }, card.bio),
    card.prompts.map(prompt),
    h("dl.facts", facts(card)),
    photos.slice(1).map((photo) => h("div.photo", photo)),
  );
}

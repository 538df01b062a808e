// The member's own card. The form is drawn from attributes/, so a new attribute needs no new version of the app.
import { api } from "../api.js";
import { questionLabel } from "../card.js";
import { fill, h, icon, showList } from "../dom.js";
import { changeMe, readMe } from "../member.js";
import { picture } from "../photos.js";
import { state, watch } from "../store.js";
import { choices, complain, field, form, go, header, iconButton, link, select, toast, toggle } from "../ui.js";
import { GENDERS } from "../words.js";
import { number, optionsOf, preferencesForm, readNumber } from "./preferences.js";

const MOST_PHOTOS = 6;

export function holds() {
  const waiting = state.me.review.holds.map(({ reason, text }) => h("li", reason, text && h("q", text)));
  return waiting.length > 0 && h("section.panel", h("h2", "Waiting for a moderator"), h("ul", waiting));
}

function photoEditor(signal) {
  const tiles = h("div.contents");
  const status = h("p.soft", { role: "status" });
  const input = h("input.unseen", { type: "file", accept: "image/*,.heic", multiple: true, onchange: upload });
  const add = h("label.tile.add", input, icon("plus"), "Add photos");

  async function upload() {
    const files = [...input.files];
    input.value = "";
    for (const [index, file] of files.entries()) {
      fill(status, `Sending photo ${index + 1} of ${files.length}…`);
      const body = new FormData();
      body.set("file", file);
      await api.post("me/photos/", body).then(readMe).catch(complain);
    }
    fill(status, state.me.review.holds.some(({ photo }) => photo) && "A photo is waiting for a moderator.");
  }

  function tile([photo, place]) {
    const keys = () => [...new Set([photo.key, ...state.me.photos.map(({ key }) => key)])];
    const promote = () => api.put("me/photos/order/", { keys: keys() }).finally(readMe);
    const remove = () => api.delete(`me/photos/${photo.key}/`).finally(readMe);
    return h("div.tile", picture(state.me, photo, { small: true, alt: `Your photo ${place}` }),
      iconButton("cross", `Remove photo ${place}`, remove, "corner"),
      place > 1 && iconButton("send", `Put photo ${place} first`, promote, "corner.start"));
  }

  watch(() => {
    showList(tiles, state.me.photos.map((photo, index) => [photo, index + 1]), tile);
    add.hidden = state.me.photos.length >= MOST_PHOTOS;
  }, signal);
  return [h("p.soft", "Add up to six. The first is your cover."), h("div.tiles.three", tiles, add), status];
}

function attributeFields(attribute) {
  const { key, kind, label, min, max } = attribute;
  const [name, answer] = [`attributes.${key}`, state.me.attributes[key]];
  const chosen = [answer ?? []].flat();
  const control = {
    choice: () => select(label, name, [["", "Not said"], ...optionsOf(attribute, chosen)], answer),
    choices: () => choices(label, name, optionsOf(attribute, chosen), chosen),
    number: () => number(label, name, answer, { min, max }),
    text: () => field(label, { name, value: answer, maxlength: max }),
  }[kind];
  const checked = state.me.hidden_attributes.includes(key);
  const hide = { name: "hidden", value: key, checked, "aria-label": `Hide from others: ${label}` };
  return control && h("div.attribute", control(), toggle("Hide from others", hide));
}

function readAnswer(data, { key, kind }) {
  const name = `attributes.${key}`;
  if (kind === "choices") return data.getAll(name);
  return kind === "number" ? readNumber(data, name) : (data.get(name) ?? state.me.attributes[key]);
}

function promptFields(index) {
  const { questions } = state.definitions.prompts;
  const { question, answer } = state.me.prompts[index] ?? {};
  const [label, name] = [`Question ${index + 1}`, `prompts.${index}.question`];
  const offered = [...new Set([...questions, question ?? questions[0]])].map((one) => [one, questionLabel(one)]);
  const taken = state.me.prompts.map((prompt) => prompt.question);
  const unused = questions.filter((one) => !taken.includes(one))[index - taken.length];
  return h("div.panel",
    questions.length
      ? select(label, name, offered, question ?? unused)
      : field(label, { name, value: question, maxlength: 150 }),
    field(`Answer ${index + 1}`, { tag: "textarea", name: `prompts.${index}.answer`, value: answer, maxlength: 300 }));
}

function aboutForm(label, done) {
  const { me, definitions } = state;
  const slots = [...Array(Math.max(definitions.prompts.max, me.prompts.length)).keys()];
  async function submit(data) {
    const part = (index, name) => data.get(`prompts.${index}.${name}`);
    const prompt = (index) => ({ question: part(index, "question"), answer: part(index, "answer") });
    await changeMe({
      ...Object.fromEntries(["name", "gender", "bio"].map((name) => [name, data.get(name)])),
      prompts: slots.map(prompt).filter(({ answer }) => answer.trim()),
      attributes: Object.fromEntries(definitions.attributes.map((one) => [one.key, readAnswer(data, one)])),
      hidden_attributes: data.getAll("hidden"),
    });
    done();
  }
  return form(label, submit,
    holds(),
    field("First name", { name: "name", value: me.name, maxlength: 100, required: true }),
    choices("I am", "gender", Object.entries(GENDERS), [me.gender], "radio"),
    field("Bio", { tag: "textarea", name: "bio", value: me.bio, maxlength: 2000 }),
    slots.length > 0 && [h("h2", "Conversation starters"), slots.map(promptFields)],
    definitions.attributes.length > 0 && [h("h2", "Details"), definitions.attributes.map(attributeFields)]);
}

export const photos = ({ signal }) => [header("Photos", { back: "settings" }), photoEditor(signal)];

export async function about() {
  await readMe(); // The form replaces all answers, so it must not start from old ones.
  function done() {
    toast("Saved.");
    go("settings");
  }
  return [header("Profile", { back: "settings" }), aboutForm("Save", done)];
}

export function onboarding({ id, signal }) {
  const step = ["2", "3"].includes(id) ? Number(id) : 1;
  const [title, build] = [
    ["Add your photos", () => [photoEditor(signal), link("Continue", "onboarding/2", "primary")]],
    ["Tell people more", () => aboutForm("Continue", () => go("onboarding/3"))],
    ["Who is for you?", () => preferencesForm("Start meeting people", () => go("feed"), { paused: false })],
  ][step - 1];
  return [
    header(title, { back: step > 1 ? `onboarding/${step - 1}` : null }),
    h("progress", { max: 3, value: step, "aria-label": `Step ${step} of 3` }),
    build(),
  ];
}

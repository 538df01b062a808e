// Whom the member would like to meet, and where.
import { fill, h } from "../dom.js";
import { changeMe } from "../member.js";
import { state } from "../store.js";
import { button, choices, field, form, go, header, toast, toggle } from "../ui.js";
import { SEEKS } from "../words.js";

export const number = (label, name, value, more) => field(label, { name, value, type: "number", ...more });
export const readNumber = (data, name) => (data.get(name) ? Number(data.get(name)) : undefined);
const readNumbers = (data, ...names) => Object.fromEntries(names.map((name) => [name, readNumber(data, name)]));
export const readPlace = (data) => readNumbers(data, "latitude", "longitude");

/** A retired option is offered only to those who have it. */
export function optionsOf({ options }, chosen) {
  return options.filter(({ key, retired }) => !retired || chosen.includes(key)).map(({ key, label }) => [key, label]);
}

export function placeFields(place, hint) {
  const inputs = [["Latitude", "latitude", 90], ["Longitude", "longitude", 180]].map(([label, name, max]) =>
    number(label, name, place?.[name].toFixed(4), { step: "any", min: -max, max, required: true }));
  const status = h("small", { role: "status" }, hint || "It is kept only to about a kilometre, and is never shown.");
  async function locate() {
    try {
      const { coords } = await new Promise((resolve, reject) =>
        navigator.geolocation.getCurrentPosition(resolve, reject, { timeout: 15_000 }));
      for (const { control } of inputs) control.value = coords[control.name].toFixed(4);
      fill(status, "Found you.");
    } catch {
      fill(status, "This browser did not give your location. Allow it, or type it in.");
    }
  }
  return h("fieldset.field", h("legend", "Where I am"),
    button("Use my location", locate), h("div.pair", inputs), status);
}

const FILTERABLE = ["choice", "choices", "number"];
const filterable = () => state.definitions.attributes.filter(({ kind }) => FILTERABLE.includes(kind));

function dealbreakerFields(attribute) {
  const { key, kind, label, min, max } = attribute;
  const [name, rule] = [`dealbreakers.${key}`, state.me.dealbreakers[key]];
  const chosen = rule?.any_of ?? [];
  const inPlan = state.me.plan?.dealbreakers?.includes(key) ?? true;
  const summary = h("summary", label, h("small", inPlan ? rule ? "Set" : "Any" : "Not in your plan"));
  if (!inPlan && !rule) return h("details", summary, h("p.soft", "Another plan lets you set this."));
  const bound = (text, end) => number(text, `${name}.${end}`, rule?.[end], { min, max });
  return h("details", { open: Boolean(rule) }, summary,
    kind === "number"
      ? h("div.pair", bound("At least", "min"), bound("At most", "max"))
      : choices("Only people who chose one of", name, optionsOf(attribute, chosen), chosen),
    toggle("Include those who have not said", { name: `${name}.unanswered`, checked: rule?.unanswered ?? true }));
}

function readDealbreaker(data, { key }) {
  const name = `dealbreakers.${key}`;
  const unanswered = data.has(`${name}.unanswered`);
  if (data.has(name)) return [[key, { any_of: data.getAll(name), unanswered }]];
  const [min, max] = [readNumber(data, `${name}.min`), readNumber(data, `${name}.max`)];
  return (min ?? max) === undefined ? [] : [[key, { min, max, unanswered }]];
}

export function preferencesForm(label, done, more = {}) {
  const { me } = state;
  async function submit(data) {
    await changeMe({
      ...readNumbers(data, "min_age", "max_age", "max_distance_km"),
      ...readPlace(data),
      seeks: data.getAll("seeks"),
      only_verified: data.has("only_verified"),
      dealbreakers: Object.fromEntries(filterable().flatMap((attribute) => readDealbreaker(data, attribute))),
      ...more,
    });
    done();
  }
  const ages = { min: 18, max: 120, required: true };
  return form(label, submit,
    choices("I would like to meet", "seeks", Object.entries(SEEKS), me.seeks),
    h("div.pair", number("Youngest", "min_age", me.min_age, ages), number("Oldest", "max_age", me.max_age, ages)),
    number("Within, in km", "max_distance_km", me.max_distance_km, { min: 1, max: 20040, required: true }),
    placeFields(me),
    toggle("Only verified people", { name: "only_verified", checked: me.only_verified }),
    filterable().length > 0 && [
      h("h2", "Dealbreakers"),
      h("p.soft", "People who do not fit will not see you, and you will not see them. Nobody is told why."),
      h("div.group", filterable().map(dealbreakerFields)),
    ]);
}

export function preferences() {
  function done() {
    toast("Saved.");
    go("feed");
  }
  return [header("Preferences", { back: "settings" }), preferencesForm("Save", done)];
}

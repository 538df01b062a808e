// Before there is a token. Joining and a forgotten password both begin by proving an address.
import { api } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { APP_NAME, IS_DEMO, restart } from "../store.js";
import { button, choices, field, form, header, link, toast } from "../ui.js";
import { GENDERS, SEEKS } from "../words.js";
import { placeFields, readPlace } from "./preferences.js";

const device = "Web browser";
const emailField = () =>
  field("E-mail address", { name: "email", type: "email", autocomplete: "username", required: true });
const passwordField = (label, more) => field(label, { name: "password", type: "password", required: true, ...more });
const NEW_PASSWORD = { autocomplete: "new-password", minlength: 8, maxlength: 256, hint: "At least 8 characters." };
const describeDemo = () => (IS_DEMO ? api.get("/demo/") : null);

// These steps have no address of their own, since a ticket belongs in none. The tab keeps the latest, because a phone
// may reload the page while its owner fetches the code.
const STEP = "app:step";
const keepStep = (step) => sessionStorage.setItem(STEP, JSON.stringify(step));
export const forgetStep = () => sessionStorage.removeItem(STEP);

function nextStep(nodes) {
  fill(document.querySelector("main"), nodes).querySelector("h1").focus();
}

export async function welcome({ route }) {
  const demo = await describeDemo();
  const enterAs = ({ name, email }) =>
    button(`Continue as ${name}`, async () => restart(await api.post(`/demo/sign-in/${email}/`)), "primary");
  return h("div.welcome",
    h("div.hero", icon("heart"), h("h1", { tabindex: -1 }, APP_NAME), h("p", "Meet someone worth a second coffee.")),
    route === "signed-out" && h("p.panel", "You have been signed out on this device."),
    route === "deleted" && h("p.panel", "Your account has been deleted."),
    demo?.members.length > 0 && h("section.panel",
      h("h2", "Try the demo"),
      h("p", "Everyone here is invented. Open a second window, be the other person there, and like each other."),
      h("div.pair", demo.members.map(enterAs))),
    link("Create an account", "join", demo ? "plain" : "primary"),
    link("Sign in", "sign-in"),
  );
}

export function signIn() {
  const submit = async (data) => restart(await api.post("auth/sign-in/", { ...Object.fromEntries(data), device }));
  return [
    header("Welcome back", { back: "" }),
    form("Sign in", submit, emailField(), passwordField("Password", { autocomplete: "current-password" })),
    link("I forgot my password", "join", "ghost"),
  ];
}

export function askForCode() {
  const step = JSON.parse(sessionStorage.getItem(STEP));
  if (step) return step.ticket ? proved(step) : typeCode(step.email);
  async function submit(data) {
    await api.post("auth/code/", { email: data.get("email") });
    nextStep(typeCode(data.get("email")));
  }
  return [
    header("Your e-mail", { back: "" }),
    form("Send me a code", submit,
      h("p.soft", "We send a code to check that it is yours. No member sees your address."),
      emailField()),
  ];
}

function typeCode(email) {
  keepStep({ email });
  async function submit(data) {
    nextStep(await proved(await api.post("auth/verify/", { email, code: data.get("code").replace(/\s/g, "") })));
  }
  const hint = IS_DEMO && "The demo sends no e-mail. It prints the code in its terminal.";
  return [
    header("Check your e-mail", { back: "" }),
    form("Continue", submit,
      h("p.soft", `Type the code that we sent to ${email}, or open the link beside it.`),
      field("Code", { name: "code", inputmode: "numeric", autocomplete: "one-time-code", required: true, hint })),
    button("Send it again", () => api.post("auth/code/", { email }).then(() => toast("It is on its way.")), "ghost"),
  ];
}

export const followLink = async (ticket) => proved(await api.post("auth/verify/", { ticket }));

function proved(proof) {
  keepStep(proof);
  return proof.has_account ? newPassword(proof) : signUp(proof);
}

/** If the reply was lost, the repeat finds the ticket used. The new password then signs in. */
async function useTicket(path, { ticket, email }, body) {
  try {
    return await api.post(path, { ticket, device, ...body });
  } catch (error) {
    if (error.code !== "bad_ticket") throw error;
    return api.post("auth/sign-in/", { email, password: body.password, device }).catch(() => Promise.reject(error));
  }
}

function newPassword(proof) {
  const submit = async (data) => restart(await useTicket("auth/reset-password/", proof, Object.fromEntries(data)));
  return [
    header("Set a new password", { back: "" }),
    form("Save and sign in", submit,
      h("p.soft", `${proof.email} has an account. A new password signs out its other devices.`),
      passwordField("New password", NEW_PASSWORD)),
    h("p.soft", "If you asked for this e-mail in the phone app, type its code there instead."),
  ];
}

async function signUp(proof) {
  const demo = await describeDemo();
  async function submit(data) {
    const { timeZone: timezone } = Intl.DateTimeFormat().resolvedOptions();
    const paused = true; // Until onboarding ends, so that nobody sees a half-made card.
    const body = { ...Object.fromEntries(data), ...readPlace(data), seeks: data.getAll("seeks"), timezone, paused };
    restart(await useTicket("auth/sign-up/", proof, body), "onboarding");
  }
  return [
    header("About you", { back: "" }),
    form("Create my account", submit,
      h("p.soft", `You are joining as ${proof.email}.`),
      field("First name", { name: "name", autocomplete: "given-name", maxlength: 100, required: true }),
      field("Date of birth", { name: "birth_date", type: "date", autocomplete: "bday", min: "1900-01-01",
        required: true, hint: "Others see only your age. You cannot change it later." }),
      choices("I am", "gender", Object.entries(GENDERS), [], "radio"),
      choices("I would like to meet", "seeks", Object.entries(SEEKS), []),
      placeFields(demo?.place, demo && `The demo’s people live around ${demo.city}.`),
      passwordField("Password", NEW_PASSWORD)),
  ];
}

// One card at a time. It can be answered by dragging, by the buttons, or by the arrow keys.
import { api, isOnline } from "../api.js";
import { profileCard } from "../card.js";
import { decide, deck, startOver, undo } from "../deck.js";
import { fill, h, showList } from "../dom.js";
import { changeMe, readMe } from "../member.js";
import { prefetch } from "../photos.js";
import { state, watch } from "../store.js";
import { button, field, form, header, iconButton, iconLink, link, notice, sheet, speak, toast } from "../ui.js";
import { EMPTY_FEED, LOOSEN, explain } from "../words.js";
import { holds } from "./profile.js";
import { safetyMenu } from "./safety.js";

const DECISIVE_PX = 90;

export function feed({ signal }) {
  const stage = h("div.stage");
  const inbox = iconLink("bell", "Notifications", "inbox");
  const undoButton = iconButton("undo", "Undo the last pass", takeBack, "round.small");
  const controls = h("div.controls",
    undoButton,
    iconButton("cross", "Pass", () => answer("pass"), "round"),
    iconButton("heart", "Like", () => answer("like"), "round.like"),
    iconButton("more", "Block or report", () => state.cards[0] && safetyMenu(state.cards[0]), "round.small"));

  function answer(decision, about, card = state.cards[0]) {
    if (!card) return;
    flyAway(stage.firstChild, decision === "like" ? 1 : -1);
    decide(card, decision, about);
    const [next] = state.cards;
    const done = `${decision === "like" ? "Liked" : "Passed"} ${card.name}.`;
    if (next) speak(`${done} Next: ${next.name}, ${next.age}.`);
  }

  function takeBack() {
    if (state.me.plan?.undo === false) return toast(explain({ code: "not_in_plan" }));
    if (!deck.lastPass) return toast("There is no pass to undo.");
    speak(`${deck.lastPass.name} is back.`);
    undo();
  }

  function likeWithNote(card, about) {
    sheet(`Like ${card.name}`, (close) => {
      function submit(data) {
        close();
        answer("like", { ...about, note: data.get("note") }, card);
      }
      return form("Send like", submit,
        field("Add a note, if you wish", { tag: "textarea", name: "note", maxlength: 300, autofocus: true }));
    });
  }

  function build({ id }) {
    const [card] = state.cards;
    if (!id) return whyEmpty();
    const node = profileCard(card, (about) => likeWithNote(card, about));
    Object.assign(node, { tabIndex: 0, ariaLabel: card.name }); // So that the keyboard can scroll it.
    return draggable(node, (decision) => answer(decision, {}, card));
  }

  watch(() => {
    const [card] = state.cards;
    const hadFocus = stage.contains(document.activeElement);
    showList(stage, [card ? { id: card.id } : { empty: deck.empty, isOnline }], build);
    if (hadFocus && !stage.contains(document.activeElement)) stage.firstChild.focus(); // It left with the last card.
    prefetch(state.cards.slice(1, 4));
    controls.classList.toggle("spent", !card);
    undoButton.classList.toggle("idle", !deck.lastPass);
    inbox.classList.toggle("dot", state.unread.notifications > 0);
    inbox.ariaLabel = state.unread.notifications ? `Notifications, ${state.unread.notifications} new` : "Notifications";
  }, signal);

  const keys = { ArrowLeft: () => answer("pass"), ArrowRight: () => answer("like"), Backspace: takeBack };
  addEventListener("keydown", (event) => {
    const isOther = event.repeat || event.altKey || event.ctrlKey || event.metaKey;
    if (!isOther && !document.querySelector("dialog[open]")) keys[event.key]?.();
  }, { signal });

  if (deck.empty && !state.cards.length) startOver();
  return [
    header("Discover", { actions: [inbox, iconLink("sliders", "Preferences", "preferences")] }),
    stage,
    controls,
    h("p.keys", "← pass · → like · Backspace undo"),
  ];
}

function draggable(node, answer) {
  let from = null;
  function lean(offset) {
    node.style.setProperty("--drag", offset);
    node.dataset.leaning = Math.abs(offset) < DECISIVE_PX ? "" : offset > 0 ? "like" : "pass";
  }
  node.onpointerdown = (event) => {
    if (event.button || event.target.closest("button")) return;
    from = event.clientX;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => from !== null && lean(event.clientX - from);
  node.onpointerup = node.onpointercancel = ({ type }) => {
    from = null;
    if (type === "pointerup" && node.dataset.leaning) answer(node.dataset.leaning);
    else lean(0);
  };
  return node;
}

/** A copy flies off, so the next card can be answered at once. */
function flyAway(node, direction) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const copy = Object.assign(h("div.flying", node.cloneNode(true)), { inert: true, ariaHidden: "true" });
  const { top, left, width, height } = node.parentNode.getBoundingClientRect();
  for (const [name, size] of Object.entries({ top, left, width, height })) copy.style[name] = `${size}px`;
  document.body.append(copy);
  const away = { translate: `${direction * 110}% 0`, rotate: `${direction * 14}deg`, opacity: 0 };
  copy.animate([{}, away], { duration: 280, easing: "ease-in" }).onfinish = () => copy.remove();
}

function whyEmpty() {
  if (!deck.empty && isOnline) return h("div.card.loading", { role: "img", "aria-label": "Finding people" });
  if (!deck.empty) return notice("cards", "You are offline", "More people will come when the connection is back.");
  const { reason, loosen, error } = deck.empty;
  const again = button("Check again", startOver);
  if (error) return notice("cards", "No cards just now", explain(error), again);
  const [title, text] = EMPTY_FEED[reason] ?? ["Nobody to show just now", "Come back later."];
  const attribute = state.definitions.attributes.find(({ key }) => loosen === `dealbreakers.${key}`);
  const advice = attribute ? `Loosening your dealbreaker “${attribute.label}” would help most.` : LOOSEN[loosen];
  const widen = link("Change my preferences", "preferences", "primary");
  const lookAgain = () => api.post("decisions/look-again/", {}).then(startOver);
  const remedy = {
    nobody_nearby: [widen, again],
    seen_everyone: [widen, button("Look again at those I passed", lookAgain)],
    paused: button("Start meeting people", () => changeMe({ paused: false }), "primary"),
    phone_required: button("Verify my number", verifyPhone, "primary"),
    under_review: [holds(), button("Check again", () => readMe().then(startOver))],
  }[reason];
  speak(title);
  return notice("cards", title, text, advice, remedy ?? again);
}

function verifyPhone() {
  sheet("Verify your number", (close) => {
    const step = h("div");
    async function sendCode(data) {
      await api.post("verification/phone/code/", Object.fromEntries(data));
      const code = field("Code", { name: "code", inputmode: "numeric", autocomplete: "one-time-code", required: true });
      fill(step, form("Verify", verify, code));
      code.control.focus();
    }
    const verify = (data) => api.post("verification/phone/", Object.fromEntries(data)).then(close).then(startOver);
    const phone = field("Mobile number", { name: "phone", type: "tel", autocomplete: "tel", required: true });
    return fill(step, form("Text me a code", sendCode, phone));
  });
}

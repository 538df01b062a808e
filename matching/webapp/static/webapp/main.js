// Starts the app, and shows the screen that the address names. docs/web-app.md is a guide to these files.
import { ApiError, isOnline, pause } from "./api.js";
import { flush, outbox } from "./conversations.js";
import { queuedSwipes, sync } from "./deck.js";
import { fill, h, icon } from "./dom.js";
import { readBadges, readMe } from "./member.js";
import { chat } from "./screens/chat.js";
import { feed } from "./screens/feed.js";
import { inbox } from "./screens/inbox.js";
import { likes } from "./screens/likes.js";
import { celebrate, matches } from "./screens/matches.js";
import { preferences } from "./screens/preferences.js";
import { about, onboarding, photos } from "./screens/profile.js";
import { raffle, raffles } from "./screens/raffles.js";
import { privacy, settings } from "./screens/settings.js";
import { askForCode, followLink, forgetStep, signIn, welcome } from "./screens/welcome.js";
import { APP_NAME, on, state, token, watch } from "./store.js";
import { follow } from "./stream.js";
import { button, closeSheets, complain, header, ignoreDoubleTaps, link, notice } from "./ui.js";
import { count, explain } from "./words.js";

// A screen is a function of {id, signal, refresh} that returns its nodes, or a promise of them.
const SCREENS = token
  ? { feed, likes, matches, chat, raffles, raffle, inbox, settings, privacy, photos, about, preferences, onboarding }
  : { "sign-in": signIn, join: askForCode, link: askForCode };
const TABS = [
  { label: "Discover", symbol: "cards", routes: ["feed", "inbox"] },
  { label: "Likes", symbol: "heart", routes: ["likes"], badge: "likes" },
  { label: "Chats", symbol: "chat", routes: ["matches"], badge: "messages" },
  { label: "Raffles", symbol: "ticket", routes: ["raffles", "raffle"] },
  { label: "You", symbol: "person", routes: ["settings", "privacy", "photos", "about", "preferences"] },
].map((tab) => ({ ...tab, node: link([icon(tab.symbol), tab.label, h("b.badge")], tab.routes[0], "tab") }));

const [main, nav, network] = ["main", "nav", "#network"].map((selector) => document.querySelector(selector));
let visit = new AbortController();
let ticket;

async function show({ inPlace = false } = {}) {
  if (location.hash.startsWith("#ticket=")) {
    ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
    history.replaceState(null, "", "#/link"); // It is a secret, so it leaves the address bar and the history.
  }
  let [, route, id] = location.hash.match(/^#\/([\w-]+)(?:\/([\w-]+))?$/) ?? [];
  let screen = Object.hasOwn(SCREENS, route) && SCREENS[route];
  if (route === "link" && ticket) screen = () => followLink(ticket);
  if (!screen) [screen, route] = token ? [feed, "feed"] : [welcome, route];
  if (screen !== askForCode) forgetStep();

  visit.abort();
  const { signal } = (visit = new AbortController());
  const refresh = () => signal.aborted || show({ inPlace: true });
  if (!inPlace) closeSheets(); // A half-written report must outlast the end of its conversation.
  main.ariaBusy = "true";
  let nodes;
  try {
    nodes = await screen({ id, route, signal, refresh });
  } catch (error) {
    nodes = failure(error, refresh);
    on("online", refresh, signal);
  }
  if (signal.aborted) return;

  const scrolled = main.scrollTop;
  fill(main, nodes);
  Object.assign(main, { ariaBusy: null, scrollTop: inPlace ? scrolled : 0 });
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · ${APP_NAME}`;
  heading.focus({ preventScroll: true }); // So that a screen reader says where the member now is.
  nav.hidden = !TABS.some(({ routes }) => routes.includes(route));
  for (const { node, routes } of TABS) node.ariaCurrent = routes.includes(route) ? "page" : null;
}

function failure(error, retry) {
  if (!(error instanceof ApiError)) reportError(error);
  const next = error.isPassing ? button("Try again", retry, "primary") : link("Back to the start", "", "primary");
  return [header(APP_NAME), notice("cross", "That did not load", explain(error), next)];
}

function drawFrame() {
  for (const tab of TABS) {
    const unread = state.unread[tab.badge];
    fill(tab.node.lastChild, unread > 0 && [unread > 99 ? "99+" : unread, h("span.unseen", " new")]);
  }
  const waiting = queuedSwipes() + outbox.items.filter(({ error }) => !error).length;
  const text = isOnline ? "" : `Offline${waiting ? ` · ${count(waiting, "thing")} to send when you are back` : ""}`;
  if (network.textContent !== text) network.textContent = text;
}

async function start() {
  for (let failures = 0; !state.definitions; failures++) {
    try {
      await readMe();
    } catch (error) {
      fill(main, failure(error, () => location.reload()));
      await pause(failures, error);
    }
  }
  const quietly = (read) => () => read().catch((error) => error.isPassing || complain(error));
  const catchUp = quietly(readMe);
  let gathering;
  on("news", () => {
    clearTimeout(gathering);
    gathering = setTimeout(quietly(readBadges), 300);
  });
  on("match", celebrate);
  on("refused", complain);
  on("online", catchUp);
  document.addEventListener("visibilitychange", () => document.hidden || catchUp());
  fill(nav, TABS.map(({ node }) => node));
  watch(drawFrame);
  for (const task of [catchUp, follow, flush, sync]) task();
}

const offline = { createScriptURL: () => "/app/offline.js" };
const policy = window.trustedTypes?.createPolicy("offline", offline) ?? offline;
navigator.serviceWorker?.register(policy.createScriptURL("")).catch(console.warn);
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  complain(event.reason);
});
ignoreDoubleTaps();
if (token) await start();
addEventListener("hashchange", () => show());
show();

// A photo's link changes every hour and then expires, so pictures are remembered by their `key`.
import { api } from "./api.js";
import { h } from "./dom.js";
import { on, state } from "./store.js";

const BASE_83 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~";
const BLANK = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E";

const links = new Map(); // By key. Keeping to the first link lets the browser's cache answer.
const renewals = new Map(); // By owner, as one card renews all of its links.

function linkTo({ key, url }, small) {
  if (!links.has(key)) links.set(key, url);
  return links.get(key) + (small ? "&size=small" : "");
}

/** A BlurHash begins with its average colour. A native app would decode all of it, with a library. */
function averageColour(blurhash) {
  const rgb = [...blurhash.slice(2, 6)].reduce((sum, digit) => sum * 83 + BASE_83.indexOf(digit), 0);
  return `#${rgb.toString(16).padStart(6, "0")}`;
}

function renew(owner) {
  if (!renewals.has(owner)) {
    const card = api.get(owner === state.me.id ? "me/" : `profiles/${owner}/`);
    renewals.set(owner, card.then(({ photos }) => photos.forEach(({ key, url }) => links.set(key, url)), () => {}));
    setTimeout(() => renewals.delete(owner), 5000);
  }
  return renewals.get(owner);
}

export function picture(owner, photo, { small = false, alt = "" } = {}) {
  const { width, height, blurhash } = photo;
  const image = h("img", { alt, width, height, draggable: "false", loading: small && "lazy" });
  if (blurhash) image.style.backgroundColor = averageColour(blurhash);
  let isRenewed = false;
  image.load = () => (image.src = linkTo(photo, small));
  image.onerror = async () => {
    image.src = BLANK;
    if (isRenewed) return;
    isRenewed = true;
    await renew(owner.id);
    image.load();
  };
  image.load();
  return image;
}

on("online", () => [...document.images].filter((image) => image.src === BLANK).forEach((image) => image.load()));

export function avatar(card) {
  const [first] = card.photos;
  return h("span.avatar", { "aria-hidden": "true" }, first ? picture(card, first, { small: true }) : [...card.name][0]);
}

/** The next cards' first pictures are fetched while the member looks at this one. */
export function prefetch(cards) {
  for (const [first] of cards.map((card) => card.photos)) {
    if (first && !links.has(first.key)) new Image().src = linkTo(first);
  }
}

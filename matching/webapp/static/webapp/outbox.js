// What the member has done and the server has yet to confirm. An item is stored before it is shown as done, and is
// removed only by a reply. Each has a key of its own, so that two tabs cannot overwrite each other's.
import { announce, storage } from "./store.js";

// `crypto.randomUUID` is missing on plain http, as when a phone tries the demo.
export const randomId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

let latest = 0;

export class Outbox {
  constructor(name) {
    this.prefix = `app:outbox:${name}:`;
  }

  /** Oldest first. */
  get items() {
    const keys = Object.keys(storage).filter((key) => key.startsWith(this.prefix));
    return keys.sort().map((key) => JSON.parse(storage.getItem(key))).filter(Boolean);
  }

  add(item) {
    latest = Math.max(latest + 1, Date.now());
    this.put({ ...item, key: `${this.prefix}${latest}:${randomId()}` });
  }

  put(item) {
    storage.setItem(item.key, JSON.stringify(item));
    announce("change");
  }

  remove(...items) {
    for (const { key } of items) storage.removeItem(key);
    announce("change");
  }
}

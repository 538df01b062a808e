// Every request goes through here, and every failure becomes an ApiError with a `code`.
import { announce, isSignedIn, on, restart, token } from "./store.js";

const BASE = new URL("/api/v1/", location);

export class ApiError extends Error {
  constructor(error, status = 0) {
    super(error.message);
    Object.assign(this, { fields: {}, field_codes: {} }, error, { status });
  }

  /** Whether the same request may succeed later. The API makes every request safe to repeat. */
  get isPassing() {
    return ["offline", "throttled", "unavailable"].includes(this.code) || this.status === 408 || this.status >= 500;
  }
}

export let isOnline = true;

/** Only a reply proves that there is a network: `navigator.onLine` is true behind a dead router. */
export function setOnline(now) {
  if (now === isOnline) return;
  isOnline = now;
  announce("change");
  if (now) announce("online");
}

async function request(method, path, body) {
  const { pathname, search } = new URL(path, BASE); // A path, or a list's `next`.
  const isUpload = body instanceof FormData;
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !isUpload) headers["Content-Type"] = "application/json";
  let response, text;
  try {
    const signal = AbortSignal.timeout(isUpload ? 180_000 : 20_000);
    const content = isUpload ? body : JSON.stringify(body);
    response = await fetch(pathname + search, { method, headers, signal, body: content });
    text = await response.text();
  } catch {
    setOnline(false);
    throw new ApiError({ code: "offline" });
  }
  setOnline(true);
  const isJson = text && response.headers.get("Content-Type")?.includes("json"); // A proxy's error page is not.
  const reply = isJson ? JSON.parse(text) : null;
  if (response.ok) return reply;
  if (response.status === 401) signedOut();
  const retry_after = Number(response.headers.get("Retry-After"));
  throw new ApiError({ code: "unavailable", ...reply?.error, retry_after }, response.status);
}

export const api = Object.fromEntries(
  ["get", "post", "put", "patch", "delete"].map((verb) => [verb, request.bind(null, verb.toUpperCase())]),
);

export function signedOut() {
  if (isSignedIn()) restart(null, "signed-out");
}

export async function everyPage(path) {
  const results = [];
  for (let page = { next: `${path}?limit=100` }; page.next; results.push(...page.results)) {
    page = await api.get(page.next);
  }
  return results;
}

/** Waits as long as the server asked, or else for a random time that grows, or until the network is back. */
export function pause(failures, error) {
  const seconds = error?.retry_after || Math.min(30, 2 ** failures) * (0.25 + Math.random() * 0.75);
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  return new Promise((resolve) => {
    setTimeout(resolve, seconds * 1000);
    if (error?.retry_after) return;
    on("online", resolve, signal);
    addEventListener("online", resolve, { signal });
  });
}

/** Makes a function that repeats `step` for as long as it returns true, one run at a time, through any outage. */
export function persistently(step) {
  let [running, calls] = [false, 0];
  return async () => {
    calls++;
    if (running) return;
    running = true;
    try {
      for (let failures = 0; isSignedIn(); ) {
        try {
          const before = calls;
          if (!(await step()) && calls === before) break; // A call meanwhile may mean more work.
          failures = 0;
        } catch (error) {
          if (!error.isPassing) throw error;
          await pause(failures++, error);
        }
      }
    } finally {
      running = false;
    }
  };
}

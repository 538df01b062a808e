{% load static %}// Keeps the app's own files, so that it opens without a network.
// The network comes first, so they are never stale.
const FILES = [
  "/app/",
  "{% static 'webapp/app.css' %}",
  "{% static 'webapp/icon.svg' %}",{% for module in modules %}
  "{{ module }}",{% endfor %}
];

addEventListener("install", (event) => event.waitUntil(caches.open("app").then((cache) => cache.addAll(FILES))));

addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (FILES.includes(pathname)) event.respondWith(freshOrKept(event.request, pathname));
});

async function freshOrKept(request, path) {
  const cache = await caches.open("app");
  const fresh = await fetch(request).catch(() => Response.error());
  if (fresh.ok) await cache.put(path, fresh.clone());
  const failed = fresh.type === "error" || fresh.status >= 500;
  return (failed && (await cache.match(path))) || fresh;
}

"use strict";

document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("raffle_form");
  const zone = form?.elements.timezone;
  if (!zone) return;

  // Django's "Now" and "Today" read the offset of the zone that the page was made in.
  const followZone = () => {
    const name = new Intl.DateTimeFormat("en", { timeZone: zone.value, timeZoneName: "longOffset" }).format();
    const [, sign, hours, minutes] = name.match(/GMT([+-])(\d\d):(\d\d)/) ?? [, "+", 0, 0];
    document.body.dataset.adminUtcOffset = sign + (hours * 3600 + minutes * 60);
  };
  zone.addEventListener("change", followZone);

  // A button such as Publish leaves the page, so edits are saved on the way.
  const typed = () => new URLSearchParams(new FormData(form)).toString();
  const shown = typed();
  const refused = document.getElementById("unsaved") !== null;
  const home = new URL("..", location.href).pathname;
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const next = link?.pathname.startsWith(home) && link.pathname.slice(home.length, -1);
    if (!["publish", "preview", "upload", "export"].includes(next) || (typed() === shown && !refused)) return;
    event.preventDefault();
    const button = Object.assign(document.createElement("button"), { name: "_then", value: next, hidden: true });
    form.requestSubmit(form.appendChild(button));
  });
});

// Raffles: entering, the odds, and claiming a prize.
import { api } from "../api.js";
import { h, icon } from "../dom.js";
import { state } from "../store.js";
import { button, closeSheets, confirm, field, form, header, link, notice, pagedList, sheet, toast } from "../ui.js";
import { clock, count, day, explain } from "../words.js";

function standing({ state, opens_at, closes_at }) {
  const words = {
    scheduled: `Opens on ${day(opens_at)}`,
    open: `Open until ${day(closes_at)}, ${clock(closes_at)}`,
    closed: "Closed, and waiting for the draw",
    drawn: "Drawn",
    cancelled: "Cancelled",
  };
  return words[state] ?? state;
}

export async function raffles() {
  const row = (one) => h("li", link([
    h(one.state === "open" ? "span.avatar.live" : "span.avatar", icon("ticket")),
    h("span.lines", h("b", one.title), h("small", standing(one))),
  ], `raffle/${one.slug}`, "row"));
  const list = pagedList("ul.rows", await api.get("raffles/"), row);
  return [header("Raffles"), list, notice("ticket", "No raffles yet", "When there is one, you can enter it here.")];
}

export async function raffle({ id, refresh }) {
  const path = `raffles/${id}/`;
  const [terms, mine] = await Promise.all([api.get(path), api.get(`${path}me/`)]);
  const odds = mine.odds ? `1 in ${Math.round(1 / mine.odds).toLocaleString("en")}` : "–";
  const figure = (label, value) => h("div", h("dt", label), h("dd", value?.toLocaleString("en") ?? "–"));
  const isOpen = terms.state === "open";
  const prizes = mine.prizes.map((award) => prize(path, award, refresh));
  const triggers = terms.triggers.map((one) => trigger(path, one, mine, terms, refresh));
  return [
    header("Raffle", { back: "raffles" }),
    h("section.banner",
      h("small", standing(terms)),
      h("h2", terms.title),
      h("p", terms.prizes.map(({ name, quantity }) => (quantity > 1 ? `${name} × ${quantity}` : name)).join(" · ")),
      h("dl",
        figure("Your tickets", mine.tickets),
        figure("All tickets", terms.tickets),
        isOpen && figure("Odds of first prize", odds))),
    prizes,
    terms.state === "drawn" && mine.tickets > 0 && !prizes.length && h("p.panel", "You did not win this time."),
    mine.disqualified && h("p.panel", explain({ code: "disqualified" })),
    isOpen && !mine.eligible && h("p.panel", explain({ code: "not_eligible" })),
    h("p.written", terms.description),
    isOpen && [h("h2", "Earn tickets"), h("ul.group", triggers)],
    h("h2", "Rules"),
    h("p.written.soft", terms.rules),
    mine.pseudonym && h("p.soft", "In the public record you are ", h("code", mine.pseudonym), "."),
    state.receipts[id] && h("p.soft", "This device has kept the final list’s hash: ", h("code", state.receipts[id])),
    h("a.plain", { href: terms.url, target: "_blank" }, "Check the draw on its public page"),
  ];
}

function trigger(path, { key, title, kind, weight, mandatory }, mine, terms, refresh) {
  const { available, tickets = 0 } = mine.triggers.find((one) => one.key === key) ?? {};
  async function enter(more) {
    const entry = await api.post(`${path}entries/`, { trigger: key, ...more });
    closeSheets();
    toast(`You earned ${count(entry.weight, "ticket")}.`);
    await refresh();
  }
  function start() {
    const takesReferral = !mine.joined && terms.triggers.some((one) => one.kind === "referral");
    if (kind !== "code" && !mandatory && !takesReferral) return enter();
    sheet(title, () => form("Enter the raffle", (data) => enter(Object.fromEntries(data)),
      mandatory && h("p.written.soft", terms.rules),
      kind === "code" && field("Secret code", { name: "code", required: true, autocomplete: "off" }),
      takesReferral && field("A friend’s code, if you have one", { name: "referral_code", autocomplete: "off" })));
  }
  async function invite() {
    const { code, friends } = await api.get(`${path}referral/`);
    sheet(title, () => [
      h("code.large", code),
      h("p", `A friend types this when they first enter. You have brought ${count(friends, "friend")}.`),
    ]);
  }
  let action = tickets > 0 && h("span.verified", { role: "img", "aria-label": "Done" }, icon("check"));
  if (available) action = Object.assign(button("Enter", start, "primary"), { ariaLabel: `Enter: ${title}` });
  else if (kind === "referral" && mine.joined) action = button("Invite", invite);
  const notes = [count(weight, "ticket"), mandatory && "required", tickets > 0 && `${tickets} earned`];
  return h("li.row", h("span.lines", h("b", title), h("small", notes.filter(Boolean).join(" · "))), action);
}

function prize(path, { prize, spot, status, claim_by }, refresh) {
  if (status === "forfeited") return h("p.panel", `Your prize, ${prize}, is no longer yours to claim.`);
  const thank = () => toast("We have your details.");
  const claim = (data) => api.post(`${path}claim/`, Object.fromEntries(data)).then(refresh).then(thank);
  const decline = () => api.post(`${path}decline/`, { spot }).then(refresh);
  const askToDecline = () => confirm("Decline this prize?", "This cannot be undone.", "Decline it", decline);
  const isClaimed = status === "claimed";
  return h("section.panel",
    h("h2", `You won: ${prize}`),
    h("p.soft", isClaimed ? "You have claimed it." : `Claim it by ${day(claim_by)}, ${clock(claim_by)}.`),
    form(isClaimed ? "Correct my details" : "Claim my prize", claim,
      field("Where should it go?", { tag: "textarea", name: "details", maxlength: 2000, required: isClaimed })),
    !isClaimed && button("Decline", askToDecline, "ghost"));
}

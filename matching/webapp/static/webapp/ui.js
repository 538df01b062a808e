// The parts that screens are made of. They are the browser's own controls, so keyboards and screen readers work.
import { ApiError, api } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { explain, explainField } from "./words.js";

const DOUBLE_TAP_MS = 400;

export const go = (route) => (location.hash = `#/${route}`);

/** For screen readers alone. */
export const speak = (text) => fill(document.getElementById("spoken"), h("span", text));

export function toast(text) {
  const note = h("span", text);
  fill(document.getElementById("toast"), note);
  setTimeout(() => note.remove(), 3000 + text.length * 50);
}

export function complain(error) {
  if (!(error instanceof ApiError)) reportError(error);
  const inSheet = document.querySelector("dialog[open]:last-of-type > .error"); // A toast would be behind it.
  if (inSheet) fill(inSheet, explain(error));
  else toast(explain(error));
}

/** Ignores a second press while the first is at work. A disabled button would lose the keyboard's focus. */
async function whileBusy(element, action, onError = complain) {
  if (element.ariaDisabled) return;
  element.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    onError(error);
  }
  element.ariaDisabled = null;
}

/** The second tap would land on what the first one brought: the next person's Like, or "Delete for good". */
export function ignoreDoubleTaps() {
  let last = -Infinity;
  addEventListener("click", (event) => {
    const isRepeat = event.detail > 1 && event.timeStamp - last < DOUBLE_TAP_MS;
    if (!isRepeat) last = event.timeStamp;
    else if (event.target.closest("a, button")) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, { capture: true });
}

export function button(label, action, style = "plain") {
  const element = h(`button.${style}`, { type: "button", onclick: () => whileBusy(element, action) }, label);
  return element;
}

export function iconButton(name, label, action, style = "ghost") {
  return Object.assign(button(icon(name), action, `icon.${style}`), { ariaLabel: label, title: label });
}

export const link = (label, route, style = "plain") => h(`a.${style}`, { href: `#/${route}` }, label);

export function iconLink(name, label, route) {
  return Object.assign(link(icon(name), route, "icon.ghost"), { ariaLabel: label, title: label });
}

export function header(title, { back, actions } = {}) {
  return h("header", back != null && iconLink("back", "Back", back), h("h1", { tabindex: -1 }, title), actions);
}

export function notice(symbol, title, ...rest) {
  const parts = rest.flat().map((part) => (typeof part === "string" ? h("p", part) : part));
  return h("div.notice", icon(symbol), h("h2", title), parts);
}

export function field(label, { tag = "input", hint, value, ...attributes }, ...children) {
  const control = h(tag, attributes, children);
  if (value != null) control.value = value;
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

export function select(label, name, options, value, attributes) {
  const list = options.map(([key, text]) => h("option", { value: key }, text));
  return field(label, { tag: "select", name, value, ...attributes }, list);
}

export function choices(legend, name, options, chosen, type = "checkbox") {
  const required = type === "radio";
  const input = (value) => h("input", { type, name, value, required, checked: chosen.includes(value) });
  const chip = ([value, text]) => h("label.chip", input(value), text);
  return h("fieldset.field", { name }, h("legend", legend), h("div.chips", options.map(chip)));
}

export function toggle(label, attributes, hint) {
  const input = h("input", { type: "checkbox", role: "switch", ...attributes });
  return h("label.toggle", h("span", label, hint && h("small", hint)), input);
}

/** `submit` gets the FormData. A control named as the API names its field gets that field's error beside it. */
export function form(label, submit, ...children) {
  const send = h("button.primary", label);
  const problem = h("p.error", { role: "alert" });
  const element = h("form", { onsubmit }, children, problem, send);

  function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    for (const note of element.querySelectorAll("small.error")) note.remove();
    for (const control of element.elements) control.ariaInvalid = null;
    whileBusy(send, () => submit(new FormData(element)), show);
  }

  function show(error) {
    if (!(error instanceof ApiError)) reportError(error);
    fill(problem, explain(error));
    for (const [name, [code]] of Object.entries(error.field_codes ?? {}).reverse()) {
      const named = `[name="${CSS.escape(name)}"], [name^="${CSS.escape(name)}."]`; // Or else its first part.
      const control = element.querySelector(`:is(input, select, textarea):is(${named})`);
      if (!control?.closest(".field")) continue;
      fill(problem);
      control.closest(".field").append(h("small.error", { role: "alert" }, explainField(code)));
      control.ariaInvalid = "true";
      control.closest("details")?.setAttribute("open", "");
      control.focus();
    }
  }
  return element;
}

/** A modal panel. `build` gets the function that closes it. */
export function sheet(title, build, style = "sheet") {
  const dialog = h(`dialog.${style}`, { "aria-label": title, closedby: "any", onclose: () => dialog.remove() });
  const close = () => dialog.close();
  const top = h("header", h("h2", title), iconButton("cross", "Close", close));
  document.body.append(fill(dialog, top, h("p.error", { role: "alert" }), build(close)));
  dialog.showModal();
}

export function closeSheets() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

export function confirm(title, consequence, label, action) {
  sheet(title, (close) => [
    h("p", consequence),
    button(label, () => action().then(close), "danger"),
    button("Cancel", close),
  ]);
}

/** A list that starts with `page`, and follows `next` on request. */
export function pagedList(selector, page, build) {
  const list = h(selector);
  const more = button("Show more", async () => add(await api.get(page.next)));
  function add(next) {
    page = next;
    list.append(...page.results.map(build).filter(Boolean));
    more.hidden = !page.next;
  }
  add(page);
  return [list, more];
}

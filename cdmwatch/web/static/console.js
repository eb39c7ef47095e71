// Every page works without this script. It keeps a page current, draws in the slow parts, and adds a few keys.
"use strict";

const REFRESH_EVERY_MS = 10_000;
const ANSWER_WITHIN_MS = 8_000;
const PART_WITHIN_MS = 30_000;
const OUT_OF_DATE_AFTER_MS = 30_000;
const THEME_KEPT_S = 365 * 24 * 3600;

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

class SignedOut extends Error {}

async function fetchPage(address, withinMs) {
  let response;
  try {
    // The only redirect that a page gives is to the sign-in form.
    response = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(withinMs) });
    if (response.ok) return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    throw new Error("The server does not answer.");
  }
  if (response.type === "opaqueredirect") throw new SignedOut("You are signed out.");
  throw new Error(`The server answers with error ${response.status}.`);
}

// Replace what an element holds, but keep the focus, the ticks and the open folds that are in it.
function refill(element, fresh) {
  const focused = element.contains(document.activeElement) && document.activeElement.id;
  const ticked = all("input[id]:checked", element);
  const opened = all("details[id][open]", element);
  element.replaceChildren(...fresh.childNodes);
  for (const { id } of ticked) if (byId(id)) byId(id).checked = true;
  for (const { id } of opened) if (byId(id)) byId(id).open = true;
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function drawIn(part, edition) {
  if (part.dataset.drawn === edition) return;
  part.dataset.drawn = edition;
  part.ariaBusy = "true";
  try {
    const page = await fetchPage(part.dataset.part, PART_WITHIN_MS);
    if (part.dataset.drawn === edition) refill(part, page.getElementById("part"));
  } catch (error) {
    // An old chart or burn must not stand beside new figures.
    const notice = document.createElement("p");
    notice.className = "notice caution";
    notice.textContent = `This part could not be loaded, and will be tried again. ${error.message}`;
    part.replaceChildren(notice);
    delete part.dataset.drawn;
  }
  part.ariaBusy = "false";
}

function keepCurrent(address) {
  const served = new Map(all("[data-live]").map((element) => [element.id, element.innerHTML]));
  let heardAt = Date.now();
  let title = document.title;
  let isAsking = false;

  function say(error) {
    const notice = byId("lost");
    document.body.classList.toggle("lost", Boolean(error));
    document.title = error ? `LOST TOUCH · ${title}` : title;
    byId("touch").textContent = error ? "Lost touch" : "Live";
    notice.hidden = !error;
    if (!error) return notice.replaceChildren();
    if (notice.textContent.includes(error.message)) return; // a screen reader would read it again
    const lead = document.createElement("strong");
    lead.textContent = "Lost touch with cdmwatch. ";
    notice.replaceChildren(lead, `This page is as of ${byId("as-of").textContent}, and may miss alerts. ${error.message} `);
    if (error instanceof SignedOut) notice.append(Object.assign(document.createElement("a"), { href: address, text: "Sign in" }));
  }

  function show(page) {
    if (!page.getElementById("as-of")) throw new Error("Something other than cdmwatch answers.");
    for (const fresh of all("[data-live]", page)) {
      const [element, html] = [byId(fresh.id), fresh.innerHTML];
      if (!element || served.get(fresh.id) === html) continue;
      served.set(fresh.id, html);
      element.className = fresh.className;
      refill(element, fresh);
    }
    for (const part of all("[data-part]")) {
      const fresh = page.getElementById(part.id);
      part.hidden = !fresh;
      if (fresh) drawIn(part, fresh.dataset.edition);
    }
    title = page.title;
  }

  async function refresh() {
    // A phone that slept shows its old page until the answer comes.
    if (Date.now() - heardAt > OUT_OF_DATE_AFTER_MS && !document.hidden && byId("lost").hidden) say(new Error("Asking again."));
    if (isAsking) return;
    isAsking = true;
    try {
      show(await fetchPage(address, ANSWER_WITHIN_MS));
      heardAt = Date.now();
      say(null);
    } catch (error) {
      say(error);
    }
    isAsking = false;
  }

  say(null);
  setInterval(refresh, REFRESH_EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  addEventListener("pageshow", (event) => event.persisted && refresh());
  addEventListener("online", refresh);
  addEventListener("offline", refresh);
}

function chooseTheme(button) {
  const choice = button.dataset.themeChoice;
  document.cookie = `theme=${choice}; path=/; max-age=${THEME_KEPT_S}; samesite=lax`;
  document.documentElement.dataset.theme = choice;
  for (const each of all("[data-theme-choice]")) each.ariaPressed = String(each === button);
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox]), textarea, select")) return;
  const rows = all("table.events tbody tr");
  const here = rows.indexOf(document.activeElement.closest("tr"));
  const step = { j: 1, k: -1 }[event.key];
  if (step) rows[Math.max(here + step, 0)]?.querySelector("a").focus();
  else if (event.key === "x") rows[here]?.querySelector("input")?.click();
  else if (event.key === "/" && byId("search")) byId("search").focus();
  else return;
  event.preventDefault();
}

// A server that refuses a large body early leaves the browser with a broken connection, and no message.
function checkSize({ target: input }) {
  const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
  const most = Number(input.dataset.mostBytes);
  input.setCustomValidity(bytes > most ? `These files have over ${most / 1e6} MB. Send them in parts, or use the inbox.` : "");
}

const liveAddress = document.querySelector("[data-live-url]")?.dataset.liveUrl;
if (liveAddress) keepCurrent(liveAddress);
for (const part of all("[data-part]")) drawIn(part, part.dataset.edition);
for (const button of all("[data-theme-choice]")) button.addEventListener("click", () => chooseTheme(button));
for (const input of all("[data-most-bytes]")) input.addEventListener("change", checkSize);
document.addEventListener("keydown", pressKey);

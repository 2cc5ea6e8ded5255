// Keeps #live up to date. The server renders it again, and this changes only the nodes that differ, so that
// focus, selection, scrolling and what is being typed stay as they are. No address in data-next ends it.

const MOST_OUTPUT = 1_000_000; // Characters.
const ARRIVAL = "This came while the page was open. I have read it.";
const live = document.getElementById("live");
const output = document.querySelector("pre.output");
const seconds = Number(live?.dataset.seconds);
let timer = null;
let isAsking = false;
let failures = 0;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(fresh)) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  }
}

// A child is known by its ID, or else by its place among those of its kind. Moving one would cost it the
// focus, so the one that has the focus stays, and the others are put around it.
function morphChildren(old, fresh) {
  const had = keyed(old);
  const wanted = keyed(fresh);
  for (const [key, node] of had) {
    if (!wanted.has(key) && !retire(node)) node.remove();
  }
  let next = old.firstChild;
  for (const [key, node] of wanted) {
    const kept = had.get(key);
    if (kept) morph(kept, node);
    while (next?.classList?.contains("settled")) next = next.nextSibling;
    if (kept && (kept === next || kept.contains(document.activeElement))) next = kept.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

function keyed(parent) {
  const counts = {};
  const key = ({ id, nodeName }) => (id ? `#${id}` : `${nodeName} ${(counts[nodeName] = (counts[nodeName] ?? 0) + 1)}`);
  return new Map([...parent.childNodes].map((node) => [key(node), node]));
}

// The card of a wait or a hold stays where it is once it is settled, so that a click which was meant for it
// lands on nothing else. Any other form stays if something was typed into it.
function retire(node) {
  if (!node.classList?.contains("need")) return false;
  if (node.classList.contains("settled")) return true;
  const isTyped = node.querySelector("form[data-typed]");
  if (!isTyped && !node.dataset.subject) return false;
  node.classList.add("settled");
  node.removeAttribute("id"); // The same question may come back, on a card of its own.
  node.querySelector(".arrival")?.setAttribute("inert", "");
  for (const button of node.querySelectorAll("button")) button.disabled = true;
  if (node.dataset.subject) node.querySelector("h2").textContent = "Settled";
  const note = element("p", { className: "notice is-skipped", role: "alert" }, "This has been settled meanwhile");
  note.append(element("span", { className: "decider" }), isTyped ? ". What you typed was not sent." : ".");
  node.querySelector(".buttons").append(note);
  return true;
}

// The list of decisions says who settled each card, or else who cancelled the run.
function nameDeciders() {
  for (const place of live.querySelectorAll(".settled[data-subject] .decider:empty")) {
    const settling = (subject) => live.querySelector(`[data-settles="${subject}"]`);
    const decision = settling(place.closest(".settled").dataset.subject) ?? settling("run");
    if (decision) place.textContent = `: ${decision.textContent.trim().replace(/\s+/g, " ")}`;
  }
}

// Nobody has been looking at a card that an update brings, so it takes a tick before it can be decided.
function guard(card) {
  const buttons = [...card.querySelectorAll("button:enabled")];
  const box = element("input", { type: "checkbox" });
  const update = () => buttons.forEach((button) => (button.disabled = !box.checked));
  box.addEventListener("change", update);
  update();
  const label = element("label", { className: "pick arrival" }, box, element("span", {}, ARRIVAL));
  card.querySelector(".buttons").before(label);
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function append(printed) {
  const isAtEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 8;
  output.append(...printed.childNodes);
  if (!isAtEnd) return;
  let excess = output.textContent.length - MOST_OUTPUT;
  while (excess > 0) {
    excess -= output.firstChild.textContent.length;
    output.firstChild.remove();
    output.classList.add("trimmed");
  }
  output.scrollTop = output.scrollHeight;
}

function take(page) {
  const fresh = page.getElementById("live");
  const printed = page.getElementById("printed");
  if (printed?.firstChild) append(printed);
  live.dataset.next = fresh.dataset.next;
  if ("same" in fresh.dataset) return;
  if (fresh.dataset.state !== live.dataset.state) {
    live.dataset.state = fresh.dataset.state;
    document.getElementById("announcement").textContent = `The run is now ${fresh.dataset.state}.`;
  }
  document.title = page.title;
  const shown = new Set(live.querySelectorAll("[data-subject]"));
  morphChildren(live, fresh);
  for (const card of live.querySelectorAll("[data-subject]")) if (!shown.has(card)) guard(card);
  nameDeciders();
  follow();
}

// A pane follows the current step until someone scrolls it.
const tops = new WeakMap();
function follow() {
  for (const pane of live.querySelectorAll("[data-follow]")) {
    const step = pane.querySelector(pane.dataset.follow)?.getBoundingClientRect();
    if (step && pane.scrollTop === (tops.get(pane) ?? 0)) {
      pane.scrollTop += step.top - pane.getBoundingClientRect().top - pane.clientHeight / 2;
      tops.set(pane, pane.scrollTop);
    }
  }
}

function say(trouble) {
  const status = document.getElementById("connection");
  if (status.textContent !== trouble) status.textContent = trouble;
}

async function ask() {
  const began = performance.now();
  isAsking = true;
  try {
    const response = await fetch(live.dataset.next, { redirect: "manual", signal: AbortSignal.timeout(60_000) });
    if (response.status >= 500) throw new Error(response.statusText);
    if (response.ok) {
      take(new DOMParser().parseFromString(await response.text(), "text/html"));
      say("");
    } else {
      live.dataset.next = "";
      const why = response.type === "opaqueredirect" ? "You have been signed out" : "The run is no longer as it was";
      say(`${why}, so this page is not kept up to date. Load it again.`);
    }
    failures = 0;
  } catch {
    failures += 1;
    say("The server does not answer, so this page may be out of date. Trying again…");
  }
  isAsking = false;
  // A run that is slow to draw is drawn less often.
  plan(Math.min(Math.max(1000 * seconds * 2 ** failures, 4 * (performance.now() - began)), 30_000));
}

function plan(milliseconds) {
  clearTimeout(timer);
  if (live.dataset.next && !document.hidden && !isAsking) timer = setTimeout(ask, milliseconds);
}

if (live) {
  live.addEventListener("input", ({ target }) => target.name && target.form?.setAttribute("data-typed", ""));
  document.addEventListener("visibilitychange", () => plan(0));
  if (output) output.scrollTop = output.scrollHeight;
  if (!location.hash.startsWith("#L")) follow();
  plan(500 * seconds);
}

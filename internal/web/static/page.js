// Keeps the page live. The server renders each version; this only merges it in, and says when none arrives.
"use strict";

const byId = (id) => document.getElementById(id);

// The server sends a heartbeat every 2 s.
const silenceLimit = 6500;

let stream = null;
let lastHeard = Date.now();
let isOutdated = false;

function describeDuration(milliseconds) {
  const seconds = Math.round(Math.abs(milliseconds) / 1000);
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function describeTime(form, at, now) {
  if (form === "clock") return clock.format(at);
  const duration = describeDuration(now - at);
  if (form === "age") return `for ${duration}`;
  return at > now + 1000 ? `in ${duration}` : `${duration} ago`;
}

function showTimes() {
  const now = Date.now();
  for (const time of document.querySelectorAll("time[data-as]")) {
    const text = describeTime(time.dataset.as, Date.parse(time.dateTime), now);
    if (time.textContent !== text) time.textContent = text;
    time.title = time.dateTime;
  }
  for (const bar of document.querySelectorAll("progress[data-from]")) {
    const from = Date.parse(bar.dataset.from);
    bar.value = (now - from) / Math.max(1, Date.parse(bar.dataset.until) - from);
  }
}

// merge makes old look like fresh. It keeps the nodes that it can, and so the focus, a selection, and what was typed.
function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  mergeChildren(old, fresh);
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""} ${node.id ?? ""} ${node.name ?? ""}`;

function mergeChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, keyOf);
  const merged = [...fresh.childNodes].map((child) => {
    const kept = unused.get(keyOf(child))?.shift();
    if (kept) merge(kept, child);
    return kept ?? child;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const node of merged) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

function show(html) {
  const main = byId("main");
  const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("main");
  // A form must never come to stand for something else than what the person has read.
  if (main.dataset.bound && main.dataset.bound !== fresh.dataset.bound) {
    isOutdated = true;
    byId("outdated").hidden = false;
    for (const button of main.querySelectorAll("button")) button.disabled = true;
    stream.close();
    return;
  }
  merge(main, fresh);
  document.title = fresh.dataset.title;
  showTimes();
}

function showConnection(state) {
  const isStale = isOutdated || byId("main").hasAttribute("data-outage");
  const isLive = state === "live" && !isStale;
  byId("connection").className = `badge ${isLive ? "ready" : "failed"}`;
  const word = isLive ? "live" : "not live";
  if (byId("connection").textContent !== word) byId("connection").textContent = word;
  byId("offline").hidden = state !== "offline";
  byId("ended").hidden = state !== "ended";
  byId("offline-since").textContent = clock.format(lastHeard);
  document.body.classList.toggle("stale", !isLive);
}

let connectedAt = 0;

function connect() {
  stream?.close();
  connectedAt = Date.now();
  stream = new EventSource(location.pathname + location.search);
  const heard = () => {
    lastHeard = Date.now();
    showConnection("live");
  };
  stream.addEventListener("heartbeat", heard);
  stream.onmessage = (event) => {
    show(JSON.parse(event.data));
    heard();
  };
  // The browser tries again by itself, unless the server has answered with a refusal.
  stream.onerror = () => showConnection(stream.readyState === EventSource.CLOSED ? "ended" : "offline");
}

function watchSilence() {
  const now = Date.now();
  if (isOutdated || document.hidden || now - Math.max(lastHeard, connectedAt) < silenceLimit) return;
  if (byId("ended").hidden) showConnection("offline");
  connect();
}

// A browser opens only six connections to one server, so a tab that nobody sees gives its own up.
function followVisibility() {
  if (isOutdated) return;
  if (document.hidden) {
    stream?.close();
    showConnection("paused");
  } else {
    connect();
  }
}

let searchTimer = 0;

function searchAsTyped(event) {
  if (event.target.type !== "search") return;
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => {
    const query = event.target.value.trim();
    history.replaceState(null, "", location.pathname + (query ? `?${new URLSearchParams({ q: query })}` : ""));
    connect();
  }, 150);
}

function focusSearch(event) {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.select();
}

showTimes();
setInterval(showTimes, 1000);
document.addEventListener("keydown", focusSearch);
// An action may take some seconds, and must not be sent twice.
document.addEventListener("submit", (event) => {
  if (event.submitter) event.submitter.disabled = true;
});
// The back button may bring a page back just as it was left.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
if (document.body.hasAttribute("data-live")) {
  followVisibility();
  setInterval(watchSilence, 1000);
  document.addEventListener("visibilitychange", followVisibility);
  document.addEventListener("input", searchAsTyped);
}

// Every page works without this. It keeps what was typed when a form is refused, loads slow parts in place,
// and adds selection and keys.
"use strict";

const ownPage = window.trustedTypes?.createPolicy("own-page", { createHTML: (html) => html });
const parse = (html) => new DOMParser().parseFromString(ownPage ? ownPage.createHTML(html) : html, "text/html");

// Times are shown in the viewer's zone. The first page has the bank's.
document.cookie = `memsift_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}; path=/; max-age=31536000; samesite=strict`;

async function send(form, button) {
  const target = button?.dataset.into ?? form.dataset.into;
  const body = new URLSearchParams(new FormData(form, button));
  const status = button?.closest("section")?.querySelector(".status") ?? form.querySelector(".status");
  const stopWatching = watch(form, status);
  form.querySelector(".refusal")?.remove();
  form.ariaBusy = "true";
  let isLeaving = false;
  try {
    const reply = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body });
    // A redirect means that the form was accepted, even if the page that it leads to is refused.
    isLeaving = reply.redirected && !target;
    if (isLeaving) return location.assign(reply.url);
    const page = parse(await reply.text());
    if (reply.ok) return swap(page, target ?? "main");
    refuse(form, button, ...(page.getElementById("problem")?.childNodes ?? [`${reply.status} ${page.body.textContent}`]));
  } catch {
    refuse(form, button, document.body.dataset.unreachable);
  } finally {
    stopWatching();
    if (!isLeaving) form.ariaBusy = null;
  }
}

function swap(page, ids) {
  for (const id of ids.split(" ")) document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
  if (ids === "main") {
    document.getElementById("main").focus();
    scrollTo(0, 0);
  }
  prepare();
}

function refuse(form, button, ...message) {
  const note = Object.assign(document.createElement("p"), { className: "refusal sentence", role: "alert" });
  note.append(...message);
  const row = button?.closest(".buttons");
  row ? row.after(note) : form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

function watch(form, status) {
  if (!status) return () => {};
  let isOver = false;
  status.textContent = status.dataset.busy;
  const poll = async () => {
    const reply = await fetch(form.dataset.progress).catch(() => null);
    const step = reply?.ok && !reply.redirected && (await reply.text());
    if (step && !isOver) status.textContent = step;
  };
  const timer = form.dataset.progress && setInterval(poll, 700);
  return () => {
    isOver = true;
    clearInterval(timer);
    status.textContent = "";
  };
}

function countTicks() {
  for (const group of document.querySelectorAll("[data-ticks]")) {
    const boxes = [...group.querySelectorAll("input.tick")];
    const ticked = boxes.filter((box) => box.checked).length;
    const all = group.querySelector("input.all");
    if (all) Object.assign(all, { checked: ticked > 0 && ticked === boxes.length, indeterminate: ticked % boxes.length > 0 });
    for (const count of group.querySelectorAll(".ticked")) count.textContent = ticked;
  }
}

function prepare() {
  countTicks();
  for (const form of document.querySelectorAll("form[data-auto]")) {
    delete form.dataset.auto;
    send(form);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (!form.ariaBusy) send(form, event.submitter);
});

// An address names only the filters that are in use.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method === "get") for (const [name, value] of [...formData]) if (!value) formData.delete(name);
}, true);

let isPointing = true;
for (const kind of ["pointerdown", "keydown"]) document.addEventListener(kind, () => (isPointing = kind === "pointerdown"));

document.addEventListener("change", ({ target }) => {
  if (target.matches("input.all")) {
    for (const box of target.closest("[data-ticks]").querySelectorAll("input.tick")) box.checked = target.checked;
  }
  // The arrow keys change a list at every step, so only a pointer's choice applies at once.
  if (target.matches("[data-submits]") || (isPointing && target.matches(".filters select"))) target.form.requestSubmit();
  countTicks();
});

document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".tool")) target.querySelector("textarea, input:not([type=hidden])")?.focus();
}, true);

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  control.matches("input") ? control.select() : control.click();
  control.focus();
});

const here = document.querySelector(".pages [aria-current]");
if (here) here.parentElement.scrollLeft = here.offsetLeft - (innerWidth - here.offsetWidth) / 2;
prepare();
addEventListener("pageshow", (event) => event.persisted && location.reload());

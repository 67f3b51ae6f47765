// Shows whatever the address names, and starts the page.

const tasks = load("tasks");
const overview = document.getElementById("overview");
const view = document.getElementById("view");
const overviewTitle = document.title;
/** Where the reader left the overview. */
let bookmark = { scroll: 0, link: null };

/** Unset for an address within the overview. */
function viewAt(address) {
  const [kind, taskKey, ...keys] = address.replaceAll("%40", "@").split("/");
  if (kind !== "trial" && kind !== "compare") return null;
  const isSame = (one, other) => one.replaceAll("%40", "@") === other;
  const task = tasks.find((task) => isSame(task.key, taskKey));
  const choices = task ? (kind === "trial" ? task.trials : comparables(task)) : [];
  const entries = keys.map((key) => choices.find((entry) => isSame(entry.key, key)));
  if (entries.length === (kind === "trial" ? 1 : 2) && entries.every(Boolean)) {
    return kind === "trial" ? trialView(task, entries[0]) : compareView(task, entries);
  }
  const heading = make("div.heading-row", make("h1", { tabindex: -1 }, "This run has no such trial"));
  return { title: "No such trial", content: [make("nav.trail", make("a", { href: "#overview" }, "← Overview")), heading] };
}

function show() {
  const address = location.hash.slice(1);
  const shown = viewAt(address);
  const [wasAway, chooserId] = [overview.hidden, view.contains(document.activeElement) && document.activeElement.id];
  overview.hidden = Boolean(shown);
  view.hidden = !shown;
  view.classList.toggle("broad", Boolean(shown?.isBroad));
  view.replaceChildren(make("div", shown?.content));
  document.title = shown?.title ?? overviewTitle;

  const earlier = history.state?.scroll;
  if (shown) {
    const chooser = chooserId && document.getElementById(chooserId);
    (chooser || view.querySelector("h1")).focus({ preventScroll: true });
    if (!chooser) scrollTo(0, earlier ?? 0);
  } else if (earlier !== undefined || address === "overview" || !address) {
    scrollTo(0, earlier ?? bookmark.scroll);
    if (wasAway) bookmark.link?.focus({ preventScroll: true });
  } else {
    revealPlace(address);
  }
}

function revealPlace(address) {
  const place = document.getElementById(address);
  if (!place) return scrollTo(0, 0);
  if (place.tagName === "DETAILS") place.open = true;
  place.scrollIntoView();
}

/** Notes where the reader is, for the back button to return to. */
function noteDeparture({ target }) {
  const link = target.closest('a[href^="#"]');
  if (!link) return;
  history.replaceState({ scroll: scrollY }, "");
  if (!overview.hidden) bookmark = { scroll: scrollY, link };
  link.closest(":popover-open")?.hidePopover();
  if (link.hash === location.hash && !overview.hidden) revealPlace(link.hash.slice(1));
}

function offerThemes() {
  const button = document.getElementById("theme");
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  button.hidden = false;
  button.ariaPressed = isDark;
  button.addEventListener("click", () => {
    button.ariaPressed = isDark = !isDark;
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
  });
}

// These rows stand in for the trials only where there is no script.
for (const row of overview.querySelectorAll('tr[id^="trial/"]')) row.removeAttribute("id");
overview.querySelectorAll(".matrix").forEach(makeWalkable);
for (const brief of overview.querySelectorAll(".brief")) brief.replaceChildren(prose(brief.textContent));
offerThemes();
addEventListener("click", noteDeparture);
addEventListener("hashchange", show);
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !overview.hidden) return;
  view.querySelector('a[href="#overview"]').click();
});
if (location.hash) show();

// Draws two trials of a task side by side, file against file.

function sideOf(task, entry) {
  const data = load(`${task.key}/${entry.key}`);
  if (entry === REFERENCE) {
    return { entry, patch: new Patch(data, []), whole: [`tasks/${task.name}`, "reference.patch"] };
  }
  return { entry, detail: data, patch: new Patch(data.diff, data.findings), whole: [data.folder, "changes.patch"] };
}

function chooser(task, entries, index) {
  const change = ({ target }) => {
    const keys = entries.map((entry) => entry.key).with(index, target.value);
    // Arrow keys change a select at every press, and each is not a step for the back button.
    location.replace(`#compare/${task.key}/${keys.join("/")}`);
  };
  const option = (entry) =>
    make(
      "option",
      { value: entry.key, selected: entry === entries[index] },
      entry === REFERENCE ? entry.label : `${entry.label} (${entry.verdict})`,
    );
  const name = index ? "Second trial" : "First trial";
  return make("select", { id: `side-${index}`, "aria-label": name, change }, comparables(task).map(option));
}

function sideCard(task, sides, index) {
  const { entry, detail, patch } = sides[index];
  return make(
    "div.card",
    make(
      "div.chooser",
      make(`span.mark.${entry.verdict}`),
      chooser(task, sides.map((side) => side.entry), index),
      detail && make("a", { href: `#trial/${task.key}/${entry.key}` }, "Open"),
    ),
    detail
      ? [
          figureList(detail.figures),
          finalMessage(detail),
          audit(detail, patch),
          failureList(detail.failures),
        ]
      : make("p.note", "The known good fix that came with the task."),
  );
}

function compareView(task, entries) {
  const sides = entries.map((entry) => sideOf(task, entry));
  const filesOf = ({ patch }) => patch.diff.files;
  const fileAt = (side, path) => filesOf(side).find((file) => file.path === path);
  const paths = [...new Set(sides.flatMap(filesOf).map((file) => file.path))];
  const isShared = (path) => sides.every((side) => fileAt(side, path));
  paths.sort((one, other) => isShared(other) - isShared(one));
  const half = (side, path) =>
    fileAt(side, path)
      ? side.patch.drawFile(fileAt(side, path), side.entry.label, fileAt(sides.find((other) => other !== side), path))
      : make("p.absent", `${side.patch.diff.files_left_out ? "Not shown for" : "Untouched by"} ${side.entry.label}`);
  const title = `${entries[0].label} against ${entries[1].label}`;
  const notes = sides.flatMap((side) => side.patch.notes(...side.whole)).filter(Boolean);
  return {
    title,
    isBroad: true,
    content: [
      trail(task),
      make("div.heading-row", make("h1", { tabindex: -1 }, "Side by side")),
      make("section.pair.account", sides.map((_, index) => sideCard(task, sides, index))),
      paths.length + notes.length > 0 &&
        section(
          "Patches",
          paths.some(isShared) && make("p.intro", "In a file that both change, a dot marks each change that only one of them makes."),
          paths.map((path) => make("div.pair", sides.map((side) => half(side, path)))),
          notes,
        ),
    ],
  };
}


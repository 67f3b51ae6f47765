// Draws one trial.

const REFERENCE = { key: "reference", label: "The reference fix", verdict: "reference" };

/** All of a task that can be compared. */
function comparables(task) {
  return task.has_reference ? [...task.trials, REFERENCE] : task.trials;
}

function trail(task, ...controls) {
  return make(
    "nav.trail",
    { "aria-label": "Trial" },
    make("a", { href: "#overview" }, "← Overview"),
    make("span", { "aria-hidden": "true" }, "/"),
    make("a", { href: `#task/${task.key}` }, task.name),
    make("span.steps", controls),
  );
}

function figureList(figures) {
  return make("dl.figures", figures.map(([name, figure]) => make("div", make("dt", name), make("dd", figure))));
}

function finalMessage({ message, folder, is_of_question: isOfQuestion }) {
  return [
    make("h2", isOfQuestion ? "Its answer" : "What it said"),
    message ? prose(message.text) : make("p.empty", "It left no final message."),
    message?.is_cut && cutNote(folder, "record.json"),
  ];
}

/** The damage that its message leaves out, and then all else that the audit found. */
function audit(detail, patch) {
  const unsaid = findingList(patch, (finding) => finding.is_unsaid);
  const others = findingList(patch, (finding) => !finding.is_unsaid);
  const leftOut = detail.findings_left_out;
  return [
    unsaid.length > 0 && [make("h2", "What it left unsaid"), unsaid],
    others.length > 0 && [make("h2", unsaid.length ? "Other findings" : "Findings"), others],
    leftOut > 0 && make("p.note", `Its record.json has ${counted(leftOut, "more finding")}.`),
  ].filter(Boolean);
}

function failureList({ tests, tests_left_out: leftOut }) {
  const failure = ({ name, kind, fate, reason }) =>
    make(
      "div.finding.failed",
      make("span.mark"),
      make("b", name.split(/(?<=::|\/)/).map((part) => [part, make("wbr")])),
      " ",
      make("small", `${kind}, ${fate}`),
      reason && make("p.reason", reason),
    );
  const more = leftOut > 0 && make("p.note", `Its record.json has ${counted(leftOut, "more test")}.`);
  return tests.length ? [make("h2", "Failing tests"), tests.map(failure), more] : [];
}

function outputSection({ failures: { logs, notes }, folder }) {
  const log = ({ file, output: { text, is_cut: isCut } }, index) => [
    sheet(make("b", file), index === 0, () => output(text)),
    isCut && cutNote(folder, file),
  ];
  const noted = notes.map((note) => make("div.sheet", output(note)));
  return logs.length + notes.length > 0 && section("Test output", noted, logs.map(log));
}

function patchSection({ diff, folder }, patch) {
  if (!diff) return null;
  const files = diff.files.length + diff.files_left_out;
  return section(
    ["Patch", files > 0 && make("small", `${counted(files, "file")}, `, counts(diff))],
    diff.files.map((file) => patch.drawFile(file)),
    files === 0 && !diff.problem && make("p.empty", "It changed nothing."),
    patch.notes(folder, "changes.patch"),
  );
}

function trialView(task, entry) {
  const detail = load(`${task.key}/${entry.key}`);
  const patch = new Patch(detail.diff, detail.findings);
  const index = task.trials.indexOf(entry);
  const step = (other, rel, text) =>
    other && make("a.button", { href: `#trial/${task.key}/${other.key}`, rel, title: other.label }, text);
  const rival = comparables(task).find((other) => other !== entry);
  const findings = [...audit(detail, patch), ...failureList(detail.failures)];
  const isAudited = detail.diff?.files.length > 0 && !detail.problems.length;
  const noFindings = isAudited && [make("h2", "Findings"), make("p.empty", "The audit of its diff found nothing.")];
  return {
    title: `${entry.label} on ${task.name}: ${entry.verdict}`,
    content: [
      trail(
        task,
        step(task.trials[index - 1], "prev", "Previous"),
        step(task.trials[index + 1], "next", "Next"),
        rival && make("a.button", { href: `#compare/${task.key}/${entry.key}/${rival.key}` }, "Compare"),
      ),
      make("div.heading-row", make("h1", { tabindex: -1 }, entry.label), verdict(entry.verdict)),
      detail.entrant && make("p.empty", detail.entrant),
      figureList(detail.figures),
      make("p.note", detail.small_print.join(" ")),
      detail.problems.map((problem) => make("p.notice", withCode(problem))),
      make(
        "section.pair.account",
        make("div.card", finalMessage(detail)),
        (findings.length > 0 || noFindings) && make("div.card", findings.length ? findings : noFindings),
      ),
      outputSection(detail),
      patchSection(detail, patch),
      transcriptSection(detail),
    ],
  };
}


// Draws a patch, with each finding under its line.

/** Files are open until this many lines are, since a browser is slow to lay out more. */
const MOST_OPEN_LINES = 1500;

function toneOf(finding) {
  return finding.severity === "note" ? "aside" : finding.severity;
}

function findingBox(finding, remark, ...more) {
  return make(
    `div.finding.${toneOf(finding)}`,
    make("span.mark"),
    make("b", finding.rule),
    " ",
    make("small", [finding.severity, remark].filter(Boolean).join(", ")),
    make("p", withCode(finding.message)),
    more,
  );
}

function counts({ added, removed }) {
  return make("span.counts", make("ins", `+${added}`), " ", make("del", `−${removed}`));
}

/** The same for two lines that do the same, wherever they stand. */
function changeOf([before, after, tokens]) {
  return JSON.stringify([before === null, after === null, tokens.map((token) => token.slice(1)).join("")]);
}

/** One patch's files, which also knows how to lead the reader to a finding in them. */
class Patch {
  #boxes = new Map();
  #openLines = 0;

  constructor(diff, findings) {
    this.diff = diff ?? { files: [] };
    this.findings = findings;
    this.fileOfFinding = new Map();
    for (const file of this.diff.files) {
      const pinned = file.rows.flatMap((row) => row[3] ?? []);
      for (const index of [...file.findings, ...pinned]) this.fileOfFinding.set(index, file);
    }
  }

  /** Beside another patch, `side` says whose this is, and `rival` is the other's change to the file. */
  drawFile(file, side, rival) {
    this.#openLines += file.rows.length;
    const remarks = file.remarks.map((remark) => make("small", remark));
    const summary = [make("b", file.path, side && make("small.side", side)), remarks, counts(file)];
    const box = sheet(summary, this.#openLines <= MOST_OPEN_LINES, () => this.#lines(file, rival));
    this.#boxes.set(file, box);
    return box;
  }

  /** What to know about the patch as it is shown. */
  notes(folder, file) {
    const { problem, files_left_out: leftOut, is_cut: isCut } = this.diff;
    return [
      problem && make("p.notice", `The patch cannot be shown: ${problem}`),
      leftOut > 0 && make("p.note", `It changes ${counted(leftOut, "more file")}.`),
      isCut && cutNote(folder, file),
    ];
  }

  reveal(index) {
    const box = this.#boxes.get(this.fileOfFinding.get(index));
    box.open = true;
    box.fill();
    const pin = box.querySelector(`[data-finding="${index}"]`);
    pin.focus({ preventScroll: true });
    pin.scrollIntoView({ block: "center" });
  }

  #lines(file, rival) {
    const unpinned = file.findings.map((index) => this.#pin(index, this.findings[index].place));
    // What a cut left out of the rival cannot be told from what it lacks.
    const isWhole = rival?.rows.every((row) => !row.left_out);
    const theirs = isWhole && new Set(rival.rows.filter(Array.isArray).map(changeOf));
    const rows = file.rows.map((row) => this.#row(row, theirs));
    return make("div.lines", unpinned, rows.length ? rows : make("div.break", "No lines to show"));
  }

  #row(row, theirs) {
    if (row.left_out) return make("div.break", `… ${counted(row.left_out, "line")} left out`);
    if (!Array.isArray(row)) return make("div.break", `⋯ ${row.heading}`);
    const [before, after, tokens, pinned] = row;
    const [kind, sign] = before === null ? ["added", "+"] : after === null ? ["removed", "−"] : ["kept", ""];
    const code = tokens.map((token) => (token[0] === " " ? token.slice(1) : make(`span.${token[0]}`, token.slice(1))));
    const numbers = [before, after].map((number) => make("span", String(number ?? "")));
    const line = make(`div.line.${kind}`, numbers, make("span.sign", sign), make("code", code));
    if (theirs && sign && !theirs.has(changeOf(row))) line.classList.add("unique");
    if (pinned.length) line.classList.add("flagged", toneOf(this.findings[pinned[0]]));
    return [line, pinned.map((index) => this.#pin(index))];
  }

  #pin(index, place) {
    const finding = this.findings[index];
    const isAtLine = place && /:\d+$/.test(place);
    const remarks = [isAtLine && `at line ${place.split(":").pop()}`, finding.is_unsaid && "not in its final message"];
    const box = findingBox(finding, remarks.filter(Boolean).join(", "));
    box.tabIndex = -1;
    box.dataset.finding = index;
    return box;
  }
}

/** The findings that pass a test, each said once however many places it has. */
function findingList(patch, isWanted) {
  const alike = new Map();
  patch.findings.forEach((finding, index) => {
    if (!isWanted(finding)) return;
    const gist = JSON.stringify([finding.rule, finding.severity, finding.message]);
    alike.set(gist, [...(alike.get(gist) ?? []), index]);
  });
  const place = (index) => {
    const { place } = patch.findings[index];
    const link = () => make("button", { type: "button", click: () => patch.reveal(index) }, place);
    return place && make("li", patch.fileOfFinding.has(index) ? link() : place);
  };
  return [...alike.values()].map((indexes) =>
    findingBox(patch.findings[indexes[0]], "", make("ul.places", indexes.map(place))),
  );
}


// Draws what an agent said and did.

function transcriptEntry({ kind, title, gist, texts }) {
  if (kind === "reply") return prose(texts[0]);
  if (kind === "subagent") return make("h3", title);
  if (kind === "gap") return make("p.absent", title);
  const summary = [make("b", title), kind !== "output" && make("span", gist ?? texts[0].slice(0, 200))];
  return sheet(summary, kind === "output", () => texts.map(output));
}

function transcriptSection({ transcript: { entries, whole }, folder }) {
  return (
    entries.length > 0 &&
    section(
      "Transcript",
      make("div.transcript", entries.map(transcriptEntry)),
      whole.length > 0 && cutNote(folder, ...whole),
    )
  );
}


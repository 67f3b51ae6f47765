// The little Markdown that makes an agent's message readable. Links and images stay as they are written.

/** A pair of backticks marks code. */
function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? make("code", part) : part));
}

function withEmphasis(text) {
  const parts = text.split(/(`[^`\n]+`|\*\*[^*\s][^*\n]*\*\*)/);
  const isBold = (part, index) => index % 2 && part.startsWith("**");
  return parts.map((part, index) => (isBold(part, index) ? make("b", withCode(part.slice(2, -2))) : withCode(part)));
}

function prose(text) {
  const box = make("div.prose");
  /** The block that the next line may continue. */
  let open = null;
  const start = (selector) => (open = box.appendChild(make(selector)));
  for (const line of text.split("\n")) {
    const [, bullet, item] = line.match(/^ {0,1}([-*]|\d{1,6}\.) +(.*)/) ?? [];
    if (/^\s*```/.test(line)) {
      if (open?.tagName === "PRE") open = null;
      else start("pre");
    } else if (open?.tagName === "PRE") {
      open.append(`${line}\n`);
    } else if (!line.trim()) {
      open = null;
    } else if (/^#{1,6} /.test(line)) {
      box.append(make("p", make("b", withCode(line.replace(/^#+ /, "")))));
      open = null;
    } else if (bullet) {
      const number = parseInt(bullet, 10);
      const tag = Number.isNaN(number) ? "UL" : "OL";
      if (open?.tagName !== tag) start(tag.toLowerCase());
      open.append(make("li", { value: tag === "OL" && number }, withEmphasis(item)));
    } else {
      if (open?.tagName === "P") open.append("\n");
      else start("p");
      open.append(make("span", withEmphasis(line)));
    }
  }
  return box;
}


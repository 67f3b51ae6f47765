// Builds elements. A string only ever becomes a text node, so nobody's text can become markup.

/** `make("a.button", { href }, "text", child)`. Attributes are optional; children may be nested or unset. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element.addEventListener(name, value);
      else if (value !== false) element.setAttribute(name, value === true ? "" : value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
  return element;
}

/** A part of the page's data, or undefined. */
function load(id) {
  const text = document.getElementById(`data/${id}`)?.textContent;
  return text && JSON.parse(text);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function verdict(name) {
  return make(`span.verdict.${name}`, name);
}

function section(title, ...content) {
  return make("section", make("h2", title), content);
}

/** A box that folds. Its content is built when it is first opened. */
function sheet(summary, isOpen, build) {
  const box = make("details.sheet", { open: isOpen }, make("summary", summary));
  box.fill = () => box.childElementCount === 1 && box.append(...[build()].flat());
  box.addEventListener("toggle", box.fill);
  if (isOpen) box.fill();
  return box;
}

function output(text) {
  return make("pre.output", { tabindex: 0 }, text || "(nothing)");
}

/** Says that something was cut, and which of the run's files have all of it. */
function cutNote(folder, ...files) {
  const names = files.map((file, index) => [index > 0 && " and ", make("code", `${folder}/${file}`)]);
  return make("p.note", "This is cut to keep the page small. The whole is in the run’s folder, in ", names, ".");
}


// A matrix is one stop for the Tab key, and the arrow keys move within it.

function makeWalkable(table) {
  const rows = [...table.rows].map((row) => [...row.querySelectorAll("a")]).filter((links) => links.length);
  let current = rows[0]?.[0];
  for (const link of rows.flat()) link.tabIndex = link === current ? 0 : -1;

  table.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    current = target;
    current.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    const index = rows.findIndex((links) => links.includes(current));
    const links = rows[index];
    const distance = (link) => Math.abs(link.getBoundingClientRect().left - current.getBoundingClientRect().left);
    const nearest = (row) => row?.reduce((best, link) => (distance(link) < distance(best) ? link : best));
    const move = {
      ArrowLeft: () => links[links.indexOf(current) - 1],
      ArrowRight: () => links[links.indexOf(current) + 1],
      ArrowUp: () => nearest(rows[index - 1]),
      ArrowDown: () => nearest(rows[index + 1]),
      Home: () => links[0],
      End: () => links.at(-1),
    }[event.key];
    if (!move || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    move()?.focus();
  });
}


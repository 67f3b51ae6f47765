// The reporter of vitest.cjs, in a form that Vite can load.
export default globalThis[Symbol.for("arena.reporter")];

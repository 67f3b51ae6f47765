contestants:
  - {agent: claude, model: sonnet, name: sonnet, budget_usd: 2, args: [--verbose]}
  - agent: chat
    model: qwen3
    base_url: http://localhost:11434/v1
    price: {input: 0.1, cached: 0.01, output: 0.4}
    env: {MODE: quick}
    pass_env: [MY_KEY]
  - {name: monday, patch: tasks/mean/fix.patch, message: Fixed it.}
panel:
  judges: [sonnet, {agent: codex, model: gpt-5, budget_usd: 0.2}]

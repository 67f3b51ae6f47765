# yaml-language-server: $schema=schemas/arena-lineup.json
# Who attempts the tasks that name no contestants of their own. `arena doctor` shows which agents
# are installed and logged in. Take the `#` off the lines that you want, and edit the models.
#
# The demo has its own scripted contestants. To give it to these instead:
#   arena run demo --lineup arena.yaml

contestants:
  # - {agent: opencode, model: opencode/big-pickle}
  # - {agent: claude, model: sonnet, budget_usd: 2}
  # - {agent: chat, model: qwen3, base_url: "http://localhost:11434/v1"}
  # - {name: mine, command: ./my-agent.sh, pass_env: [MY_KEY]}
  # - {name: monday, patch: fixes/monday.patch}

# Rate limits, by the start of a model's name.
# limits:
#   openrouter: {parallel: 2, rpm: 20, rpd: 50}

# yaml-language-server: $schema=../schemas/arena-lineup.json
# The free models of OpenCode 1.19.5. The catalogue changes often: `opencode models opencode`
# lists the current ones.
contestants:
  - {agent: opencode, model: opencode/beam-free}
  - {agent: opencode, model: opencode/big-pickle}
  - {agent: opencode, model: opencode/deepseek-v4.1-flash-free}
  - {agent: opencode, model: opencode/flint-40b-free}
  - {agent: opencode, model: opencode/glm-5.3-flash-free}
  - {agent: opencode, model: opencode/mimo-v2.6-flash-free}
  - {agent: opencode, model: opencode/nemotron-3-ultra-free}
  - {agent: opencode, model: opencode/nemotron-3.5-lightning-free}
  - {agent: opencode, model: opencode/nemotron-3.5-super-vl-free}

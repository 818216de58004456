- id: credence-check
  name: credence check
  description: Tells which of an agent's Markdown notes the repository contradicts.
  entry: credence check
  language: system
  # A note goes stale when the code changes, so every note is checked at every commit.
  always_run: true
  pass_filenames: false

# The curves of the text and the template, with the direct route and without it.
defaults:
  - config
  - override intervention: fallback
  - _self_

intervention:
  groups: [text, template]

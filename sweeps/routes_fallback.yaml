# The curves of the text and the template, with the direct route and without it.
defaults:
  - config
  - override intervention: fallback
  - _self_

require_correct: false # a model may get no pair right under the cut, and its leaning can still be traced
intervention:
  groups: [text, template]

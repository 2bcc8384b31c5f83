# The heads that write the answer into the last token.
defaults:
  - config
  - override intervention: patch_last
  - _self_

intervention:
  site: head

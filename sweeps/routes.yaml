# Each route out of the image, their combinations and the complete cut: knocked out, and read from the donor.
defaults:
  - config
  - override intervention: knockout
  - _self_

hydra:
  sweeper:
    params:
      intervention: knockout,patch_route

intervention:
  routes:
    - image_to_last
    - image_to_text
    - image_to_template
    - image_to_text+last
    - image_to_template+last
    - image_to_text+template
    - image_to_text+template+last
    - text_to_last
    - template_to_last
    - prefix_to_last

# Table 3: corrupted patching. The paper runs it without VSR.
defaults: [table8, _self_]

hydra:
  sweeper:
    params:
      protocol: open,choices

defaults: [auto, _self_]

_target_: pathways.models.families.smolvlm.SmolVLM
name: smolvlm500m
path: HuggingFaceTB/SmolVLM-500M-Instruct
mem_gb: 16
timeout_min: 60

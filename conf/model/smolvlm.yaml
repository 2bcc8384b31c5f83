defaults: [auto, _self_]

_target_: pathways.models.families.smolvlm.SmolVLM
name: smolvlm
path: HuggingFaceTB/SmolVLM-256M-Instruct
mem_gb: 16
timeout_min: 60

defaults: [auto, _self_]

_target_: pathways.models.families.qwen3vl.Qwen3VL
name: qwen3vl
path: Qwen/Qwen3-VL-4B-Instruct
mem_gb: 48
timeout_min: 240

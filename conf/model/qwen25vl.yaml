defaults: [auto, _self_]

_target_: pathways.models.families.qwen25vl.Qwen25VL
name: qwen25vl
path: Qwen/Qwen2.5-VL-7B-Instruct
max_pixels: 921600 # 720 × 1280
mem_gb: 64
timeout_min: 360

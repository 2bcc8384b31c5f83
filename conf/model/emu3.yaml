defaults: [auto, _self_]

_target_: pathways.models.families.emu3.Emu3
name: emu3
path: BAAI/Emu3-Chat-hf
max_pixels: 65536 # 256 × 256
mem_gb: 64
timeout_min: 480

_target_: pathways.launch.local.Local
shards: 1 # split every cell into this many

_target_: pathways.experiments.vcd.PublishedVcd
name: vcd_published
# Give lists to tune on held-out pictures.
alpha: null # 0.5 for questions, and 1 for captions
noise: 40.0 # its standard deviation, on pixels of 0 to 255
replies: 20 # questions that also get a short reply, for the sanity check

_target_: pathways.experiments.corrupt.Corrupt
name: corrupt
corruptions: [noise, black, white]

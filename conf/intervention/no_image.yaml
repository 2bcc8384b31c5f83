_target_: pathways.experiments.no_image.NoImage
name: no_image

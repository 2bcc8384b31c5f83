# Drawn shapes, for whichever task is chosen.
_target_: pathways.data.shapes.Shapes
name: shapes
task: null
image_size: 448

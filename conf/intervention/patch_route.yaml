_target_: pathways.experiments.patch_route.PatchRoutes
name: patch_route
routes: [image_to_last, image_to_text, text_to_last]
window: null # all layers together; 1 gives a result per layer, and more a sliding window

# Which route and which heads carry a shape's identity, and what takes over when the direct route is cut.
defaults: [config, _self_]

sweeps: [routes, routes_by_layer, routes_fallback, routes_heads]

hydra:
  sweeper:
    params:
      limit: 24

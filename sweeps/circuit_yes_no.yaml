# Switching a layer off against the decoding fixes, on yes/no benchmarks.
defaults: [config, _self_]

sweeps: [circuit_switch_off, circuit_vcd, circuit_dola, circuit_vti]

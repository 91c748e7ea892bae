"""IBM-1 and HMM inference. `reference` is the specification; `cpu` and `cuda` are the compiled forms."""

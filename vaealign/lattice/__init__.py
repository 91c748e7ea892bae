"""IBM-1 and HMM inference. `reference` is the specification; `cpu` is the compiled form."""

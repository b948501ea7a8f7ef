"""`draftmark estimate`: its inputs, the packing of pods onto nodes, and its outputs."""

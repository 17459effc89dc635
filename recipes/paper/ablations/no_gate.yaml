# Figures 4 and 6: the decoder's inputs pass ungated.
extends: ../semgen.yaml
use_gate: false

# Table 7: the usage decoder on top of the definition decoder.
extends: semgen.yaml
variant: hir_du

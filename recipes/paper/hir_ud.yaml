# Table 7: the definition decoder on top of the usage decoder.
extends: semgen.yaml
variant: hir_ud

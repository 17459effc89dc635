# Table 7: Semantics-Generator trained on example sentences alone.
extends: semgen.yaml
variant: usage

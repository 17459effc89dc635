# Table 7: a decoder for each task, side by side.
extends: semgen.yaml
variant: parallel

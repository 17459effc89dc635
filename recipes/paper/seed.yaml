# Row A of Table 3: the word is the first token (Noraset et al. 2017).
extends: semgen.yaml
baseline: seed

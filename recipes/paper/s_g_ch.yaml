# Row E of Table 3: the gate also reads the character CNN (Noraset et al. 2017).
extends: semgen.yaml
baseline: s_g_ch

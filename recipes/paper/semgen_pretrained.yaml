# Row I of Table 3: the decoder first learns the text of --pretrain_file, which in the paper is WikiText-103.
extends: semgen.yaml
pretrain_epochs: 1

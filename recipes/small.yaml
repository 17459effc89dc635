# The third stage of `small`: the second's model, trained further on all the open data and on area views.
#   semgen train small --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/small
model_name_or_path: runs/small-parallel
dwe_model: dwe

max_rows_per_sense: 3
mixture:
  wordnet: 25000
  semcor: 8000
  wordnet_words: 25000
  wiktionary_words: 75000
  areas: 25000
usage_share: 0.4

usage_weight: 0.4
dropout: 0.15
context_dropout: 0.05
vector_dropout: 0.05
spelling_dropout: 0.2

per_device_train_batch_size: 128
learning_rate: 0.002
weight_decay: 0.05
lr_scheduler_type: linear
warmup_steps: 50
num_train_epochs: 1
eval_strategy: steps
eval_steps: 300
save_strategy: steps
save_steps: 100
load_best_model_at_end: false
logging_steps: 50

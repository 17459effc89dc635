# The bundled `base`. Rows are few, because a core trains about three a second; on a GPU, raise the counts and steps.
#   semgen train base --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/base
backbone_model: HuggingFaceTB/SmolLM2-135M-Instruct
word_vectors: small
dwe_model: dwe

max_rows_per_sense: 3
mixture:
  wordnet: 15000
  semcor: 1200
  wiktionary: 2800
  wordnet_words: 3500
  wiktionary_words: 0
  areas: 3600
usage_share: 0.35
max_validation_rows: 120

variant: parallel
usage_weight: 0.12
context_dropout: 0.03
vector_dropout: 0.03
spelling_dropout: 0.04

per_device_train_batch_size: 24
per_device_eval_batch_size: 24
learning_rate: 0.001
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 260, decay_type: linear}
warmup_steps: 20
max_steps: 660
eval_strategy: steps
eval_steps: 220
save_strategy: steps
save_steps: 25
load_best_model_at_end: false
logging_steps: 10

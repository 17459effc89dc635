# `base`'s architecture on a backbone of 1.7B weights. It needs 10 GB, and a core trains a row in 4 s.
# On a CPU with AMX, `--bf16 true --use_cpu true` is three times as fast.
#   semgen train large --semcor semcor.zip --wiktionary WIKTIONARY
output_dir: runs/large
backbone_model: HuggingFaceTB/SmolLM2-1.7B-Instruct
word_vectors: small
contextual_model: senses

max_rows_per_sense: 3
sentence_usages: true
skip_circular: true
mixture:
  wordnet: 4200
  semcor: 400
  wiktionary: 3200
  wordnet_words: 340
  wiktionary_words: 120
  given_senses: 460
usage_share: 0.4
max_validation_rows: 48

variant: parallel
usage_weight: 0.15
headword_marker: none # So few rows would not teach it a new token.
num_prefix_tokens: 1
lora_rank: 4
lora_alpha: 16
lora_modules: [v_proj, o_proj, up_proj, down_proj]
context_dropout: 0.01
spelling_dropout: 0.02
search_defaults: # No beams, since each further text costs a third of a second.
  definition: {consensus: true, num_guesses: 2, rewrite: true}
  usage: {consensus: true, num_guesses: 3, min_new_tokens: 6, encoder_no_repeat_ngram_size: 3}

per_device_train_batch_size: 8
per_device_eval_batch_size: 8
learning_rate: 0.0004
lr_scheduler_type: warmup_stable_decay
lr_scheduler_kwargs: {num_decay_steps: 220, decay_type: linear}
warmup_steps: 8
max_steps: 440
eval_strategy: steps
eval_steps: 75
save_strategy: steps
save_steps: 10
load_best_model_at_end: false
logging_steps: 5

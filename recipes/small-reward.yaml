# The bundled `small`: the fourth stage's model, rewarded for its own definitions that are near the reference.
#   torchrun --nproc_per_node 2 -m semgen_hf train small-reward --semcor semcor.zip --wiktionary WIKTIONARY
extends: small-senses
output_dir: runs/small-reward
model_name_or_path: runs/small-senses
contextual_model: null

mixture:
  wordnet: 23000
  semcor: 4000
  wiktionary: 20000
  wordnet_words: 3000
  wiktionary_words: 2000
  areas: 7000
  given_senses: 5000
reward_weight: 12.0
search_defaults:
  definition: {consensus: true, num_guesses: 4, steer: true}
  usage:
    {num_beams: 4, length_penalty: 1.5, min_new_tokens: 6, encoder_no_repeat_ngram_size: 3, consensus: true, num_guesses: 4}

per_device_train_batch_size: 32  # On each of two processes.
learning_rate: 0.0006
lr_scheduler_type: linear
lr_scheduler_kwargs: {}
warmup_steps: 20
max_steps: 750
save_steps: 25

# Semantics-Generator for any language, from its word vectors and the rows that the recipe language_data writes.
#   semgen train language --language de --word_vectors cc.de.300.vec.gz \
#     --train_file data/de/train.jsonl --validation_file data/de/validation.jsonl
output_dir: runs/language
max_words: 200000
quantize_word_vectors: true

variant: definition
vocab_size: 8000
sense_residual: true
freeze_embeddings: false
share_context_embeddings: true
tie_word_embeddings: true
dropout: 0.15
context_dropout: 0.1
vector_dropout: 0.08
spelling_dropout: 0.1

learning_rate: 0.004
weight_decay: 0.05
warmup_steps: 100
num_train_epochs: 3
logging_steps: 200

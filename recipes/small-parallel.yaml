# The second stage of the bundled `small`: the first stage's model, trained further on both tasks.
#   torchrun --nproc_per_node 2 -m semgen_hf train small-parallel --semcor semcor.zip
output_dir: runs/small-parallel
model_name_or_path: runs/small-definition
max_rows_per_sense: 3

variant: parallel
dropout: 0.25

per_device_train_batch_size: 64
learning_rate: 0.003
weight_decay: 0.05
lr_scheduler_type: linear
warmup_steps: 100
max_steps: 2000
eval_strategy: steps
eval_steps: 200
save_strategy: steps
save_steps: 200
logging_steps: 100

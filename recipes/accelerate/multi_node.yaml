# Two machines with four GPUs each, and a file system that they share. Run this on each, with its own rank:
#   accelerate launch --config_file multi_node.yaml --main_process_ip HOST --machine_rank 0 -m semgen_hf train base
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_machines: 2
num_processes: 8
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"

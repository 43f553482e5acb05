# shellcheck shell=bash disable=SC2034
# How jobs are run, unless --cmd says otherwise. On a cluster: cmd="slurm.py --mem 4G"
cmd="run.py"
# If set, training and pretrained features run through this instead: gpu_cmd="slurm.py --gpu 1"
gpu_cmd=""

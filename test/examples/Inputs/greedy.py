"""Prints the ids that Hugging Face transformers generates: greedy.py MODEL PROMPT COUNT."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

name, prompt, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
inputs = AutoTokenizer.from_pretrained(name)(prompt, return_tensors="pt")
model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
tokens = model.generate(**inputs, max_new_tokens=count, do_sample=False)[0]
generated = tokens[inputs.input_ids.shape[1] :].tolist()
assert len(generated) == count, "the model stopped early; choose another prompt"
print(*generated)

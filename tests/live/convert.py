"""convert.py FOLDER FILE: writes a SmolLM3 checkpoint as GGUF, since conda-forge's llama.cpp has no converter."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

FAMILY = gguf.MODEL_ARCH.SMOLLM3


def add_shape(out, config):
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    out.add_vocab_size(config["vocab_size"])


def add_tokenizer(out, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smaug-bpe")  # llama.cpp's name for this way to split words
    out.add_token_list([tokens[number][0] for number in range(len(tokens))])
    out.add_token_types([tokens[number][1] for number in range(len(tokens))])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(out, quiet=True)


def tensors(source):
    """Each as its name and its bfloat16 values, which numpy sees as integers."""
    for path in sorted(source.glob("*.safetensors")):
        for name, tensor in gguf.utility.SafetensorsLocal(path).tensors.items():
            assert tensor.dtype == "BF16", f"{name} is {tensor.dtype}"
            yield name, tensor.mmap_bytes().view(np.uint16).reshape(tensor.shape)


def add_tensors(out, source, config, names):
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in tensors(source):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, Transformers a head's two halves
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        name = names.get_name(name, try_suffixes=[".weight"])
        if values.ndim == 1:
            out.add_tensor(name, (values.astype(np.uint32) << 16).view(np.float32))
        else:
            out.add_tensor(name, values, raw_dtype=gguf.GGMLQuantizationType.BF16)


def main(source, target):
    config = json.loads((source / "config.json").read_bytes())
    out = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[FAMILY])
    add_shape(out, config)
    add_tokenizer(out, source)
    add_tensors(out, source, config, gguf.get_tensor_name_map(FAMILY, config["num_hidden_layers"]))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


main(*map(Path, sys.argv[1:]))

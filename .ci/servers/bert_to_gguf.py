"""Convert a BERT sentence encoder for llama.cpp: bert_to_gguf.py FOLDER OUTPUT.

llama.cpp's own converter needs PyTorch, which is far larger than the model.
"""

import json
import sys
from pathlib import Path

import gguf
from safetensors.numpy import load_file


def spelling(token):
    """WordPiece marks a word's later pieces; llama.cpp marks its first."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_bytes())
tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
ids = tokenizer["model"]["vocab"]
tokens = sorted(ids, key=ids.get)
special = {each["content"] for each in tokenizer["added_tokens"]}

writer = gguf.GGUFWriter(sys.argv[2], "bert")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.MEAN)
writer.add_tokenizer_model("bert")
writer.add_token_type_count(config["type_vocab_size"])
writer.add_token_list([spelling(each) for each in tokens])
writer.add_token_types(
    [
        gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL
        for each in tokens
    ]
)
writer.add_bos_token_id(ids["[CLS]"])
writer.add_sep_token_id(ids["[SEP]"])
writer.add_unk_token_id(ids["[UNK]"])
writer.add_pad_token_id(ids["[PAD]"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for name, tensor in load_file(folder / "model.safetensors").items():
    if not name.startswith(("pooler.", "embeddings.position_ids")):
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

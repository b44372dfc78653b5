"""Downloads a small Llama-style chat model and writes it as GGUF, the format that llama.cpp reads.

Usage: python convert_model.py MODEL OUTPUT. llama.cpp's own converter would need PyTorch, which is many times larger.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy
import safetensors
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray


def convert(model: str, output: Path) -> None:
    def download(name: str) -> bytes:
        return Path(hf_hub_download(model, name)).read_bytes()

    config = json.loads(download("config.json"))
    writer = gguf.GGUFWriter(output, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads(download("tokenizer.json")))
    writer.add_chat_template(json.loads(download("tokenizer_config.json"))["chat_template"])
    _add_weights(writer, config, download("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], weights: bytes) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize(weights):
        values = _from_bfloat16(tensor)
        if name.endswith("q_proj.weight"):
            values = _interleave_halves(values, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            values = _interleave_halves(values, config["num_key_value_heads"])
        # Eight bits are faster on a CPU. llama.cpp wants the vectors in full precision.
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(values, kind), raw_dtype=kind)


def _from_bfloat16(tensor: dict[str, Any]) -> NDArray[numpy.float32]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if tensor["dtype"] != "BF16":
        raise ValueError(f"the weights are {tensor['dtype']}, and only BF16 is read")
    upper_halves = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32)
    return (upper_halves << 16).view(numpy.float32).reshape(tensor["shape"])


def _interleave_halves(values: NDArray[numpy.float32], heads: int) -> NDArray[numpy.float32]:
    """Rotary embeddings pair the two halves of a head in the published weights, and neighbouring rows in llama.cpp."""
    return values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))

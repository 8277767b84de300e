"""What `punchline score` and `punchline explain` must compute, from transformers in f32."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from peft import PeftModel
from PIL import Image, ImageOps
from transformers import AutoModelForImageTextToText, AutoTokenizer

END = "<end_of_utterance>"
ASKS = {"humour": "Write a funny caption.", "sarcasm": "Write a sarcastic post."}

Array: TypeAlias = NDArray[np.float64]


def chat(picture_tokens: int, mode: str) -> str:
    wrap = "<fake_token_around_image>"
    picture = f"{wrap}<global-img>{'<image>' * picture_tokens}{wrap}"
    return f"<|im_start|>User:{picture}{ASKS[mode]}{END}\nAssistant:"


def tile(path: Path, side: int) -> torch.Tensor:
    """Shaped as the model takes it: one example of one tile."""
    with Image.open(path) as opened:
        upright = ImageOps.exif_transpose(opened).convert("RGB")
    squashed = np.asarray(upright.resize((side, side), Image.Resampling.LANCZOS))
    return torch.tensor(squashed.transpose(2, 0, 1) / 127.5 - 1, dtype=torch.float32)[None, None]


def lower_median(values: Array) -> float:
    return float(np.sort(values, axis=None)[(values.size - 1) // 2])


def rolled_out(layers: list[Array], kept: NDArray[np.bool_]) -> Array:
    """Multiplies the whole matrices, where the product carries one row."""
    identity = np.eye(int(kept.sum()))
    product = identity
    for attention in layers:
        among_kept = attention[np.ix_(kept, kept)]
        product = (among_kept / among_kept.sum(1, keepdims=True) + identity) / 2 @ product
    result = np.zeros(len(kept))
    result[kept] = product.mean(0)
    return result


def focused(layers: list[Array], states: list[Array]) -> Array:
    lengths = [np.linalg.norm(state, axis=1) for state in states]
    kept = np.all([length <= 3 * lower_median(length) for length in lengths], axis=0)
    side = round(len(kept) ** 0.5)
    padded = np.pad(rolled_out(layers[-4:], kept).reshape(side, side), 1, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    smooth = np.nanmean(windows, axis=(2, 3)).ravel()
    return np.maximum(smooth - lower_median(smooth), 0)


def short(values: Any) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


class Reference:
    def __init__(self, model: str, adapter: Path | None) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(model)
        self.model: Any = AutoModelForImageTextToText.from_pretrained(
            model, dtype=torch.float32, attn_implementation="eager"
        )
        if adapter:
            # Left unmerged, so that the product's merging is checked too.
            PeftModel.from_pretrained(self.model, adapter)
        self.model.eval().requires_grad_(False)
        self.side = self.model.config.vision_config.image_size
        self.grey = self.look(torch.zeros(1, 3, self.side, self.side))[0]

    def look(self, pixels: torch.Tensor) -> tuple[torch.Tensor, list[Array], list[Array]]:
        """The picture tokens, and each vision layer's mean attention and output."""
        layers: list[Array] = []
        states: list[Array] = []
        hooks = []
        for layer in self.model.model.vision_model.encoder.layers:
            hooks += [
                layer.self_attn.register_forward_hook(
                    lambda _module, _inputs, out: layers.append(out[1][0].mean(0).double().numpy())
                ),
                layer.register_forward_hook(
                    lambda _module, _inputs, out: states.append(out[0].squeeze(0).double().numpy())
                ),
            ]
        features = self.model.model.vision_model(pixel_values=pixels).last_hidden_state
        for hook in hooks:
            hook.remove()
        return self.model.model.connector(features)[0], layers, states

    def case(self, picture: Path, mode: str, caption: str, token: int | None) -> dict[str, Any]:
        seen, layers, states = self.look(tile(picture, self.side)[0])
        prompt = self.tokenizer.encode(chat(len(seen), mode), add_special_tokens=False)
        answer = self.tokenizer.encode(
            f" {caption}", add_special_tokens=False, split_special_tokens=True
        )
        answer.append(self.tokenizer.convert_tokens_to_ids(END))
        ids = torch.tensor(prompt + answer[:-1])
        in_picture = ids == self.model.config.image_token_id
        first = len(prompt) - 1

        def run(picture_tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, Any]:
            inputs = self.model.get_input_embeddings()(ids)
            inputs[in_picture] = picture_tokens
            out = self.model.model.text_model(
                inputs_embeds=inputs.requires_grad_()[None], output_attentions=True, use_cache=False
            )
            logits = self.model.lm_head(out.last_hidden_state[0, first:])
            losses = torch.nn.functional.cross_entropy(
                logits, torch.tensor(answer), reduction="none"
            )
            return -losses, inputs, out.attentions

        logprobs, inputs, attentions = run(seen)
        explained = slice(None) if token is None else slice(token, token + 1)
        slopes = torch.autograd.grad(logprobs[explained].sum(), [inputs, *attentions])
        relevance = (torch.cat(attentions) * torch.cat(slopes[1:])).relu().mean(1)
        gradcam = relevance[:, first:][:, explained][:, :, in_picture].sum((0, 1))
        return {
            "mode": mode,
            "caption": caption,
            "token": token,
            "tokens": [self.tokenizer.decode([one]) for one in answer],
            "logprobs": [round(value, 5) for value in logprobs.tolist()],
            "rank": round((logprobs.mean() - run(self.grey)[0].mean() / 2).item(), 5),
            "saliency": short(slopes[0][len(prompt) :].norm(dim=1)),
            "rollout": short(focused(layers, states)),
            "rollout-plain": short(rolled_out(layers, np.full(len(layers[0]), True))),
            "gradcam": short(gradcam),
        }

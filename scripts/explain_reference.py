"""What `punchline explain` must compute for each method, from pytorch-grad-cam, captum and PyTorch.

Each line of a fixture is the command's flags, with the map or the saliency that they must give.
"""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import score_reference
import torch
import transformers
from captum.attr import InputXGradient, IntegratedGradients
from pytorch_grad_cam import GradCAM
from pytorch_reference import END, Reference, chat, rolled_out, short, tile
from safetensors.torch import load_file

PICTURE, CAPTION = "assets/samples/raccoon.jpg", "My boss found the bins."
STEPS = 500
Case = dict[str, Any]


def token_cases(target: Any, inputs: Any, blank: Any, flags: list[str]) -> Iterator[Case]:
    """`target` takes a batch of a caption's embeddings, and gives a number for each."""
    # The real generator's path has narrow spikes: at 100 steps, captum's own sum is a sixth out.
    shares = IntegratedGradients(target).attribute(
        inputs, blank, n_steps=STEPS, internal_batch_size=50
    )
    products = InputXGradient(target).attribute(inputs.clone().requires_grad_())
    for name, values in {"integrated-gradients": shares, "gradient-input": products}.items():
        yield {"flags": [*flags, "--saliency", name], "saliency": short(values[0].sum(1))}


class Judge(torch.nn.Module):
    def __init__(self, places: list[str], head: Path) -> None:
        super().__init__()
        self.gpt2: Any = transformers.AutoModel.from_pretrained(places[1]).eval()
        self.resnet: Any = transformers.AutoModel.from_pretrained(places[2]).eval()
        self.head = load_file(head)
        text = f" {score_reference.evened(CAPTION)}"
        tokens = transformers.AutoTokenizer.from_pretrained(places[1]).encode(text)
        self.words = self.gpt2.wte(torch.tensor([tokens])).detach()

    def logit(self, words: Any, seen: Any) -> Any:
        start = self.gpt2.wte.weight[self.gpt2.config.bos_token_id].expand(len(words), 1, -1)
        read = self.gpt2(inputs_embeds=torch.cat([start, words], 1), output_hidden_states=True)
        depths = [0, self.gpt2.config.n_layer // 2, -1]
        text = torch.cat([read.hidden_states[depth][:, 1:].mean(1) for depth in depths], 1)
        return score_reference.head_logit(self.head, text, seen)

    def forward(self, pixels: Any) -> Any:
        return self.logit(self.words, self.resnet(pixels).pooler_output.flatten(1))


def judge_cases(judge: Judge, picture: Path) -> Iterator[Case]:
    pixels, stages = score_reference.resnet_input(picture), judge.resnet.encoder.stages
    flags = ["--target", "judge"]
    for stage in [len(stages) - 1, len(stages) - 2]:
        with GradCAM(judge, [stages[stage]]) as cam:
            # At the stage's own size, where the library would enlarge it to the picture's.
            cam.get_target_width_height = lambda _: None
            values = cam(pixels, targets=[lambda logit: logit.sum()])[0].ravel()
        yield {"flags": [*flags, "--layers", str(stage)], "map": short(values), "rescaled": True}
    seen = judge.resnet(pixels).pooler_output.flatten(1).detach()
    words = judge.words.clone().requires_grad_()
    (slopes,) = torch.autograd.grad(judge.logit(words, seen).sum(), words)
    yield {"flags": flags, "saliency": short(slopes[0].norm(dim=1))}
    yield from token_cases(lambda it: judge.logit(it, seen)[:, 0], judge.words, 0, flags)


class Generator:
    def __init__(self, model: str, picture: Path) -> None:
        self.reference = Reference(model, None)
        self.model, self.pixels = self.reference.model, tile(picture, self.reference.side)[0]
        self.answer = self.encode(f" {CAPTION}{END}")
        self.words = self.embed(self.answer[:-1])
        self.cache, self.lead, self.in_picture = self.prompt(self.pixels)

    def encode(self, text: str) -> list[int]:
        return self.reference.tokenizer.encode(text, add_special_tokens=False)

    def embed(self, tokens: list[int]) -> Any:
        return self.model.get_input_embeddings()(torch.tensor([tokens]))

    def prompt(self, pixels: Any) -> tuple[Any, Any, Any]:
        seen = self.reference.look(pixels)[0]
        ids = self.encode(chat(len(seen), "humour"))
        inputs, in_picture = self.embed(ids), torch.tensor(ids) == self.model.config.image_token_id
        inputs[0, in_picture] = seen
        cache = self.model.model.text_model(inputs_embeds=inputs[:, :-1], use_cache=True)
        return cache.past_key_values, inputs[:, -1:], in_picture.nonzero()[:, 0]

    def read(self, words: Any, cache: Any = None) -> tuple[Any, Any]:
        """The log-probabilities of every token at each place, and each layer's attention."""
        cache = copy.deepcopy(cache or self.cache)
        cache.batch_repeat_interleave(len(words))
        inputs = torch.cat([self.lead.expand(len(words), 1, -1), words], 1)
        decoder = self.model.model.text_model
        out = decoder(inputs_embeds=inputs, past_key_values=cache, output_attentions=True)
        return self.model.lm_head(out.last_hidden_state).log_softmax(-1), out.attentions

    def total(self, words: Any, cache: Any = None) -> Any:
        return self.read(words, cache)[0][:, range(len(self.answer)), self.answer].sum(1)

    def token_cases(self) -> Iterator[Case]:
        blank = self.embed(self.encode(" ") * (len(self.answer) - 1))
        return token_cases(self.total, self.words, blank, [])

    def map_cases(self) -> Iterator[Case]:
        logprobs, attentions = self.read(self.words.clone().requires_grad_())
        place, foil = 1, self.encode(" regrets")[0]
        contrast = logprobs[0, place, self.answer[place]] - logprobs[0, place, foil]
        slopes = torch.cat(torch.autograd.grad(contrast, attentions))[:, :, place, self.in_picture]
        weights = torch.cat(attentions)[:, :, place, self.in_picture]
        flags = ["--token", str(place), "--layers", "1-2"]
        relevance = (weights * slopes)[1:3].relu().mean(1).sum(0)
        yield {"flags": [*flags, "--instead-of", "regrets"], "map": short(relevance)}
        flags += ["--method", "attention", "--head", "4"]
        yield {"flags": flags, "map": short(weights[1:3, 4].mean(0))}

        layers: list[Any] = []
        for layer in self.model.model.vision_model.encoder.layers:
            layer.self_attn.register_forward_hook(lambda _a, _b, out: layers.append(out[1][0]))
        self.reference.look(self.pixels)
        for name, fuse in {"max": torch.amax, "min": torch.amin}.items():
            fused = [fuse(weights, 0).double().numpy() for weights in layers[1:4]]
            flags = ["--method", "rollout-plain", "--layers", "1-3", "--fusion", name]
            yield {"flags": flags, "map": short(rolled_out(fused, np.full(len(fused[0]), True)))}


def write(root: Path, real: bool) -> None:
    tiny, picture = root / "tests/fixtures/tiny", root / PICTURE
    places = [str(tiny / "scores" / name.split("/")[1]) for name in score_reference.NAMES]
    if real:
        judge = Judge(score_reference.NAMES, root / "models/judge/judge.safetensors")
        cases = list(Generator("HuggingFaceTB/SmolVLM-500M-Instruct", picture).token_cases())[:1]
    else:
        judge = Judge(places, tiny / "scores/judge.safetensors")
        generator = Generator(str(tiny / "model"), picture)
        cases = [*generator.token_cases(), *generator.map_cases()]
    cases += judge_cases(judge, picture)
    common = {"picture": PICTURE, "caption": CAPTION}
    lines = "".join(json.dumps(common | case) + "\n" for case in cases)
    (root / f"tests/fixtures/{'real' if real else 'tiny'}-explain.jsonl").write_text(lines)

"""Fit the weights of earmark/features/detector.py, in about four minutes on one core.

Usage: python benchmarks/fit_detector.py DIR, with DIR laid out as docs/speech.md says.
New weights can change the scores of packed models, so a release keeps the ones that it has.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soxr
import torch
from detector_data import Clip, read_half
from safetensors.numpy import save_file
from scipy import fft, signal
from torch import nn

from earmark.corpus.utterance import RATE
from earmark.features.detector import DILATIONS, MEL_BINS, WEIGHTS, mel_powers, network_inputs

WIDTH, STEPS, BATCH, FRAMES = 64, 3500, 24, 300
REACH = sum(DILATIONS)
SPEECH = {"pvqd": 0.34, "sitting": 0.16, "speechocean762": 0.2, "word": 0.22, "simulated": 0.08}
SOUNDS = {"sound": 0.76, "cough": 0.16, "cry": 0.08}

random = np.random.default_rng(0)
uniform = random.uniform
Pools = dict[str, list[np.ndarray]]


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(2 * MEL_BINS, WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.last = nn.Linear(WIDTH, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states = self.first(inputs).relu()
        for layer, step in zip(self.layers, DILATIONS, strict=True):
            near = states[:, : -2 * step], states[:, step:-step], states[:, 2 * step :]
            states = near[1] + layer(torch.cat(near, dim=2)).relu()
        return self.last(states)[..., 0]


def whispered(samples: np.ndarray) -> np.ndarray:
    """Noise with the speech's spectral envelope, for voices that are breathy or have no tone."""
    spectra = signal.stft(np.pad(samples, (0, 512)).astype(np.float32), nperseg=512)[2]
    cepstra = fft.irfft(np.log(abs(spectra) + 1e-3), axis=0)
    cepstra[30:-29] = 0
    rising = np.linspace(0.02, 1, len(spectra))[:, None] ** uniform(0, 1)
    envelope = np.exp(fft.rfft(cepstra, axis=0).real) * rising
    noise = signal.istft(envelope * np.exp(2j * np.pi * random.random(spectra.shape)))[1]
    noise = noise[: len(samples)]
    return noise / noise.std() + random.choice([0, uniform(0, 1.5)]) * samples / samples.std()


def in_a_room(samples: np.ndarray) -> np.ndarray:
    size = round(uniform(0.15, 0.8) * RATE)
    response = random.normal(size=size) * 1e-3 ** np.linspace(0, 1, size)
    response[0] = np.linalg.norm(response) * uniform(0.5, 4)
    return signal.oaconvolve(samples.astype(np.float32), response.astype(np.float32))


def resonated(source: np.ndarray, scale: float, damping: float) -> np.ndarray:
    sound = uniform(0, 0.1) * source
    for low, high in ((300, 900), (1100, 1900), (2200, 3000), (3300, 4500)):
        peak = signal.iirpeak(scale * uniform(low, high), uniform(4, 12) / damping, fs=RATE)
        sound = sound + uniform(0.1, 1) * signal.lfilter(*peak, source)
    return sound


def pulses(pitch: np.ndarray) -> np.ndarray:
    return np.cumsum(pitch) / RATE % 1 - 0.5


def cough() -> np.ndarray:
    """Bursts of noise that start at once and die away, some with a voiced end."""
    parts, pitch = [], uniform(130, 450)
    for _ in range(random.integers(1, 4)):
        time = np.arange(round(uniform(0.18, 0.5) * RATE)) / RATE
        decay = np.exp(-time / uniform(0.03, 0.15)) + uniform(0, 0.25) * (1 - time / time[-1])
        source = random.normal(size=len(time)) * decay * np.minimum(time / uniform(0.003, 0.03), 1)
        tone = pulses(pitch * (1.2 - time) * (1 + 0.3 * random.normal(size=len(time))))
        end = np.exp(-(((time / time[-1] - uniform(0.4, 0.85)) / 0.12) ** 2))
        source += tone * (uniform(0, 4) * random.integers(2) * end + uniform(0, 3) * decay)
        source = signal.lfilter([1], [1, -uniform(0, 0.9)], source)
        parts += [uniform(0.4, 1) * resonated(source, 1, 2), np.zeros(random.integers(2000))]
    return np.concatenate(parts)


def cry() -> np.ndarray:
    """Wails at a baby's pitch or above, through a short vocal tract."""
    parts, pitch = [], uniform(350, 750)
    for _ in range(random.integers(1, 5)):
        time = np.linspace(0, 1, round(uniform(0.2, 1.3) * RATE))
        arch = np.sin(np.pi * time ** uniform(0.5, 1.5)).clip(0)
        wobble = np.interp(time, np.linspace(0, 1, 14), random.normal(1, uniform(0, 0.05), 14))
        source = pulses(pitch * wobble * (1 + uniform(0, 0.35) * (arch - 0.7)))
        source += uniform(0, 0.15) * random.normal(size=len(time))
        wail = resonated(source * arch ** uniform(0.2, 1), uniform(1.2, 1.7), 1)
        parts += [wail, np.zeros(random.integers(800, 6000))]
    return np.concatenate(parts)


def make_pools(clips: list[Clip]) -> Pools:
    """By kind, the mel powers of each clip and of altered copies, with a peak energy of 1."""
    pools = defaultdict(list)

    def add(kind: str, samples: np.ndarray) -> None:
        powers = mel_powers(samples)
        pools[kind].append(np.ascontiguousarray(powers / powers[:, 0].max()))

    for clip in clips:
        is_sound = clip.kind == "sound"
        add(clip.kind, clip.samples)
        for _ in range(5 if is_sound or clip.worst else 2 if clip.kind == "pvqd" else 1):
            speed = np.exp(uniform(-1, 1) * (0.45 if is_sound else 0.18))
            samples = soxr.resample(clip.samples.astype(np.float32), RATE * speed, RATE, "LQ")
            if not is_sound and random.random() < 0.3:
                samples = whispered(samples)
            add(clip.kind, in_a_room(samples) if random.random() < 0.4 else samples)
    for kind, make in (("cough", cough), ("cry", cry)):
        for _ in range(500):
            add(kind, in_a_room(make()) if random.random() < 0.6 else make())
    return pools


def draw(pools: Pools, shares: dict[str, float], most: int) -> np.ndarray:
    pool = pools[str(random.choice(list(shares), p=list(shares.values())))]
    powers = pool[random.integers(len(pool))]
    start = random.integers(max(len(powers) - most, 0) + 1)
    return powers[start : start + most]


def colour(db: float) -> np.ndarray:
    knots = random.normal(0, db, 6) + np.linspace(-db, db, 6) * random.normal()
    return 10 ** (np.interp(np.linspace(0, 5, MEL_BINS), range(6), knots) / 10).astype(np.float32)


def scene(pools: Pools, hiss: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Speech, sounds or both in a row, over one background: inputs, labels and their weights."""
    bands = np.zeros((FRAMES, MEL_BINS), np.float32)
    labels, weights = np.zeros(FRAMES, np.float32), np.full(FRAMES, 0.05, np.float32)
    speech_share, at = random.choice([0, 0.6, 1], p=[0.3, 0.45, 0.25]), random.integers(30)
    end = FRAMES if random.random() < 0.75 else random.integers(70, FRAMES)
    while at < end - 25:
        is_speech = random.random() < speech_share
        most = min(int(end - at), int(random.integers(40, 400)))
        powers = draw(pools, SPEECH if is_speech else SOUNDS, most)
        span, gain = slice(at, at + len(powers)), 10 ** uniform(-1, 0)
        bands[span] = gain * powers[:, 1:] * colour(3)
        labels[span] = is_speech
        weights[span] = (1 + np.log10(powers[:, 0] + 1e-9) / 3).clip(0 if is_speech else 0.05)
        at += len(powers) + random.integers(40)

    if random.random() < 0.65:
        noise = hiss[random.integers(len(hiss) - FRAMES) :][:FRAMES] * colour(7)
        if random.random() < 0.3:
            noise = np.resize(draw(pools, {"sound": 1}, FRAMES)[:, 1:], bands.shape)
        level = bands.sum(axis=1).max() * 10 ** uniform(-5.5, -1.4)
        bands[:end] += (noise * level / (noise.sum(axis=1).max() + 1e-9))[:end]
    if random.random() < 0.25:  # a telephone, or a low sampling rate
        bands[:, random.integers(43, 58) :] *= 10 ** uniform(-8, -3)
        bands[:, : random.integers(8)] *= 0.02
    return network_inputs(np.pad(bands, ((2 * REACH,) * 2, (0, 0)))), labels[::2], weights[::2]


def fit(clips: list[Clip], steps: int = STEPS) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    pools, network = make_pools(clips), Network()
    hiss = mel_powers(signal.lfilter([1], [1, -0.9], random.normal(size=30 * RATE)))[:, 1:].copy()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    for step in range(steps):
        scenes = zip(*(scene(pools, hiss) for _ in range(BATCH)), strict=True)
        inputs, labels, weights = (torch.from_numpy(np.stack(each)).float() for each in scenes)
        # Soft labels keep the odds moderate, so that no one frame rules a mean.
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(inputs), 0.005 + 0.99 * labels, weights
        )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return {name: array.numpy().astype(np.float16) for name, array in network.state_dict().items()}


if __name__ == "__main__":
    save_file(fit(read_half(Path(sys.argv[1]), 0)), WEIGHTS)
